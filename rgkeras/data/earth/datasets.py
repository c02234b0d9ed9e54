"""Opening the files of a scene with GDAL, safely, and saying what each of their bands is."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp
from rasterio.errors import NotGeoreferencedWarning

from rgkeras.data.rasters.formats import Readable, sniff, vrt_sources
from rgkeras.data.rasters.pictures import refuse_if_enormous
from rgkeras.data.rasters.raster import MAX_BANDS
from rgkeras.errors import InputError

MAX_SCENE_SIDE = 500_000

_COORDINATES = ("lat", "lon", "latitude", "longitude")

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


def open_datasets(source: Readable, stack: ExitStack) -> list[Any]:
    """One for most files. For NetCDF, one for each variable on the grid with most pixels."""
    driver = sniff(source)[0]
    if driver in (None, "FITS"):
        raise InputError("it is not a TIFF, JPEG 2000, NetCDF or VRT file, or a picture")
    if driver == "VRT":
        if not isinstance(source, Path):
            raise InputError("it is a VRT, which only points at other files; send a GeoTIFF")
        vrt_sources(source)
    source = source.absolute() if isinstance(source, Path) else source
    datasets = [stack.enter_context(rasterio.open(source, driver=driver))]
    if driver == "netCDF" and (variables := datasets[0].subdatasets):
        if len(variables) > MAX_BANDS:
            raise InputError(f"it has {len(variables):,} variables; the limit is {MAX_BANDS}")
        opened = [stack.enter_context(rasterio.open(each, driver=driver)) for each in variables]
        images = [each for each in opened if _variable(each).lower() not in _COORDINATES] or opened
        largest = max(images, key=lambda each: each.width * each.height)
        datasets = [each for each in images if each.shape == largest.shape]
    for dataset in datasets:
        _check(dataset)
    return datasets


@contextmanager
def damage_reported() -> Iterator[None]:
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


def _check(dataset: Any) -> None:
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
        raise InputError(f"it has {count} pages; save them as the bands of one page, or as files")
    if dataset.dtypes[0].startswith("complex"):
        raise InputError("its values are complex; save their amplitude")
    block_bytes = np.dtype(dataset.dtypes[0]).itemsize * dataset.count
    block_rows, block_columns = dataset.block_shapes[0]
    refuse_if_enormous(block_rows, block_columns, block_bytes)


def data_bands(dataset: Any) -> list[int]:
    """All but transparency. GDAL calls any fourth 8-bit band alpha, so a name overrules it."""
    described = zip(dataset.indexes, dataset.colorinterp, _descriptions(dataset), strict=True)
    return [
        number
        for number, role, description in described
        if role != ColorInterp.alpha or (description or "alpha").lower() != "alpha"
    ]


def band_name(dataset: Any, number: int) -> str | None:
    """A NetCDF variable's later steps, as of time, are "red@2", "red@3" and so on."""
    if dataset.driver == "netCDF" and (dataset.count == 1 or "band" not in _steps(dataset)):
        return _variable(dataset) + f"@{number}" * (number > 1)
    role = dataset.colorinterp[number - 1]
    colour = None if role in (ColorInterp.gray, ColorInterp.undefined) else role.name
    return _descriptions(dataset)[number - 1] or colour


def _variable(dataset: Any) -> str:
    return str(dataset.tags(1).get("NETCDF_VARNAME", ""))


def _steps(dataset: Any) -> str:
    return str(dataset.tags().get("NETCDF_DIM_EXTRA", "band"))


def _descriptions(dataset: Any) -> Sequence[str | None]:
    """Names that are not UTF-8 are as good as none, and are no reason to refuse the pixels."""
    try:
        return dataset.descriptions
    except UnicodeDecodeError:
        return [None] * dataset.count
