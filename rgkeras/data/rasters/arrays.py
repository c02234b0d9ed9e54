"""Images that are already in memory, or mapped from a .npy file."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import Array
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.rasters.bands import unnamed
from rgkeras.data.rasters.raster import MAX_BANDS, BandChoice, choose_bands
from rgkeras.data.rasters.reader import Loaded, RasterReader
from rgkeras.errors import InputError
from rgkeras.files import fingerprint
from rgkeras.tables.columns import texts


def open_arrays(
    images: Array | list[Array], options: DataOptions, name: str = "the array"
) -> ImageSet:
    """A stack, or a list of images that may differ in size. Ids are row numbers."""
    is_list = isinstance(images, list)
    for each in images if isinstance(images, list) else [images]:
        if not _is_stack(each[None] if is_list else each):
            axes = "rows, columns" if is_list else "images, rows, columns"
            raise InputError(
                f"{'An image' if is_list else name} must hold numbers, as ({axes}) or ({axes}, "
                f"bands), with over 4 pixels a side; got {each.dtype} of shape {each.shape}."
            )
    rows = np.arange(len(images))
    reader = ArrayReader(name, images, len(rows), options)
    return ImageSet(name, reader, rows, texts(rows), np.full(len(rows), UNLABELLED))


def _is_stack(images: Array) -> bool:
    # A lone colour image, or a stack with its bands first, has one short "side".
    return not (
        images.ndim not in (3, 4)
        or not images.size
        or images.dtype.kind not in "uif"
        or min(images.shape[1:3]) <= 4
        or images.shape[3:] > (MAX_BANDS,)
        or (images.ndim == 4 and images.shape[1] < images.shape[2] == images.shape[3])
    )


def open_npy(path: Path, options: DataOptions) -> ImageSet:
    try:
        images = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise InputError(f"{path} is not a NumPy array of numbers: {error}") from None
    opened = open_arrays(images, options, str(path))
    return replace(opened, reader=ArrayReader(str(path), path.absolute(), len(images), options))


class ArrayReader(RasterReader):
    """Of arrays or a .npy file. That is mapped anew for each read, as pages that stay mapped
    count as memory in use."""

    def __init__(
        self, name: str, stack: Array | list[Array] | Path, count: int, options: DataOptions
    ) -> None:
        super().__init__(name, count, options)
        self.stack = stack

    def load(self, rows: Rows, preparation: Preparation | None) -> Iterator[tuple[int, Loaded]]:
        images = np.load(self.stack, "r") if isinstance(self.stack, Path) else self.stack

        @cache
        def choice(count: int) -> BandChoice:
            try:
                return choose_bands(unnamed(count, is_picture=True), self.options, preparation)
            except InputError as problem:
                raise InputError(f"{self.name}: {problem}.") from None

        for place, row in enumerate(rows):
            values, missing = _values_and_missing(images[row])
            yield place, choice(values.shape[2]).pick(values, missing)

    def describe(self, row: int, problem: InputError) -> str:
        return f"Image {row} of {self.name}: {problem}."

    def fingerprint(self) -> str:
        if isinstance(self.stack, Path):
            return fingerprint([self.stack], sorted(self.options.items()))
        digests = ((each.shape, hashlib.sha256(each.tobytes()).digest()) for each in self.stack)
        return fingerprint([], sorted(self.options.items()), *digests)


def _values_and_missing(image: Array) -> tuple[Array, NDArray[np.bool_] | None]:
    values = np.atleast_3d(np.asarray(image))
    if values.dtype == np.uint8 and not np.ma.is_masked(image):
        return values, None
    missing = ~np.isfinite(values) | np.atleast_3d(np.ma.getmaskarray(image))
    values = np.where(missing, 0, values)
    kept = values if values.dtype == np.uint8 else values.astype(np.float32)
    return kept, missing if missing.any() else None
