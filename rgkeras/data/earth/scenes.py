"""Windows of a GeoTIFF, a VRT, a picture with a world file, or one file a band, by rasterio."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from rgkeras.data.earth.places import METRES_A_DEGREE, WGS84
from rgkeras.data.image_set import Pixels
from rgkeras.data.rasters.bands import Bands, band_file, named, unnamed
from rgkeras.data.rasters.formats import Readable, sniff, vrt_sources
from rgkeras.data.rasters.pictures import refuse_if_enormous
from rgkeras.data.rasters.raster import MAX_BANDS, BandChoice, Raster
from rgkeras.errors import InputError

MAX_SCENE_SIDE = 500_000

_BRIGHTEST_REFLECTANCE = 10_000
_JPEG_BLACK = 4
_WORTH_AVERAGING = 1.1
# From processing baseline 04.00, Sentinel-2 adds 1,000 to every value, and the bands do not say so.
_RAISED_SENTINEL = re.compile(r"S2._MSIL\w\w_\w+_N0[4-9]\d\d_\w+\.SAFE.GRANULE.*_B\w+\.jp2$")

_Masked = tuple[NDArray[Any], NDArray[np.bool_]]  # Each is (bands, rows, columns).

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class DifferentGroundError(InputError):
    """Files that were taken for the bands of one scene are not."""


@contextmanager
def open_scene(sources: Sequence[Readable]) -> Iterator[Scene]:
    """Several sources are the bands of one scene. A scene serves one thread."""
    # Listing a folder on every open would make a large one quadratic.
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"), ExitStack() as stack:
        with _damage_reported():
            scene = Scene([stack.enter_context(_open(source)) for source in sources])
        yield scene


def _open(source: Readable) -> Any:
    driver = sniff(source)[0]
    if driver in (None, "FITS"):
        raise InputError("it is not a TIFF, JPEG 2000 or VRT file, or a picture")
    if driver == "VRT":
        if not isinstance(source, Path):
            raise InputError("it is a VRT, which only points at other files; send a GeoTIFF")
        vrt_sources(source)
    return rasterio.open(source.absolute() if isinstance(source, Path) else source, driver=driver)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(
            f"its metadata are not UTF-8 ({error.object[:40]!r}); rename that with gdal_edit"
        ) from None
    except Exception as error:
        # GDAL's own errors share no public class with rasterio's.
        if not type(error).__module__.startswith("rasterio"):
            raise
        raise InputError(f"it is damaged ({error.__cause__ or error})") from error


class Scene:
    """Bands on the pixel grid of the finest of them."""

    def __init__(self, datasets: Sequence[Any]) -> None:
        self._grid = max(datasets, key=lambda dataset: dataset.width)
        self.width, self.height, self.transform = (
            self._grid.width,
            self._grid.height,
            self._grid.transform,
        )
        for dataset in datasets:
            self._check(dataset)
        self._is_stack = len(datasets) > 1
        self._layers = [
            (dataset, number) for dataset in datasets for number in _data_bands(dataset)
        ]
        self._palette = self._read_palette()
        self.bands = self._name_bands()

    def _check(self, dataset: Any) -> None:
        if max(dataset.shape) > MAX_SCENE_SIDE or not 0 < dataset.count <= MAX_BANDS:
            raise InputError(
                f"it claims {dataset.width:,} × {dataset.height:,} pixels in {dataset.count} "
                f"bands; the limits are {MAX_SCENE_SIDE:,} pixels a side and {MAX_BANDS} bands"
            )
        # GDAL would read that file or address in its place, wherever pixels are averaged down.
        if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS") is not None:
            raise InputError("it names another file for its overviews; copy it with gdal_translate")
        pages = [text.partition("(")[2] for text in dataset.tags(ns="SUBDATASETS").values()]
        if (count := pages.count(f"{dataset.width}P x {dataset.height}L x {dataset.count}B)")) > 1:
            raise InputError(
                f"it has {count} pages; save them as the bands of one page, or as files"
            )
        if dataset.dtypes[0].startswith("complex"):
            raise InputError("its values are complex; save their amplitude")
        block_bytes = np.dtype(dataset.dtypes[0]).itemsize * dataset.count
        block_rows, block_columns = dataset.block_shapes[0]
        refuse_if_enormous(block_rows, block_columns, block_bytes)
        if dataset is not self._grid and not (
            dataset.crs == self._grid.crs
            and np.allclose(dataset.bounds, self._grid.bounds, rtol=0, atol=max(dataset.res))
        ):
            names = " and ".join(Path(each.name).name for each in (dataset, self._grid))
            raise DifferentGroundError(f"{names} cover different ground")

    def _read_palette(self) -> Pixels | None:
        if self._grid.colorinterp[0] != ColorInterp.palette:
            return None
        colours = np.array([colour[:3] for colour in self._grid.colormap(1).values()], np.uint8)
        return colours if np.ptp(colours, axis=1).any() else colours[:, :1]

    def _name_bands(self) -> Bands:
        if self._palette is not None:
            return unnamed(self._palette.shape[1], is_picture=True)
        file_name = Path(self._grid.name).name
        if self._is_stack:
            found = [band_file(Path(dataset.name).name) for dataset, _ in self._layers]
            return named([each.band for each in found if each], file_name)
        descriptions, roles = _descriptions(self._grid), self._grid.colorinterp
        names = [
            descriptions[number - 1] or _colour_name(roles[number - 1])
            for _, number in self._layers
        ]
        if any(names):
            bands = named([name or f"band{at + 1}" for at, name in enumerate(names)], file_name)
            if len(set(bands.names)) == len(names):
                return bands
        return unnamed(len(names), is_picture=self._grid.dtypes[0] == "uint8")

    @cached_property
    def crs(self) -> CRS | None:
        if self.transform.is_identity:
            return None
        if crs := self._grid.crs:
            return crs if crs.is_projected or crs.is_geographic else None
        # A world file has no place for a coordinate system, and map services leave it unsaid.
        fits_globe = (np.abs(self._grid.bounds) <= (181, 91, 181, 91)).all()
        return CRS.from_string(WGS84) if fits_globe and self._grid.driver != "GTiff" else None

    @property
    def crs_name(self) -> str:
        return _crs_name(self.crs.wkt) if self.crs else ""

    @cached_property
    def resolution(self) -> float | None:
        """Metres from one row to the next, in the map's projection."""
        if self.crs is None:
            return None
        metres = METRES_A_DEGREE if self.crs.is_geographic else self.crs.linear_units_factor[1]
        return float(self._grid.res[1] * metres)

    def read(
        self,
        choice: BandChoice,
        window: Sequence[int] | None = None,
        resolution: float | None = None,
    ) -> Raster:
        """The whole scene, or a window (x, y, width, height), whose part beyond it is missing.

        Finer pixels are averaged down to `resolution`, in metres.
        """
        x, y, width, height = window or (0, 0, self.width, self.height)
        shrink = resolution / self.resolution if resolution and self.resolution else 1
        shrink = shrink if shrink > _WORTH_AVERAGING else 1
        down, across = _span(y, height, self.height, shrink), _span(x, width, self.width, shrink)
        depth = 1 if self._grid.dtypes[0] == "uint8" else 4
        refuse_if_enormous(down.total, across.total, depth * len(choice.indexes))
        inside = Window(across.start, down.start, across.length, down.length)
        shape = (down.pixels or 1, across.pixels or 1)
        with _damage_reported():
            if self._palette is None:
                values, missing = self._read_bands(choice.indexes, inside, shape, bool(window))
            else:
                values, missing = self._read_colours(
                    self._palette[:, choice.indexes], inside, shape
                )
        if (down.pixels, across.pixels) != (down.total, across.total):
            values, missing = (
                each[:, : down.pixels, : across.pixels] for each in (values, missing)
            )
            padding = ((0, 0), down.padding, across.padding)
            values, missing = np.pad(values, padding), np.pad(missing, padding, constant_values=1)
        return choice.raster(
            np.moveaxis(values, 0, 2),
            missing=np.moveaxis(missing, 0, 2) if missing.any() else None,
            resolution=self.resolution and self.resolution * height / down.total,
            is_tile=bool(window),
            is_sixteen_bit_picture=self._is_sixteen_bit_picture(values),
        )

    def _read_bands(
        self, indexes: list[int], window: Window, shape: tuple[int, int], is_tile: bool
    ) -> _Masked:
        by_dataset = groupby((self._layers[index] for index in indexes), itemgetter(0))
        parts = [
            self._read_stored(dataset, [number for _, number in layers], window, shape)
            for dataset, layers in by_dataset
        ]
        values, missing = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if missing.any():
            np.copyto(values, 0, where=missing)
        if (is_tile or self.crs) and len(indexes) >= 3:
            # Black in every band is how most products mark gaps, whether or not they declare it.
            black = _JPEG_BLACK if self._grid.driver == "JPEG" else 0
            missing |= (values.max(axis=0) <= black) & (values.min(axis=0) >= 0)
        scales, offsets = self._calibration[indexes].T[..., None, None].astype(np.float32)
        if (scales != 1).any() or offsets.any():
            values = np.multiply(values, scales, dtype=np.float32)
            values += offsets
            np.copyto(values, 0, where=missing)
        return values if values.dtype == np.uint8 else values.astype(
            np.float32, copy=False
        ), missing

    @cached_property
    def _calibration(self) -> NDArray[np.float64]:
        """Each band's scale and offset."""
        if self._grid.driver == "JP2OpenJPEG" and _RAISED_SENTINEL.search(self._grid.name):
            return np.tile([1.0, -1000.0], (len(self._layers), 1))
        return np.array([(of.scales[band - 1], of.offsets[band - 1]) for of, band in self._layers])

    def _read_stored(
        self, dataset: Any, numbers: list[int], window: Window, shape: tuple[int, int]
    ) -> _Masked:
        """From a dataset whose grid may be coarser than the scene's."""
        across, down = dataset.width / self.width, dataset.height / self.height
        x, y, width, height = window.flatten()
        request = {
            "window": Window(x * across, y * down, width * across, height * down),
            "out_shape": (len(numbers), *shape),
            "resampling": Resampling.average if height * down >= shape[0] else Resampling.bilinear,
        }
        values = dataset.read(numbers, **request)
        missing = np.zeros(values.shape, bool)
        if values.dtype.kind == "f":
            missing = ~(np.abs(values) < 1e30)
        if values.dtype.kind != "u":
            missing |= values == -9999  # Often left undeclared.
        flags = dataset.mask_flag_enums[numbers[0] - 1]
        alpha_is_data = MaskFlags.alpha in flags and len(self._layers) == dataset.count
        if flags == [MaskFlags.nodata] and values.dtype.kind != "f":
            # To make this mask, GDAL would read the values again.
            for band, its_missing, number in zip(values, missing, numbers, strict=True):
                if (nodata := dataset.nodatavals[number - 1]) is not None:
                    its_missing |= band == int(nodata)
        elif MaskFlags.all_valid not in flags and not alpha_is_data:
            missing |= dataset.read_masks(numbers, **request) == 0
        elif alpha := sorted({*dataset.indexes} - {*_data_bands(dataset)}):
            # GDAL makes a mask of alpha only where it is the second band or the fourth.
            missing |= dataset.read(alpha[:1], **request | {"out_shape": (1, *shape)}) == 0
        return values, missing

    def _read_colours(self, palette: Pixels, window: Window, shape: tuple[int, int]) -> _Masked:
        entries = self._grid.read(1, window=window, out_shape=shape, masked=True)
        colours = palette.T.take(entries.data, axis=1, mode="clip")
        missing = np.broadcast_to(np.ma.getmaskarray(entries), colours.shape)
        return colours * ~missing, missing

    def _is_sixteen_bit_picture(self, values: NDArray[Any]) -> bool:
        is_plain = self._grid.dtypes[0] == "uint16" and len(self._layers) in (1, 3) and not self.crs
        return is_plain and values.max() > _BRIGHTEST_REFLECTANCE


