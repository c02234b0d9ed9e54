"""What an embedding's nearest neighbours say about it. All similarities are cosines."""

from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array

_NEIGHBOURS = 3


def unit(embeddings: Array) -> Array:
    lengths = np.linalg.norm(embeddings, axis=-1, keepdims=True)
    return (embeddings / np.maximum(lengths, 1e-12)).astype(np.float32)


def nearest(queries: Array, references: Array | None, count: int) -> tuple[Array, Array]:
    """Similarities and rows of each query's `count` nearest unit vectors, nearest first.

    With no `references`, the queries are searched among themselves, each leaving itself out.
    """
    among = queries if references is None else references
    count = min(count, len(among) - (references is None))
    block = max(1, 2**21 // len(among))
    found = []
    for start in range(0, len(queries), block):
        similarity = queries[start : start + block] @ among.T
        if references is None:
            np.fill_diagonal(similarity[:, start:], -np.inf)
        rows = np.argpartition(similarity, -count, axis=1)[:, -count:]
        values = np.take_along_axis(similarity, rows, axis=1)
        order = np.argsort(-values, axis=1)
        found.append([np.take_along_axis(each, order, axis=1) for each in (values, rows)])
    values, rows = map(np.concatenate, zip(*found, strict=True))
    return values, rows


def neighbour_accuracy(embeddings: Array, labels: Array, count: int = 10) -> list[float]:
    """How often the 1st, 2nd, … nearest other image has the same label (CELESTIAL, Figure 4)."""
    _, rows = nearest(unit(embeddings), None, count)
    return (labels[rows] == labels[:, None]).mean(axis=0).tolist()


def effective_rank(embeddings: Array) -> float:
    """How many directions the embeddings really use. A collapsed featuriser has about one, or 0."""
    directions = unit(embeddings)
    variances = np.linalg.svd(directions - directions.mean(axis=0), compute_uv=False) ** 2
    if variances.sum() < 1e-6 * len(embeddings):
        return 0.0
    return float(variances.sum() ** 2 / (variances**2).sum())


class NoveltyScale(NamedTuple):
    """Known unit vectors, and the distance to their nearest that 99% of them stay within."""

    known: Array
    distance: float

    @classmethod
    def of(cls, embeddings: Array) -> NoveltyScale:
        known = unit(embeddings)
        # Repeated images would be each other's neighbours, and shrink the distance to nothing.
        distinct = np.unique(known.round(5), axis=0)
        if len(distinct) <= _NEIGHBOURS:
            return cls(known, 2.0)
        # With few images, a new one often lies beyond the farthest of them.
        margin = 1 + 10 / len(distinct)
        return cls(known, max(margin * float(np.quantile(_distances(distinct, None), 0.99)), 1e-3))

    def novelty(self, embeddings: Array) -> Array:
        """Distance to the nearest known vectors, as a multiple of the usual one."""
        return (_distances(unit(embeddings), self.known) / self.distance).astype(np.float32)


def _distances(queries: Array, references: Array | None) -> Array:
    similarities, _ = nearest(queries, references, _NEIGHBOURS)
    return np.sqrt(np.maximum(2 - 2 * similarities, 0)).mean(axis=1)
