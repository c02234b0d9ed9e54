"""How a product's stored numbers become reflectance, by the metadata that come with it."""

import math
import re
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from rgkeras.errors import InputError

_LANDSAT_ID = re.compile(
    r"L[COTE]0[4-9]_L[12]\w\w_\d{6}_\d{8}_\d{8}_\d\d_\w\w|L[COTE][4-8]\d{13}\w{3}\d\d"
)
_LANDSAT_LEVEL_2 = re.compile(r"L[COTE]0[4-9]_L2S[PR]_")
_SENTINEL_INSIDES = re.compile(r"(?:^|/)GRANULE/[^/]+/IMG_DATA(?:/R[126]0m)?$")
_SENTINEL_TIME = re.compile(r"T\d\d[A-Z]{3}_(\d{8}T\d{6})_")
_RAISED_BASELINE = re.compile(r"S2._MSIL\w\w_\w+_N0[4-9]\d\d_\w+\.SAFE")
_SENTINEL_BAND_IDS = (*(f"B0{n}" for n in range(1, 9)), "B8A", "B09", "B10", "B11", "B12")
# Sunlight in each band, in W/(m² μm), from Chander, Markham & Helder (2009). Products from before
# the Collections give only radiance.
_SUNLIGHT = {
    "LANDSAT_4": {1: 1983, 2: 1795, 3: 1539, 4: 1028, 5: 219.8, 7: 83.49},
    "LANDSAT_5": {1: 1983, 2: 1796, 3: 1536, 4: 1031, 5: 220.0, 7: 83.44},
    "LANDSAT_7": {1: 1997, 2: 1812, 3: 1533, 4: 1039, 5: 230.8, 7: 84.90},
}


class Calibration(NamedTuple):
    """A value is a stored number times `scale`, plus `offset`. The defaults are products'."""

    scale: float
    offset: float
    is_reflectance: bool = True
    fills_with_zero: bool = True

    def apply(self, band: NDArray[np.float32], missing: NDArray[np.bool_]) -> None:
        """In place. What is missing stays zero."""
        if self.fills_with_zero:
            missing |= band == 0
        if (self.scale, self.offset) != (1, 0):
            band *= self.scale
            band += self.offset
            np.copyto(band, 0, where=missing)


COLLECTION_2 = Calibration(2.75e-5, -0.2)
RAISED_SENTINEL = Calibration(1e-4, -0.1)


def sentinel_root(folder: str) -> str | None:
    """The product's own folder, if this is where a .SAFE keeps its bands."""
    found = _SENTINEL_INSIDES.search(folder)
    return folder[: found.start()] if found else None


def product_folder(file: Path) -> Path:
    return Path(sentinel_root(file.parent.as_posix()) or file.parent)


def metadata_files(file: Path) -> list[Path]:
    """Where the metadata of the product with this band would be."""
    if landsat := _LANDSAT_ID.search(file.name):
        return [file.with_name(f"{landsat[0]}_MTL.txt")]
    return [product_folder(file) / f"MTD_MSIL{level}.xml" for level in ("2A", "1C")]


def calibration(file: Path, band: str, dtype: str) -> Calibration | None:
    """Of a numbered band of reflected light in this file. None if nothing says."""
    if dtype not in ("uint8", "uint16"):  # Someone has converted it already.
        return None
    metadata = next(filter(Path.is_file, metadata_files(file)), None)
    try:
        if metadata and metadata.suffix == ".txt":
            return _landsat(_read_mtl(metadata, metadata.stat().st_mtime_ns), int(band[1:]), dtype)
        if metadata and dtype == "uint16":
            return _sentinel(_read_mtd(metadata, metadata.stat().st_mtime_ns), band, file)
    except (KeyError, ValueError, ZeroDivisionError, ElementTree.ParseError) as error:
        raise InputError(
            f"{metadata and metadata.name} does not give the scale of {band} ({error!r:.80}); "
            "download it again"
        ) from None
    if dtype == "uint16" and _LANDSAT_LEVEL_2.search(file.name):
        return COLLECTION_2
    is_as_delivered = file.suffix == ".jp2" and _RAISED_BASELINE.search(product_folder(file).name)
    return RAISED_SENTINEL if is_as_delivered else None


@lru_cache(64)
def _read_mtl(path: Path, _version: int) -> dict[str, str]:
    """Level 2 repeats Level 1's names further down, so the first value of each is kept."""
    return dict(reversed(re.findall(r'(\w+) = "?([^"\s]+)', path.read_text("latin-1"))))


def _landsat(fields: Mapping[str, str], band: int, dtype: str) -> Calibration | None:
    is_surface = fields.get("PROCESSING_LEVEL", "").startswith("L2")
    is_eight_bit = not is_surface and fields["SPACECRAFT_ID"] in _SUNLIGHT
    if is_eight_bit != (dtype == "uint8"):
        return None
    kind = "REFLECTANCE" if f"REFLECTANCE_MULT_BAND_{band}" in fields else "RADIANCE"
    factor = 1 if is_surface else 1 / math.sin(math.radians(float(fields["SUN_ELEVATION"])))
    if kind == "RADIANCE":
        day = date.fromisoformat(fields["DATE_ACQUIRED"]).timetuple().tm_yday
        distance = 1 - 0.01672 * math.cos(2 * math.pi * (day - 4) / 365.25)  # To the Sun, in au.
        factor *= math.pi * distance**2 / _SUNLIGHT[fields["SPACECRAFT_ID"]][band]
    scale, offset = (float(fields[f"{kind}_{part}_BAND_{band}"]) for part in ("MULT", "ADD"))
    return Calibration(factor * scale, factor * offset)


@lru_cache(64)
def _read_mtd(path: Path, _version: int) -> dict[str, str]:
    """Under each tag, followed by its band's id if it has one."""
    elements = ElementTree.parse(path).iter()
    return {each.tag + each.get("band_id", ""): each.text or "" for each in elements}


def _sentinel(fields: Mapping[str, str], band: str, file: Path) -> Calibration | None:
    time = _SENTINEL_TIME.search(file.name)
    if time and time[1] not in fields.get("PRODUCT_URI", time[1]):
        return None  # It is of another product in the same folder.
    names = ("BOA_QUANTIFICATION_VALUE", "L2A_BOA_QUANTIFICATION_VALUE", "QUANTIFICATION_VALUE")
    full = float(fields[next((name for name in names if name in fields), names[0])])
    number = _SENTINEL_BAND_IDS.index(band)
    offset = fields.get(f"BOA_ADD_OFFSET{number}") or fields.get(f"RADIO_ADD_OFFSET{number}") or 0
    return Calibration(1 / full, float(offset) / full)
