"""NASA's Global Imagery Browse Services: tiles of latitude and longitude, saved as GeoTIFF."""

import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rgkeras.console import log
from rgkeras.errors import InputError
from rgkeras.fetching.client import Client, DownloadError, Reply
from rgkeras.fetching.job import Answer
from rgkeras.files import atomic

SERVER = "https://gibs.earthdata.nasa.gov"
TILE = 512
LATEST = "default"

_METRES_A_DEGREE = 111_320
_FINEST_LEVEL = {"2km": 5, "1km": 6, "500m": 7, "250m": 8, "31.25m": 11, "15.625m": 12}
_JPEG_BLACK = 2  # JPEG has no transparency: gaps are black, give or take its noise.
_SETTLING = timedelta(days=3)  # Imagery newer than this may still be filling in.


class Layer(NamedTuple):
    matrix_set: str
    suffix: str
    has_time: bool = True


# These need no look-up in the service's list of layers, which runs to megabytes.
_COMMON_LAYERS = {
    "MODIS_Terra_CorrectedReflectance_TrueColor": Layer("250m", "jpg"),
    "MODIS_Aqua_CorrectedReflectance_TrueColor": Layer("250m", "jpg"),
    "Landsat_WELD_CorrectedReflectance_Bands157_Global_Annual": Layer("31.25m", "jpg"),
    "MODIS_Combined_L3_IGBP_Land_Cover_Type_Annual": Layer("500m", "png"),
    "OSM_Land_Mask": Layer("250m", "png", has_time=False),
}


class Tile(NamedTuple):
    time: str
    level: int
    row: int
    column: int

    @property
    def name(self) -> str:
        return f"{self.time.replace(':', '')}_z{self.level}_r{self.row}_c{self.column}.tif"


def span(level: int) -> float:
    """A tile's side in degrees. Tiles count from the corner at 180° west, 90° north."""
    return 288 / 2**level


def metres_a_pixel(level: int) -> float:
    """From north to south."""
    return span(level) / TILE * _METRES_A_DEGREE


def level_for(layer: Layer, resolution: float | None) -> int:
    """The coarsest level with pixels of about `resolution` metres or finer."""
    finest = _FINEST_LEVEL[layer.matrix_set]
    if resolution is None:
        return finest
    for level in range(finest + 1):
        if metres_a_pixel(level) <= 1.05 * resolution:
            return level
    raise InputError(
        f"--resolution {resolution:g} is finer than this layer's {metres_a_pixel(finest):.0f} m."
    )


def grid(box: Sequence[float], level: int) -> tuple[range, list[int]]:
    """The rows and columns of the tiles that overlap a box, which may cross 180°."""
    west, south, east, north = box if len(box) == 4 else [math.nan] * 4
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and west != east):
        raise InputError(
            "--box must be WEST,SOUTH,EAST,NORTH in degrees, such as -18,27,-13.5,31.5; "
            f"got {','.join(f'{side:g}' for side in box)}."
        )

    def between(start: float, stop: float) -> range:
        return range(math.floor(start / span(level)), math.ceil(stop / span(level)))

    stretches = [(west, east)] if west < east else [(west, 180), (-180, east)]
    columns = {each for left, right in stretches for each in between(left + 180, right + 180)}
    return between(90 - north, 90 - south), sorted(columns)


def times(dates: Iterable[str | date], every: int = 1) -> list[str]:
    """Days, `FIRST..LAST` ranges of days, instants and `default`, as the service spells them."""
    if every < 1:
        raise InputError(f"--every must be at least 1 day; got {every}.")
    found: list[str] = []
    for text in filter(None, (str(each).strip() for each in dates)):
        try:
            if text == LATEST:
                found.append(text)
            elif ":" in text:
                instant = datetime.fromisoformat(text)
                instant = instant.astimezone(UTC) if instant.tzinfo else instant
                found.append(f"{instant:%Y-%m-%dT%H:%M:%SZ}")
            else:
                first, _, last = text.partition("..")
                start, stop = date.fromisoformat(first), date.fromisoformat(last or first)
                if stop < start:
                    raise InputError(f"--dates {text} ends before it starts.")
                days = range(0, (stop - start).days + 1, every)
                found += (str(start + timedelta(day)) for day in days)
        except InputError:
            raise
        except ValueError:
            raise InputError(
                f"--dates {text!r} is not like 2020-09-27, 2020-09-01..2020-09-30 or "
                "2020-09-27T18:00:00Z."
            ) from None
    return list(dict.fromkeys(found))


