"""What a model remembers of its training images, to tell when a new one is unlike them all."""

import zipfile
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from rgkeras.diagnostics.metrics import Array
from rgkeras.diagnostics.neighbours import nearest, unit
from rgkeras.errors import InputError
from rgkeras.files import atomic

MOST_LABELLED, MOST_POOL = 4000, 2000
_NEIGHBOURS = 3
_QUANTILE = 0.99


@dataclass(frozen=True, eq=False)
class Reference:
    """Embeddings of the labelled images and a sample of the pool.

    Attributes:
        labels: Class names; empty for the pool.
        out_of_fold: For each labelled row in order, probabilities from a head that never saw its
            label. Empty if the recipe has none.
        reach: The distance to the nearest neighbours that 99% of these images stay within.
    """

    embeddings: Array
    labels: Array
    out_of_fold: Array
    reach: Array

    @classmethod
    def of(cls, embeddings: Array, labels: Array, out_of_fold: Array) -> Self:
        # Repeated images would be each other's neighbours, and shrink the reach to nothing.
        distinct = np.unique(unit(embeddings).round(5), axis=0)
        if len(distinct) <= _NEIGHBOURS:
            return cls(embeddings, labels, out_of_fold, np.array(2.0))
        # With few images, a new one often lies beyond the farthest of them.
        margin = 1 + 10 / len(distinct)
        reach = margin * np.quantile(_distances(distinct, None), _QUANTILE)
        return cls(embeddings, labels, out_of_fold, np.array(max(reach, 1e-3)))

    def novelty(self, embeddings: Array) -> Array:
        """Distance to the nearest training images, in reaches. Above 1 is unfamiliar."""
        return (_distances(unit(embeddings), self._directions) / self.reach).astype(np.float32)

    def was_labelled(self, embeddings: Array) -> Array:
        """Which of these images are among the labelled ones that the model learnt from."""
        labelled = self._directions[self.labels != ""]
        return nearest(unit(embeddings), labelled, 1)[0][:, 0] > 1 - 1e-6

    @cached_property
    def _directions(self) -> Array:
        return unit(self.embeddings)

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            np.savez(scratch, **{each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as stored:
                return cls(**stored)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(
                f"{path} is missing or damaged; copy the whole model folder."
            ) from None


def _distances(queries: Array, references: Array | None) -> Array:
    similarities, _ = nearest(queries, references, _NEIGHBOURS)
    return np.sqrt(np.maximum(2 - 2 * similarities, 0)).mean(axis=1)
