"""Kernel ridge regression whose kernel is minus the distance, so that it has no width to tune."""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.heads.cross_validation import Fit
from rgkeras.heads.ridge import Linear, Ridge

# Added to each squared distance. It rounds the kernel's peak, and keeps rounding errors harmless.
SOFTENING = 0.016


def distances(embeddings: Array, anchors: Array) -> Array:
    """Between unit vectors."""
    return np.sqrt(np.float32(2 + SOFTENING) - 2 * embeddings @ anchors.T)


def distance_fit(
    to_anchors: Array, anchors: Array, labels: Array, classes: int, ridge: float
) -> Fit:
    """Heads that take the distances to the anchors. With every label an anchor, they are exact."""
    centring = np.eye(len(anchors)) - 1 / len(anchors)
    values, vectors = np.linalg.eigh(-centring @ distances(anchors, anchors) @ centring)
    kept = values > 1e-4
    mixing = Linear(
        (-vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32),
        np.zeros(kept.sum(), np.float32),
    )
    features, targets = mixing(to_anchors), np.eye(classes)[labels]

    def fit(held: Array) -> Linear:
        rows = np.delete(np.arange(len(labels)), held)
        return mixing.then(Ridge(features[rows], ridge).fit(targets[rows]))

    return fit
