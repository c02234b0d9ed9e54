"""Windows of a GeoTIFF, a VRT, NetCDF, a picture with a world file, or one file a band."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.transform import Affine, from_gcps
from rasterio.windows import Window

from rgkeras.data.earth import products
from rgkeras.data.earth.datasets import band_name, damage_reported, data_bands, open_datasets
from rgkeras.data.earth.places import METRES_A_DEGREE, WGS84
from rgkeras.data.earth.products import Calibration
from rgkeras.data.image_set import Pixels
from rgkeras.data.rasters.bands import Bands, band_file, is_numbered, named, unnamed
from rgkeras.data.rasters.formats import Readable
from rgkeras.data.rasters.pictures import refuse_if_enormous
from rgkeras.data.rasters.raster import BandChoice, Raster
from rgkeras.data.rasters.sensors import (
    FULL_REFLECTANCE,
    SENTINEL_2,
    is_auxiliary,
    masked_by,
    sensor_named_in,
)
from rgkeras.errors import InputError

_JPEG_BLACK = 4
_WORTH_AVERAGING = 1.1
_CONTROL_POINT_ERROR = 1  # Pixels.

_Masked = tuple[NDArray[Any], NDArray[np.bool_]]  # Each is (bands, rows, columns).


class DifferentGroundError(InputError):
    """Files that were taken for the bands of one scene are not."""


@contextmanager
def open_scene(sources: Sequence[Readable]) -> Iterator[Scene]:
    """Several sources are the bands and masks of one scene. A scene serves one thread."""
    # Listing a folder on every open would make a large one quadratic.
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"), ExitStack() as stack:
        with damage_reported():
            layers = [
                _Layer(dataset, number, _path(source))
                for source in sources
                for dataset in open_datasets(source, stack)
                for number in data_bands(dataset)
            ]
            scene = Scene(layers)
        yield scene


def _path(source: Readable) -> Path:
    """Content has a name at most, and no folder in which to look for metadata."""
    if isinstance(source, Path):
        return source.absolute()
    return Path(os.devnull, Path(getattr(source, "name", "")).name)


class _Layer(NamedTuple):
    """One band of one file."""

    dataset: Any
    number: int
    file: Path

    @property
    def dtype(self) -> str:
        return str(self.dataset.dtypes[self.number - 1])

    @property
    def calibration(self) -> Calibration:
        """The file's own. Reflectance is known by the kind of scale that products give it."""
        scale, offset = self.dataset.scales[self.number - 1], self.dataset.offsets[self.number - 1]
        is_reflectance = self.dtype.endswith("int16") and 0 < scale * FULL_REFLECTANCE < 1.01
        return Calibration(scale, offset, is_reflectance, fills_with_zero=False)


