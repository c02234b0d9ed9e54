"""Spreading a few labels over the neighbour graph (Zhou et al. 2004)."""

import numpy as np
from scipy import sparse

from rgkeras.diagnostics.metrics import Array

_REMAINDER = 0.02  # The walk stops when this share of it is left.


def spread(graph: sparse.csr_array, labels: Array, classes: int, reach: float = 0.95) -> Array:
    """Each row's share of each class, in time proportional to the graph's edges.

    Every class sends out the same mass, however many labels it has and however well connected
    they are. Rows that no label reaches are zero.

    Args:
        graph: Symmetric weights.
        labels: A class number for each row; -1 where there is none.
        classes: How many classes there are.
        reach: The share of a label that survives each step along an edge.
    """
    scale = sparse.diags_array(np.maximum(graph.sum(axis=1), 1e-12) ** -0.5)
    step = (reach * scale @ graph @ scale).astype(np.float32)
    mass = sources = (labels[:, None] == np.arange(classes)).astype(np.float32)
    for _ in range(int(np.log(_REMAINDER) / np.log(reach))):
        mass = step @ mass + sources
    return shares(shares(mass.T).T)


def shares(mass: Array) -> Array:
    """Rows scaled to sum to one. Zero rows stay zero."""
    return mass / np.maximum(mass.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