@dataclass
class Gibs:
    """One layer of the service. A tile whose empty share is over `max_empty` is dropped."""

    client: Client
    name: str
    max_empty: float
    server: str = SERVER

    def __post_init__(self) -> None:
        self._root = f"{self.server.rstrip('/')}/wmts/epsg4326/best"
        self.layer = _COMMON_LAYERS.get(self.name) or self._look_up()

    def _look_up(self) -> Layer:
        url = f"{self._root}/1.0.0/WMTSCapabilities.xml"
        log.info(f"Looking up {self.name} in {url}")
        try:
            layers = self.client.read(url, _listed_layers)
        except DownloadError as error:
            raise InputError(f"{error}; check the network and try again.") from None
        if self.name not in layers:
            raise InputError(f"GIBS has no tiled image layer {self.name!r}; {url} lists them.")
        return layers[self.name]

    def save(self, tile: Tile, folder: Path) -> Answer:
        """The answer has no file for an empty tile, or a date that the layer lacks."""
        matrix_set, suffix, has_time = self.layer
        parts = (self._root, quote(self.name), "default", *[tile.time] * has_time, matrix_set)
        url = f"{'/'.join(parts)}/{tile.level}/{tile.row}/{tile.column}.{suffix}"
        settled = str(datetime.now(UTC).date() - _SETTLING)
        is_final = not has_time or (tile.time != LATEST and tile.time < settled)
        try:
            pixels, has_data, actual_time = self.client.read(url, _decode)
        except DownloadError as error:
            if error.status == 404:  # A server in trouble may say so too.
                return Answer(is_final=False)
            if error.status == 400:
                cause = " ".join(re.sub(r"<[^>]*>", " ", error.body).split())[:200]
                raise InputError(f"GIBS refused {url}: {cause or error}") from None
            raise
        if not has_data.any() or 1 - has_data.mean() > self.max_empty:
            return Answer(is_final=is_final)
        # Dates snap to the layer's periods. Named by the one used, repeats share a single file.
        tile = tile._replace(time=actual_time or tile.time)
        self._write(folder / tile.name, tile, pixels, has_data)
        return Answer(tile.name, is_final=is_final)

    def _write(
        self, path: Path, tile: Tile, pixels: NDArray[np.uint8], has_data: NDArray[np.bool_]
    ) -> None:
        import rasterio

        side = span(tile.level)
        west, north = tile.column * side - 180, 90 - tile.row * side
        transform = rasterio.Affine(side / TILE, 0, west, 0, -side / TILE, north)
        layout = {"width": TILE, "height": TILE, "count": 3, "dtype": "uint8", "photometric": "rgb"}
        with (
            atomic(path) as scratch,
            rasterio.open(
                scratch, "w", crs="EPSG:4326", transform=transform, compress="deflate", **layout
            ) as file,
        ):
            file.write(np.moveaxis(pixels, -1, 0))
            if not has_data.all():
                file.write_mask(has_data)
            file.update_tags(LAYER=self.name, TIME=tile.time, CREDIT="NASA GIBS, part of ESDIS")


def _decode(reply: Reply) -> tuple[NDArray[np.uint8], NDArray[np.bool_], str]:
    """A tile's colours, where it has data, and the time that the service says it used."""
    try:
        image = Image.open(io.BytesIO(reply.content), formats=("JPEG", "PNG"))
        if image.size != (TILE, TILE):
            raise ValueError
        pixels = np.asarray(image.convert("RGBA"))
    except OSError, SyntaxError, ValueError, Image.DecompressionBombError:
        raise DownloadError(f"{reply.url} sent no sound tile") from None
    colours, is_jpeg = pixels[..., :3], image.format == "JPEG"
    has_data = colours.max(axis=2) > _JPEG_BLACK if is_jpeg else pixels[..., 3] > 0
    actual = reply.headers.get("Layer-Time-Actual", "").removesuffix("T00:00:00Z")
    return colours, has_data, actual if re.fullmatch(r"[\dTZ:-]{10,20}", actual) else ""


def _listed_layers(reply: Reply) -> dict[str, Layer]:
    try:
        document = ElementTree.fromstring(reply.content)
    except ElementTree.ParseError:
        raise DownloadError(f"{reply.url} sent no list of layers") from None
    layers = {}
    for layer in document.iterfind(".//{*}Layer"):
        matrix_set = layer.findtext("{*}TileMatrixSetLink/{*}TileMatrixSet", "")
        suffix = {"image/jpeg": "jpg", "image/png": "png"}.get(layer.findtext("{*}Format", ""))
        if suffix and matrix_set in _FINEST_LEVEL:
            has_time = layer.find("{*}Dimension") is not None
            layers[layer.findtext("{*}Identifier", "")] = Layer(matrix_set, suffix, has_time)
    return layers
