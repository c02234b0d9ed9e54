"""What each satellite's bands measure, and how each product marks its clouds."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Reflectance is written from 0 to 1, or to 10,000. Any value beyond 10 shows which.
FULL_REFLECTANCE, BEYOND_REFLECTANCE = 10_000, 10

type MaskRule = Callable[[NDArray[Any]], NDArray[np.bool_]]


class Sensor(NamedTuple):
    """`mark` is found in its products' names, and `measures` are of its numbered bands."""

    mark: re.Pattern[str]
    measures: Mapping[str, str]


def _sensor(mark: str, in_order: str, **others: str) -> Sensor:
    numbered = {f"B{at:02}": name for at, name in enumerate(in_order.split(), 1) if name != "-"}
    return Sensor(re.compile(rf"(?<![A-Z\d])(?:{mark})", re.IGNORECASE), numbered | others)


LANDSAT_4_TO_7 = _sensor(r"L[TE]0?[457]", "blue green red nir swir1 thermal swir2 pan")
LANDSAT_8_AND_9 = _sensor(
    r"L[COT]0?[89]|HLS\.L30", "coastal blue green red nir08 swir1 swir2 pan cirrus thermal thermal2"
)
SENTINEL_2 = _sensor(
    r"S2[A-D]_|T\d\d[A-Z]{3}_\d{8}|HLS\.S30",
    "coastal blue green red rededge1 rededge2 rededge3 nir nir09 cirrus swir1 swir2",
    B8A="nir08",
)
SENSORS = (SENTINEL_2, LANDSAT_4_TO_7, LANDSAT_8_AND_9)

# The broad near infrared and the narrow one at 865 nm. Only Sentinel-2 has both.
STAND_INS = {"nir": "nir08", "nir08": "nir"}
SYNONYMS = {
    **{"r": "red", "g": "green", "b": "blue", "swir16": "swir1", "swir22": "swir2"},
    **{"lwir": "thermal", "lwir11": "thermal", "lwir12": "thermal2", "panchromatic": "pan"},
}

# True for fill, cloud and its shadow. Snow and water are ground.
MASKS: dict[str, MaskRule] = {
    # Landsat Collection 2. Bits 0 to 4: fill, dilated cloud, cirrus, cloud, shadow.
    "qa_pixel": lambda codes: codes & 0b11111 != 0,
    # Sentinel-2 Level 2A: no data, defective, shadow, likely cloud, cloud, cirrus.
    "scl": lambda codes: np.isin(codes, (0, 1, 3, 8, 9, 10)),
    # HLS has bits 1 to 3: cloud, beside cloud, shadow. Fmask's own classes are 2 for shadow, 4 for
    # cloud, and 3 for snow, which HLS never writes. Both fill with 255.
    "fmask": lambda codes: (codes & 0b1110 != 0) & (codes != 3),
}

_AUXILIARY = re.compile(
    "|".join([*MASKS, "thermal2?|pan|[sv][az]a|aot|wvp|b?qa(60)?|(sr_)?qa_.*|.*_qa|(st|msk)_.*"])
)


def sensor_named_in(*names: str) -> Sensor | None:
    """That of the first of these names of files or folders which tells."""
    return next((each for name in names for each in SENSORS if each.mark.search(name)), None)


def masked_by(mask: str, codes: NDArray[Any]) -> NDArray[np.bool_]:
    """A stack of floating-point bands holds its mask's codes so too, with NaN for fill."""
    if codes.dtype.kind != "f":
        return MASKS[mask](codes)
    is_code = np.abs(codes) < 2**16
    return ~is_code | MASKS[mask](np.where(is_code, codes, 0).astype(np.int32))


def is_auxiliary(measure: str) -> bool:
    """Whether it is a mask, an angle, a temperature, a measure of quality, or panchromatic."""
    return bool(_AUXILIARY.fullmatch(measure.partition("@")[0]))
