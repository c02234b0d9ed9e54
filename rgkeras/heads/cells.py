"""Unit vectors sorted into cells, so that a search need only look in the few nearest to it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import without_warnings
from rgkeras.diagnostics.neighbours import unit

_SAMPLE_PER_CELL = 40


class Cells(NamedTuple):
    """Cell `n` is `vectors[starts[n] : starts[n + 1]]`. `rows` are their places before sorting.

    faiss has this, but its OpenMP runtime clashes on macOS with scikit-learn's, which Keras loads.
    """

    centres: Array
    starts: Array
    rows: Array
    vectors: Array

    @classmethod
    def of(cls, chunks: Callable[[], Iterable[Array]], into: Any, count: int) -> Cells:
        """Fill `into`, an array or a file like one, with the vectors that `chunks` gives."""
        from sklearn.cluster import KMeans

        step = max(len(into) // (count * _SAMPLE_PER_CELL), 1)
        means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0)
        with without_warnings():  # About repeated images.
            means.fit(np.concatenate([chunk[::step].copy() for chunk in chunks()]))
        cell = np.concatenate([means.predict(chunk) for chunk in chunks()])
        rows, done = np.argsort(cell, kind="stable"), 0
        places = np.argsort(rows)
        for chunk in chunks():
            into[places[done : (done := done + len(chunk))]] = chunk
        return cls(
            unit(means.cluster_centers_), np.searchsorted(cell[rows], range(count + 1)), rows, into
        )

    def near(self, query: Array, count: int) -> list[slice]:
        """The `count` cells that are nearest, first to last."""
        best = np.argsort(-self.centres @ query)[:count]
        return [slice(self.starts[cell], self.starts[cell + 1]) for cell in best.tolist()]
