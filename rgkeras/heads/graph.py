"""The graph that joins each embedding to those most like it."""

from itertools import pairwise
from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.diagnostics.neighbours import nearest
from rgkeras.heads.cells import Cells

_DENSE_UP_TO, _EXACT_UP_TO = 500, 20_000
_CELL_SIZE, _CELLS_SEARCHED = 128, 12


def neighbourhoods(vectors: Array, count: int) -> tuple[Array, Array]:
    """The cosines and rows of each unit vector's `count` nearest, itself among them.

    Beyond 20,000 vectors each is compared with those in a few nearby cells alone, so the time
    grows almost in proportion. Where those hold too few, the vector's own row fills the gaps.
    """
    if len(vectors) <= _EXACT_UP_TO:
        return nearest(vectors, vectors, count)
    cells = Cells.of(lambda: [vectors], np.empty_like(vectors), len(vectors) // _CELL_SIZE)
    cosines, rows = np.zeros((len(vectors), count), "f"), np.indices((len(vectors), count))[0]
    for centre, (start, end) in zip(cells.centres, pairwise(cells.starts), strict=True):
        if len(own := cells.rows[start:end]):
            near = np.union1d(own, cells.rows[np.r_[*cells.near(centre, _CELLS_SEARCHED)]])
            values, found = nearest(vectors[own], vectors[near], count)
            cosines[own, : len(near)], rows[own, : len(near)] = values, near[found]
    return cosines, rows


def neighbour_graph(vectors: Array, neighbours: int, overlap: float = 2) -> Any:
    """Symmetric weights between unit vectors and their nearest, divided by the roots of degrees.

    An edge is heavy when its ends are alike and, to the power `overlap`, have many neighbours in
    common. That cuts the stray edges along which a label would leak into another class. A small
    graph is a NumPy array, which is much faster; a large one is sparse.
    """
    cosines, rows = neighbourhoods(vectors, neighbours + 1)
    (count, k), own = rows.shape, np.indices(rows.shape)[0]

    def matrix(values: Array) -> Any:
        if count > _DENSE_UP_TO:
            from scipy.sparse import csr_array

            return csr_array((values.ravel(), (own.ravel(), rows.ravel())), (count, count), "f")
        dense = np.zeros((count, count), "f")
        dense[own, rows] = values
        return dense

    members = matrix(np.ones(rows.shape))
    if count > _DENSE_UP_TO:  # Repeated images would fill the whole product.
        shared = np.stack([(members * members[column]).sum(axis=1) for column in rows.T], axis=1)
    else:
        shared = (members @ members.T)[own, rows]
    weights = np.maximum(cosines, 0) ** 3 * (shared / k + 0.05) ** overlap * (rows != own)
    scale = (
        weights.sum(axis=1) + np.bincount(rows.ravel(), weights.ravel(), count) + 1e-12
    ) ** -0.5
    graph = matrix(weights * scale[own] * scale[rows])
    return graph + graph.T
