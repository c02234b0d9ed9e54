"""Ordering an index's images: by likeness to one, or by what was approved and declined."""

from functools import partial

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import Rows
from rgkeras.diagnostics.neighbours import unit
from rgkeras.heads.graph import neighbour_graph
from rgkeras.heads.ridge import solve_ridge
from rgkeras.search.index import Index

_CANDIDATES, _NEIGHBOURS, _REACH = 400, 30, 0.95
_MOST_EXAMPLES, _NEAR_EACH, _BACKGROUND = 1000, 100, 500
_LATEST = 10
_COPY = 1 - 1e-3  # The cosine of an image with itself, after rounding in the store.
_RIDGE, _BACKGROUND_WEIGHT = 0.5, 0.1


def like(index: Index, query: Array, count: int, plain: bool = False) -> tuple[Rows, Array]:
    """The best rows for a unit vector, and their scores, which fall from 1 for a copy of it.

    Where there are clusters, and unless `plain`, the nearest few hundred are ordered by how much of
    a random walk from the query reaches them (Zhou et al. 2004). So images in its cluster come
    before nearer ones outside it.
    """
    plain = plain or not index.has_clusters
    rows = index.nearest(query, count if plain else max(count, _CANDIDATES))
    vectors = index.vectors(rows)
    scores = vectors @ query
    if not plain:
        is_copy = scores > _COPY
        walked = np.flatnonzero(~is_copy)[:_CANDIDATES]
        reached = _diffusion(np.vstack([query, vectors[walked]]))
        # Those beyond the walk keep their order, below zero.
        scores = np.where(is_copy, np.minimum(scores, 1), scores - 1)
        scores[walked] = np.minimum(reached[1:] / reached[0], 0.99)
    best = np.argsort(-scores, kind="stable")[:count]
    return rows[best], scores[best]


def _diffusion(vectors: Array) -> Array:
    """From the first row. Vectors drawn towards their neighbours make a cleaner graph."""
    graph = partial(neighbour_graph, neighbours=min(_NEIGHBOURS, len(vectors) // 8 + 1), overlap=3)
    steps = graph(unit(vectors + 2 * graph(vectors) @ vectors))
    identity = np.eye(len(vectors), dtype=np.float32)
    return np.linalg.solve(identity - _REACH * steps, identity[0])


def from_feedback(index: Index, wanted: Array, unwanted: Array, count: int) -> tuple[Rows, Array]:
    """The best rows by a classifier of the examples, whose score is near 1 for a wanted image.

    Random images stand in, lightly, for all that is unwanted and that nobody has declined yet.
    The unwanted examples themselves are never returned.
    """
    if len(wanted) == 1 and not len(unwanted):
        return like(index, wanted[0], count)
    wanted, unwanted = wanted[-_MOST_EXAMPLES:], unwanted[-_MOST_EXAMPLES:]
    background = index.vectors(np.random.default_rng(0).integers(len(index), size=_BACKGROUND))
    examples = np.concatenate([wanted, unwanted, background])
    sizes = len(wanted), len(unwanted), len(background)
    ridge = _RIDGE / np.repeat([1, 1, _BACKGROUND_WEIGHT], sizes)
    weights = solve_ridge(_kernel(examples, examples), np.repeat([1, 0, 0], sizes), ridge)

    near = [index.nearest(unit(wanted.mean(axis=0)), count + 10 * _NEAR_EACH)]
    near += [index.nearest(each, _NEAR_EACH) for each in wanted[-_LATEST:]]
    rows = np.unique(np.concatenate(near))
    vectors = index.vectors(rows)
    is_open = (vectors @ unwanted.T).max(axis=1, initial=0) <= _COPY
    rows, scores = rows[is_open], _kernel(vectors[is_open], examples) @ weights.astype(np.float32)
    best = np.argsort(-scores, kind="stable")[:count]
    return rows[best], scores[best]


def _kernel(first: Array, second: Array) -> Array:
    return np.exp(2 * (first @ second.T - 1))
