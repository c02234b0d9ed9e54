"""What a model remembers of its training images, to tell when a new one is unlike them all."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rgkeras.arrays import Array
from rgkeras.diagnostics.neighbours import NoveltyScale, nearest, unit
from rgkeras.errors import InputError
from rgkeras.files import atomic

MOST_LABELLED, MOST_POOL = 4000, 2000
# A map's novelty is about 0.5 on its training date, up to 1.7 on scraps of that, and in another
# season over 2.
ANOTHER_SEASON = 1.9
_STORED_NAMES = ("embeddings", "labels", "out_of_fold", "reach", "is_random")


class Examples(NamedTuple):
    """The ids of a reference's labelled rows, and a small WebP picture of each, in their order.

    They share its file, and are read only to be shown.
    """

    ids: Sequence[str]
    thumbnails: Sequence[bytes]

    def stored(self) -> dict[str, Array]:
        return {
            "ids": np.strings.encode(np.array(self.ids, str), errors="replace"),
            "thumbnails": np.frombuffer(b"".join(self.thumbnails), np.uint8),
            "thumbnail_ends": np.cumsum([len(each) for each in self.thumbnails], dtype=np.int64),
        }

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None for a featuriser, a model of 0.1.0, or one that was exported without them."""
        with _opened(path) as stored:
            if "thumbnails" not in stored:
                return None
            pictures = np.split(stored["thumbnails"], stored["thumbnail_ends"][:-1])
            return cls(np.strings.decode(stored["ids"]).tolist(), list(map(bytes, pictures)))


@dataclass(frozen=True, eq=False)
class Reference:
    """Embeddings of the labelled images and a sample of the pool.

    Attributes:
        labels: Class names; empty for the pool.
        out_of_fold: For each labelled row in order, probabilities from a head that never saw its
            label. Empty if the recipe has none.
        usual_distance: The distance to their nearest that 99% of these images stay within.
        is_random: For each labelled row, whether it was drawn uniformly at random.
    """

    embeddings: Array
    labels: Array
    out_of_fold: Array
    usual_distance: Array
    is_random: Array

    @classmethod
    def of(cls, embeddings: Array, labels: Array, out_of_fold: Array, is_random: Array) -> Self:
        distance = np.array(NoveltyScale.of(embeddings).distance)
        return cls(embeddings, labels, out_of_fold, distance, is_random)

    def novelty(self, embeddings: Array) -> Array:
        """Above 1, an image is unfamiliar."""
        return NoveltyScale(self._directions, float(self.usual_distance)).novelty(embeddings)

    def learnt_as(self, embeddings: Array, namesakes: Array) -> Array:
        """The label under which the model learnt from each of these images; blank for new ones.

        Args:
            namesakes: The labelled row with each image's id, or -1. If that is also the nearest, it
                need only be near, since an export's arithmetic can differ from its run's.
        """
        cosines, rows = (each[:, 0] for each in self.nearest_labelled(embeddings, 1))
        is_near = 2 - 2 * cosines < self.usual_distance**2
        is_same = (cosines > 1 - 1e-6) | (is_near & (rows == namesakes))
        return np.where(is_same, self.labels[rows], "")

    def nearest_labelled(self, embeddings: Array, count: int) -> tuple[Array, Array]:
        """Cosines and rows, nearest first. The labelled rows come before the pool's."""
        return nearest(unit(embeddings), self._directions[self.labels != ""], count)

    @cached_property
    def _directions(self) -> Array:
        return unit(self.embeddings)

    def save(self, path: Path, examples: Examples | None = None) -> None:
        arrays: dict[str, Any] = dict(zip(_STORED_NAMES, astuple(self), strict=True))
        arrays |= examples.stored() if examples else {}
        with atomic(path) as scratch:
            np.savez(scratch, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with _opened(path) as stored:
            arrays = {name: stored[name] for name in _STORED_NAMES if name in stored}
            # Before format 3, no label was known to be random.
            arrays.setdefault("is_random", np.zeros(np.sum(arrays["labels"] != ""), bool))
            return cls(*(arrays[name] for name in _STORED_NAMES))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with np.load(path) as stored:
            yield stored
    except OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
        raise InputError(f"{path} is missing or damaged; copy the whole model folder.") from None
