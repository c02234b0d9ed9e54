"""Windows of a GeoTIFF, a VRT, a picture with a world file, or one file a band, by rasterio."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from rgkeras.data.bands import Bands, named, unnamed
from rgkeras.data.folders import band_file
from rgkeras.data.formats import Source, sniff, vrt_sources
from rgkeras.data.pictures import refuse_if_enormous
from rgkeras.data.places import METRES_A_DEGREE, WGS84
from rgkeras.data.rasters import MAX_BANDS, BandChoice, Raster
from rgkeras.errors import InputError

MAX_SCENE_SIDE = 500_000

_BRIGHTEST_REFLECTANCE = 10_000
_JPEG_BLACK = 4
_WORTH_AVERAGING = 1.1

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


@contextmanager
def open_scene(sources: Sequence[Source]) -> Iterator["Scene"]:
    """Several sources are the bands of one scene. A scene serves one thread."""
    # Listing a folder on every open would make a large one quadratic.
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"), ExitStack() as stack:
        with _damage_reported():
            scene = Scene([stack.enter_context(_open(source)) for source in sources])
        yield scene


def _open(source: Source) -> Any:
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
    except RasterioError as error:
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
        if dataset.dtypes[0].startswith("complex"):
            raise InputError("its values are complex; save their amplitude")
        block_bytes = np.dtype(dataset.dtypes[0]).itemsize * dataset.count
        refuse_if_enormous(*dataset.block_shapes[0], block_bytes)
        if dataset is not self._grid and not (
            dataset.crs == self._grid.crs
            and np.allclose(dataset.bounds, self._grid.bounds, rtol=0, atol=max(dataset.res))
        ):
            names = " and ".join(Path(each.name).name for each in (dataset, self._grid))
            raise InputError(f"{names} cover different ground; join the bands with gdalbuildvrt")

    def _read_palette(self) -> NDArray[np.uint8] | None:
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
        descriptions, roles = self._grid.descriptions, self._grid.colorinterp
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
        self, choice: BandChoice, tile: Sequence[int] | None = None, resolution: float | None = None
    ) -> Raster:
        """The whole scene, or a square tile (x, y, side), whose part beyond the scene is missing.

        Finer pixels are averaged down to `resolution`, in metres.
        """
        x, y, width, height = (*tile, tile[2]) if tile else (0, 0, self.width, self.height)
        shrink = resolution / self.resolution if resolution and self.resolution else 1
        shrink = shrink if shrink > _WORTH_AVERAGING else 1
        rows, columns = (max(1, round(side / shrink)) for side in (height, width))
        layers = [self._layers[index] for index in choice.indexes if self._palette is None]
        depth = 1 if self._grid.dtypes[0] == "uint8" else 4
        refuse_if_enormous(rows, columns, depth * len(choice.indexes))
        inside = Window(x, y, min(width, self.width - x), min(height, self.height - y))
        shape = (max(1, round(inside.height / shrink)), max(1, round(inside.width / shrink)))
        with _damage_reported():
            if self._palette is not None:
                values, missing = self._read_colours(
                    self._palette[:, choice.indexes], inside, shape
                )
            else:
                values, missing = self._read_layers(layers, inside, shape)
        if (tile or self.crs) and len(choice.indexes) >= 3:
            missing = missing | self._is_fill(values)
        if shape != (rows, columns):
            padding = ((0, rows - shape[0]), (0, columns - shape[1]), (0, 0))
            values, missing = (
                np.pad(values, padding),
                np.pad(missing, padding, constant_values=True),
            )
        return choice.raster(
            values,
            missing=missing if missing.any() else None,
            resolution=self.resolution and self.resolution * height / rows,
            is_tile=bool(tile),
            is_sixteen_bit_picture=self._is_sixteen_bit_picture(values),
        )

    def _read_layers(
        self, layers: Sequence[tuple[Any, int]], window: Window, shape: tuple[int, int]
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        reads = [(dataset, [number]) for dataset, number in layers]
        if not self._is_stack:
            reads = [(self._grid, [number for _, number in layers])]
        parts = [self._read_dataset(dataset, numbers, window, shape) for dataset, numbers in reads]
        values, missing = (np.dstack(each) for each in zip(*parts, strict=True))
        return values, missing

    def _read_colours(
        self, palette: NDArray[np.uint8], window: Window, shape: tuple[int, int]
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        entries = self._grid.read(1, window=window, out_shape=shape, masked=True)
        colours = palette.take(entries.data, axis=0, mode="clip")
        missing = np.broadcast_to(np.ma.getmaskarray(entries)[..., None], colours.shape)
        return colours * ~missing, missing

    def _read_dataset(
        self, dataset: Any, numbers: list[int], window: Window, shape: tuple[int, int]
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        across, down = dataset.width / self.width, dataset.height / self.height
        x, y, width, height = window.flatten()
        request = {
            "window": Window(x * across, y * down, width * across, height * down),
            "out_shape": (len(numbers), *shape),
            "resampling": Resampling.average if height * down >= shape[0] else Resampling.bilinear,
        }
        values = np.moveaxis(dataset.read(numbers, **request), 0, 2)
        index = np.subtract(numbers, 1)
        scales, offsets = np.take(dataset.scales, index), np.take(dataset.offsets, index)
        if (scales != 1).any() or offsets.any():
            values = (values * scales + offsets).astype(np.float32)
        elif values.dtype != np.uint8:
            with np.errstate(over="ignore"):  # Nodata is often the largest double.
                values = values.astype(np.float32)
        missing = ~np.isfinite(values)
        if dataset.mask_flag_enums[index[0]] != [MaskFlags.all_valid]:
            missing |= np.moveaxis(dataset.read_masks(numbers, **request), 0, 2) == 0
        values[missing] = 0
        return values, missing

    def _is_fill(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """Black in every band is how most products mark gaps, whether or not they declare it."""
        black = _JPEG_BLACK if self._grid.driver == "JPEG" else 0
        return (np.abs(values) <= black).all(axis=2, keepdims=True)

    def _is_sixteen_bit_picture(self, values: NDArray[Any]) -> bool:
        is_plain = self._grid.dtypes[0] == "uint16" and len(self._layers) in (1, 3) and not self.crs
        return is_plain and values.max() > _BRIGHTEST_REFLECTANCE


@cache  # Finding a code searches a database.
def _crs_name(wkt: str) -> str:
    crs = CRS.from_wkt(wkt)
    return ":".join(crs.to_authority() or ()) or str(crs.to_proj4())


def _data_bands(dataset: Any) -> list[int]:
    """All but transparency. GDAL calls any fourth 8-bit band alpha, so a name overrules it."""
    described = zip(dataset.indexes, dataset.colorinterp, dataset.descriptions, strict=True)
    return [
        number
        for number, role, description in described
        if role != ColorInterp.alpha or (description or "alpha").lower() != "alpha"
    ]


def _colour_name(role: ColorInterp) -> str | None:
    return None if role in (ColorInterp.gray, ColorInterp.undefined) else role.name
