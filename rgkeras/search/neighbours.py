"""The graph that joins each embedding to those most like it."""

import numpy as np
from scipy import sparse

from rgkeras.diagnostics.metrics import Array
from rgkeras.diagnostics.neighbours import nearest

_EXACT_UP_TO = 20_000
_CELL_SIZE, _CELLS_SEARCHED = 128, 8


def neighbourhoods(vectors: Array, count: int) -> tuple[Array, Array]:
    """The cosines and rows of each unit vector's `count` nearest, itself among them.

    Beyond 20,000 vectors each is compared with those in a few nearby cells alone, so the time
    grows almost in proportion. Where those hold too few, the vector's own row fills the gaps.
    """
    if len(vectors) <= _EXACT_UP_TO:
        return nearest(vectors, vectors, count)
    import faiss

    width, cells = vectors.shape[1], len(vectors) // _CELL_SIZE
    index = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, cells, faiss.METRIC_INNER_PRODUCT)
    index.nprobe, index.cp.niter, index.cp.max_points_per_centroid = _CELLS_SEARCHED, 5, 40
    index.train(vectors)
    index.add(vectors)
    cosines, rows = index.search(vectors, count)
    return cosines, np.where(rows < 0, np.arange(len(rows))[:, None], rows)


def neighbour_graph(vectors: Array, neighbours: int = 20) -> sparse.csr_array:
    """Symmetric weights between unit vectors and their nearest, with none on the diagonal.

    An edge is heavy when its ends are alike and have many neighbours in common. The second test
    cuts the stray edges along which a label would leak into another class. A small set gets fewer
    `neighbours`, as its classes are small.
    """
    neighbours = min(neighbours, round(len(vectors) ** 0.5 / 2))
    cosines, rows = neighbourhoods(vectors, neighbours + 1)
    count, k = rows.shape

    def matrix(values: Array) -> sparse.csr_array:
        starts = np.arange(0, rows.size + 1, k)
        return sparse.csr_array((values.ravel(), rows.flatten(), starts), shape=(count, count))

    members = matrix(np.ones(rows.shape, bool))
    members.sort_indices()
    shared = np.stack([(members * members[column]).sum(axis=1) for column in rows.T], axis=1) / k
    weights = np.maximum(cosines, 0) ** 3 * (shared + 0.05) ** 2
    weights[rows == np.arange(count)[:, None]] = 0
    graph = matrix(weights.astype(np.float32))
    return graph + graph.T
