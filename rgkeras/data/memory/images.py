"""DATA in memory, in the form that its reader takes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.data.file_sets import open_entries
from rgkeras.data.image_set import UNLABELLED, ImageSet
from rgkeras.data.memory.fits import as_fits, is_sky_image
from rgkeras.data.memory.scenes import RASTERIO, XARRAY, as_geotiffs, copy_of, file_of
from rgkeras.data.memory.tables import as_table, held_table
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.source_sets import are_mosaics, open_mosaics
from rgkeras.data.rasters.formats import Entry
from rgkeras.errors import InputError
from rgkeras.in_memory import InMemory, is_a


def items_of(data: Any) -> list[Any]:
    """Several things as a list, and one thing as a list of one."""
    if is_a(data, "pandas.Series", "pandas.Index") or _is_array_of_things(data):
        return data.tolist()
    return list(data) if type(data) in (list, tuple) else [data]  # An HDUList is one thing.


def _is_array_of_things(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "OUT"


def is_image(value: Any, bands: int | None = None) -> bool:
    """Whether this is one image, and not a stack. A model's count of bands helps to tell."""
    if isinstance(value, np.ndarray):
        return value.ndim == 2 or (
            value.ndim == 3 and (value.shape[2] <= 4 or value.shape[2] == bands)
        )
    return is_a(value, "PIL.Image.Image")


def several(pool: Any) -> list[Any]:
    """A list of sets of DATA. A list of single images is one set."""
    is_one = type(pool) is not list
    return (
        [pool] if is_one or (pool and all(is_image(e) or is_sky_image(e) for e in pool)) else pool
    )


def as_files(data: Any) -> list[Path] | None:
    """DATA as paths, of which some may be `InMemory`. None for arrays, or what is no DATA."""
    if (table := as_table(data)) is not None:
        return [held_table(table, is_data=True)]
    if not (items := items_of(data)):
        return None
    if all(isinstance(each, str | os.PathLike) for each in items):
        return list(map(Path, items))
    if all(paths := [file_of(each) for each in items]):
        return list(filter(None, paths))
    if all(map(is_sky_image, items)):
        return _numbered("HDU", ".fits", list(map(as_fits, items)))
    if all(is_a(each, *XARRAY, *RASTERIO) for each in items):
        files = (as_geotiffs(each) if is_a(each, *XARRAY) else [copy_of(each)] for each in items)
        return _numbered("scene", ".tif", [content for each in files for content in each])
    return None


def _numbered(noun: str, suffix: str, contents: Sequence[bytes]) -> list[Path]:
    if not contents:
        raise InputError(f"DATA holds no {noun}.")
    titles = [f"{noun} {at}" for at in range(len(contents))] if contents[1:] else [noun]
    return [InMemory(title, suffix, each) for title, each in zip(titles, contents, strict=True)]


def with_held_mosaics(options: DataOptions) -> DataOptions:
    """The option `image` may be HDUs too."""
    if (given := options.get("image")) is None or isinstance(given, str | os.PathLike):
        return options
    items = items_of(given)
    if items and all(map(is_sky_image, items)):
        return {**options, "image": as_files(items)}
    if not all(isinstance(each, str | os.PathLike) for each in items):
        raise InputError(f"--image takes FITS files or HDUs; got {type(items[0]).__name__}.")
    return {**options, "image": items}


def name_of(files: Sequence[Path]) -> str:
    return f"{files[0]} and {len(files) - 1:,} more" if files[1:] else f"the {files[0]}"


def open_held(
    files: Sequence[InMemory], preparation: Preparation | None, options: DataOptions
) -> ImageSet:
    """As `open_paths`, for FITS images or GeoTIFF scenes. They stay in the order given."""
    if are_mosaics(files, options):
        return open_mosaics(name_of(files), files, options)
    entries = [Entry(file.title, (file.content,), file.suffix == ".tif") for file in files]
    labels = np.full(len(files), UNLABELLED)
    return open_entries(name_of(files), entries, labels, preparation, options)