class Scene:
    """Bands on the pixel grid of the finest of them."""

    def __init__(self, layers: Sequence[_Layer]) -> None:
        if not layers:
            raise InputError("it has no band but transparency")
        self._layers: list[_Layer] = []
        self._mask_files: list[tuple[_Layer, str]] = []
        for layer in layers:
            parts = band_file(layer.file.name) if layer.file != layers[0].file else None
            if parts and parts.is_mask:
                self._mask_files.append((layer, parts.band.lower()))
            else:
                self._layers.append(layer)
        finest = max(self._layers, key=lambda layer: layer.dataset.width)
        self._grid = finest.dataset
        self.height, self.width = self._grid.shape
        for layer in layers:
            if layer.dataset is not self._grid and not self._covers(layer.dataset):
                raise DifferentGroundError(
                    f"{layer.file.name} and {finest.file.name} cover different ground"
                )
        self.transform, self._stated_crs, self._is_placed = _georeference(self._grid)
        self._sensor = sensor_named_in(finest.file.name, products.product_folder(finest.file).name)
        self._palette = self._read_palette()
        self.bands = self._name_bands()

    def _covers(self, dataset: Any) -> bool:
        return dataset.crs == self._grid.crs and np.allclose(
            dataset.bounds, self._grid.bounds, rtol=0, atol=max(*dataset.res, *self._grid.res)
        )

    def _read_palette(self) -> Pixels | None:
        if self._grid.colorinterp[0] != ColorInterp.palette:
            return None
        colours = np.array([colour[:3] for colour in self._grid.colormap(1).values()], np.uint8)
        return colours if np.ptp(colours, axis=1).any() else colours[:, :1]

    def _name_bands(self) -> Bands:
        if self._palette is not None:
            return unnamed(self._palette.shape[1], is_picture=True)
        if len({layer.file for layer in self._layers}) > 1:
            found = [band_file(layer.file.name) for layer in self._layers]
            return named([each.band for each in found if each], self._sensor)
        names = [band_name(layer.dataset, layer.number) for layer in self._layers]
        if any(names):
            bands = named([name or f"band{at + 1}" for at, name in enumerate(names)], self._sensor)
            if len(set(bands.names)) == len(names):
                return bands
        return unnamed(len(names), is_picture=self._grid.dtypes[0] == "uint8")

    @cached_property
    def _grid_crs(self) -> CRS | None:
        if self.transform.is_identity:
            return None
        if crs := self._stated_crs:
            return crs if crs.is_projected or crs.is_geographic else None
        # A world file has no place for a coordinate system, and map services leave it unsaid.
        east = 361 if self._grid.driver == "netCDF" else 181
        fits_globe = (np.abs(self._grid.bounds) <= (east, 91, east, 91)).all()
        return CRS.from_string(WGS84) if fits_globe and self._grid.driver != "GTiff" else None

    @property
    def crs(self) -> CRS | None:
        return self._grid_crs if self._is_placed else None

    @property
    def crs_name(self) -> str:
        return _crs_name(self.crs.wkt) if self.crs else ""

    @cached_property
    def resolution(self) -> float | None:
        """Metres from one row to the next, in the map's projection."""
        if (crs := self._grid_crs) is None:
            return None
        metres = METRES_A_DEGREE if crs.is_geographic else crs.linear_units_factor[1]
        return float(np.hypot(self.transform.b, self.transform.e) * metres)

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
        with damage_reported():
            if self._palette is None:
                values, missing = self._read_bands(choice, inside, shape, bool(window))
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
            is_reflectance=self._palette is None and self._is_reflectance(choice),
            is_sixteen_bit_picture=self._is_sixteen_bit_picture(values),
        )

    def _read_bands(
        self, choice: BandChoice, window: Window, shape: tuple[int, int], is_tile: bool
    ) -> _Masked:
        by_dataset = groupby((self._layers[at] for at in choice.indexes), attrgetter("dataset"))
        parts = [
            self._read_stored(dataset, [layer.number for layer in layers], window, shape)
            for dataset, layers in by_dataset
        ]
        values, missing = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        for layer, name in self._masks(choice):
            place = self._place(layer.dataset, window)
            codes = layer.dataset.read(layer.number, window=place, out_shape=shape)
            missing |= masked_by(name, codes)
        np.copyto(values, 0, where=missing)
        if (is_tile or self.crs) and len(values) >= 3:
            # Black in every band is how most products mark gaps, whether or not they declare it.
            black = _JPEG_BLACK if self._grid.driver == "JPEG" else 0
            missing |= (values.max(axis=0) <= black) & (values.min(axis=0) >= 0)
        calibrations = self._calibrations(choice)
        is_as_stored = all(each[:2] == (1, 0) for each in calibrations)
        if is_as_stored and values.dtype == np.uint8:
            return values, missing
        values = values.astype(np.float32, copy=False)
        for band, gaps, calibration in zip(values, missing, calibrations, strict=True):
            calibration.apply(band, gaps)
        return values, missing

    def _masks(self, choice: BandChoice) -> list[tuple[_Layer, str]]:
        if choice.masks is None:
            return []
        return [(self._layers[at], name) for at, name in choice.masks.items()] + self._mask_files

    def _calibrations(self, choice: BandChoice) -> list[Calibration]:
        """A product's are not for a model of 8-bit values, or one that learnt Landsat's numbers."""
        model = choice.preparation
        takes_products = model is None or (
            model.statistics
            and not model.statistics.eight_bit
            and (model.measures or self._sensor is SENTINEL_2)
        )
        found = self._of_product if takes_products else {}
        return [found.get(at) or self._layers[at].calibration for at in choice.indexes]

    @cached_property
    def _of_product(self) -> dict[int, Calibration | None]:
        """For the numbered bands of reflected light whose files give no scale themselves."""
        alone = band_file(self._layers[0].file.name) if len(self._layers) == 1 else None
        own = named([alone.band], self._sensor) if alone else self.bands
        bands = zip(self._layers, own.names, own.measures, strict=False)
        return {
            at: products.calibration(layer.file, name, layer.dtype)
            for at, (layer, name, measure) in enumerate(bands)
            if layer.calibration[:2] == (1, 0) and is_numbered(name) and not is_auxiliary(measure)
        }

    def _is_reflectance(self, choice: BandChoice) -> bool:
        calibrations = self._calibrations(choice)
        return bool(choice.ground) and all(calibrations[at].is_reflectance for at in choice.ground)

    def _place(self, dataset: Any, window: Window) -> Window:
        """The window on a dataset whose grid may be coarser than the scene's."""
        across, down = dataset.width / self.width, dataset.height / self.height
        x, y, width, height = window.flatten()
        return Window(x * across, y * down, width * across, height * down)

    def _read_stored(
        self, dataset: Any, numbers: list[int], window: Window, shape: tuple[int, int]
    ) -> _Masked:
        place = self._place(dataset, window)
        request = {
            "window": place,
            "out_shape": (len(numbers), *shape),
            "resampling": Resampling.average if place.height >= shape[0] else Resampling.bilinear,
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
        elif alpha := sorted({*dataset.indexes} - {*data_bands(dataset)}):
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
        return is_plain and values.max() > FULL_REFLECTANCE


def _georeference(dataset: Any) -> tuple[Affine, CRS | None, bool]:
    """The grid, its system, and whether that places each pixel.

    Control points, as radar comes with, may fit a grid only well enough to give the pixels' size.
    """
    if not dataset.transform.is_identity or len((control := dataset.gcps)[0]) < 3:
        return dataset.transform, dataset.crs, True
    points, crs = control
    if (transform := from_gcps(points)).is_degenerate:
        return dataset.transform, None, False
    errors = [np.subtract(~transform @ (at.x, at.y), (at.col, at.row)) for at in points]
    return transform, crs, bool(np.abs(errors).max() <= _CONTROL_POINT_ERROR)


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
