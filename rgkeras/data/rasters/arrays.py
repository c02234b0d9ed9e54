"""Images that are already in memory, or mapped from a .npy file."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rgkeras.arrays import Array
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.rasters.bands import unnamed
from rgkeras.data.rasters.raster import MAX_BANDS, choose_bands
from rgkeras.data.rasters.reader import Loaded, RasterReader
from rgkeras.errors import InputError
from rgkeras.files import fingerprint
from rgkeras.tables.columns import texts


def open_arrays(
    images: Array, labels: ArrayLike | None, options: DataOptions, name: str = "the array"
) -> ImageSet:
    """Ids are row numbers. None, NaN, an empty string and scikit-learn's −1 are no label."""
    is_stack = images.ndim in (3, 4) and images.size and images.dtype.kind in "uif"
    # A lone colour image, or a stack with its bands first, has one short "side".
    if (
        not is_stack
        or min(images.shape[1:3]) <= 4
        or images.shape[3:] > (MAX_BANDS,)
        or (images.ndim == 4 and images.shape[1] < images.shape[2] == images.shape[3])
    ):
        raise InputError(
            f"{name} must hold numbers, as (images, rows, columns) or (images, rows, columns, "
            f"bands); got {images.dtype} of shape {images.shape}."
        )
    rows = np.arange(len(images))
    names = np.full(len(images), UNLABELLED) if labels is None else _label_texts(labels)
    if names.shape != rows.shape:
        raise InputError(f"{len(images)} images need as many labels; got shape {names.shape}.")
    return ImageSet(name, ArrayReader(name, images, len(rows), options), rows, texts(rows), names)


def open_npy(path: Path, options: DataOptions) -> ImageSet:
    try:
        images = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise InputError(f"{path} is not a NumPy array of numbers: {error}") from None
    opened = open_arrays(images, None, options, str(path))
    return replace(opened, reader=ArrayReader(str(path), path.absolute(), len(images), options))


def _label_texts(labels: ArrayLike) -> NDArray[np.str_]:
    values = np.asarray(labels)
    if values.dtype.kind == "O":
        is_blank = np.equal(values, None) | (values != values)  # type: ignore[call-overload]
        values = np.where(is_blank, UNLABELLED, values)
    text = np.strings.strip(texts(values))
    return one_spelling(np.where(np.isin(text, ["-1", "-1.0", "nan"]), UNLABELLED, text))


class ArrayReader(RasterReader):
    """Of an array or a .npy file. That is mapped anew for each read, as pages that stay mapped
    count as memory in use."""

    def __init__(self, name: str, stack: Array | Path, count: int, options: DataOptions) -> None:
        super().__init__(name, count, options)
        self.stack = stack

    def load(self, rows: Rows, preparation: Preparation | None) -> Iterator[tuple[int, Loaded]]:
        images = np.load(self.stack, "r") if isinstance(self.stack, Path) else self.stack
        images = np.asarray(images if images.ndim == 4 else images[..., None])
        try:
            choice = choose_bands(
                unnamed(images.shape[3], is_picture=True), self.options, preparation
            )
        except InputError as problem:
            raise InputError(f"{self.name}: {problem}.") from None
        for place, row in enumerate(rows):
            yield place, choice.pick(*_values_and_missing(images[row]))

    def describe(self, row: int, problem: InputError) -> str:
        return f"Image {row} of {self.name}: {problem}."

    def fingerprint(self) -> str:
        if isinstance(self.stack, Path):
            return fingerprint([self.stack], sorted(self.options.items()))
        digests = (hashlib.sha256(image.tobytes()).digest() for image in self.stack)
        return fingerprint([], self.stack.shape, sorted(self.options.items()), *digests)


def _values_and_missing(image: Array) -> tuple[Array, NDArray[np.bool_] | None]:
    if image.dtype == np.uint8:
        return image, None
    missing = ~np.isfinite(image)
    return np.where(missing, 0, image).astype(np.float32), missing if missing.any() else None
