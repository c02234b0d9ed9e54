"""A raster of classes, such as an older map, as labels."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

from rgkeras.arrays import Array
from rgkeras.data.earth.datasets import damage_reported, open_datasets
from rgkeras.data.earth.grids import Grid
from rgkeras.data.image_set import Rows, Texts
from rgkeras.data.labels.placing import NothingLabelledError
from rgkeras.data.maps.map_file import CLASS_TAG, MAX_CLASSES
from rgkeras.data.maps.reader import PointReader
from rgkeras.errors import InputError

_MOST_READ, _RAREST = 4_000_000, 20


def sample_class_raster(
    path: Path, reader: PointReader, most: int, is_fair: bool
) -> tuple[Rows, Texts]:
    """Pixels, as (entry, x, y), and their classes: names where the raster has them, else numbers.

    Where it declares no nodata, 0 is unknown. Unless `is_fair`, a rare class gets a few more.
    """
    try:
        with damage_reported(), ExitStack() as stack:
            raster = open_datasets(path, stack)[0]
            names, pixels = raster.tags(1), sum(grid.width * grid.height for grid in reader.grids)
            every = math.ceil(math.sqrt(pixels / _MOST_READ))
            found = [_known(raster, entry, grid, every) for entry, grid in enumerate(reader.grids)]
    except InputError as problem:
        raise InputError(f"{path}: {problem}.") from None
    points, codes = map(np.concatenate, zip(*found, strict=True))
    if not len(codes):
        raise NothingLabelledError(f"{path} has no class anywhere on {reader.name}.")
    order = np.random.default_rng(0).permutation(len(codes))
    distinct = np.unique(codes)
    if len(distinct) > MAX_CLASSES or (distinct != distinct.round()).any():
        raise InputError(
            f"{path} holds measurements, not classes; give whole numbers, of {MAX_CLASSES} kinds "
            "at most."
        )
    rare = [] if is_fair else [order[codes[order] == code][:_RAREST] for code in distinct]
    kept = np.unique(np.concatenate([order[:most], *rare]))
    numbers = codes[kept].astype(int).tolist()
    return points[kept], np.array([names.get(f"{CLASS_TAG}{each}", str(each)) for each in numbers])


def _known(raster: Any, entry: int, grid: Grid, every: int) -> tuple[Rows, Array]:
    """On a lattice of the scene's pixels, so many apart."""
    if raster.count > 2 and raster.colorinterp[0].name == "red":
        raise InputError("it is a picture in colour; give one band that holds a number a class")
    nodata = 0 if raster.nodata is None else raster.nodata
    if raster.crs and grid.crs:
        corner = Affine.translation(*[0.5 - every / 2] * 2)
        size = {"width": -(-grid.width // every), "height": -(-grid.height // every)}
        transform = grid.transform @ corner @ Affine.scale(every)
        options = {"src_nodata": nodata, "nodata": nodata, "tolerance": 0.01}
        with WarpedVRT(raster, crs=grid.crs, transform=transform, **size, **options) as warped:
            codes = warped.read(1)
    elif raster.shape == (grid.height, grid.width):
        codes = raster.read(1)[::every, ::every]
    else:
        raise InputError(
            "without a georeference on both, it must have the scene's rows and columns"
        )
    y, x = np.nonzero((codes != nodata) & np.isfinite(codes))
    return np.column_stack([np.full(len(x), entry), every * x, every * y]), codes[y, x]