class _Span(NamedTuple):
    """Along one axis: the part of a window that is on the scene, and its place in the result."""

    start: int
    length: int
    before: int
    pixels: int
    total: int

    @property
    def padding(self) -> tuple[int, int]:
        return self.before, self.total - self.before - self.pixels


def _span(start: int, length: int, limit: int, shrink: float) -> _Span:
    total = max(1, round(length / shrink))
    first, last = max(start, 0), min(start + length, limit)
    if first >= last:
        return _Span(0, 1, 0, 0, total)
    before = min(round((first - start) / shrink), total - 1)
    pixels = min(max(1, round((last - first) / shrink)), total - before)
    return _Span(first, last - first, before, pixels, total)


@cache  # Finding a code searches a database.
def _crs_name(wkt: str) -> str:
    crs = CRS.from_wkt(wkt)
    return ":".join(crs.to_authority() or ()) or str(crs.to_proj4())


def _descriptions(dataset: Any) -> Sequence[str | None]:
    """Names that are not UTF-8 are as good as none, and are no reason to refuse the pixels."""
    try:
        return dataset.descriptions
    except UnicodeDecodeError:
        return [None] * dataset.count


def _data_bands(dataset: Any) -> list[int]:
    """All but transparency. GDAL calls any fourth 8-bit band alpha, so a name overrules it."""
    described = zip(dataset.indexes, dataset.colorinterp, _descriptions(dataset), strict=True)
    return [
        number
        for number, role, description in described
        if role != ColorInterp.alpha or (description or "alpha").lower() != "alpha"
    ]


def _colour_name(role: ColorInterp) -> str | None:
    return None if role in (ColorInterp.gray, ColorInterp.undefined) else role.name
