"""Prepared images kept on disk, so that training's memory does not grow with the pool."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.image_set import UNLABELLED, WITHOUT_PIXELS, Pixels, Rows, Texts
from rgkeras.files import cache_dir

_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples spread evenly, however the rows are ordered.


class PixelFile:
    """A nameless file of equal-sized images. The system removes it when the process ends."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        self.shape, self._count, self._lock = shape, 0, Lock()
        self._digest = hashlib.sha256(repr(shape).encode())
        # Not the usual temporary folder, which is often held in memory.
        cache_dir().mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=cache_dir())  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, pixels: Pixels) -> Rows:
        content = np.ascontiguousarray(pixels).reshape(-1).data
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            self._file.write(content)
        self._digest.update(content)
        self._count += len(pixels)
        return np.arange(self._count - len(pixels), self._count)

    def read(self, rows: Rows) -> Pixels:
        # A memory map would do, but its pages count against a cluster job's memory limit.
        pixels = np.empty((len(rows), *self.shape), np.uint8)
        with self._lock:
            for image, row in zip(pixels, rows.tolist(), strict=True):
                self._file.seek(row * image.size)
                self._file.readinto(image.data)
        return pixels

    def digest(self) -> str:
        return self._digest.hexdigest()


@dataclass(frozen=True, eq=False)
class StoredImages:
    """Some images of a `PixelFile`. Indexing gives pixels, as an array's does."""

    file: PixelFile
    rows: Rows
    ids: Texts
    labels: Texts
    status: Texts
    groups: NDArray[Any]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> Pixels:
        return self.file.read(self.rows[chosen])

    def __iter__(self) -> Iterator[Pixels]:
        return (image for chunk in self.chunks() for image in chunk)

    def __add__(self, other: Self) -> Self:
        pairs = zip(self._arrays(), other._arrays(), strict=True)
        return type(self)(self.file, *(np.concatenate(pair) for pair in pairs))

    def subset(self, chosen: slice | NDArray[Any]) -> Self:
        return type(self)(self.file, *(array[chosen] for array in self._arrays()))

    def without(self, other: Self) -> Self:
        return self.subset(~np.isin(self.rows, other.rows))

    def sample(self, most: int) -> Self:
        """At most this many, in their order. Sets that overlap have samples that overlap."""
        turns = self.rows * _GOLDEN_RATIO % 1
        return self.subset(np.sort(np.argsort(turns, kind="stable")[:most]))

    def labelled(self) -> Self:
        return self.subset(self.labels != UNLABELLED)

    def with_pixels(self) -> Self:
        return self.subset(~np.isin(self.status, WITHOUT_PIXELS))

    def without_labels(self) -> Self:
        return replace(self, labels=np.full(len(self), UNLABELLED))

    def changed(self, change: Callable[[Pixels], Pixels]) -> Self:
        """Altered copies, which join the same file."""
        rows = [self.file.append(change(chunk)) for chunk in self.chunks()]
        return replace(self, rows=np.concatenate([self.rows[:0], *rows]))

    def chunks(self, size: int = 256) -> Iterator[Pixels]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def _arrays(self) -> tuple[NDArray[Any], ...]:
        return self.rows, self.ids, self.labels, self.status, self.groups
