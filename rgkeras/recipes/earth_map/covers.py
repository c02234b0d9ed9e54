"""What the unlabelled pixels teach: their colours' main directions, and the kinds of cover."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.console import without_warnings
from rgkeras.data.image_set import Pixels
from rgkeras.heads.ridge import Linear

CELL = 5  # The least that shows a pixel with its shadows filled.
_MOST_COLOURS, _WHITENING = 10, 0.75
_ROUNDING = 1 / 12  # The variance that whole numbers add.
_ROUGHEST = 4  # Times the mean.

_LEVEL = 16  # Of a constant beside the colour, which keeps it linear as it is made a unit vector.


class _Weights(NamedTuple):
    """In the squared distance between two pixels. The last two are for the squares of 9, 27, 81."""

    shade: float
    brightness: float
    hue: float
    roughness: tuple[float, ...]
    cover: tuple[float, ...]


def _weights(colours: int) -> _Weights:
    """With bands beyond the visible, kinds of cover say more, and shade and texture less."""
    if colours > 3:
        return _Weights(0.12, 0.4, 0.4, (1.6, 2.2, 15), (1.6, 1.3, 2.6))
    return _Weights(0.8, 0.3, 0.3, (4, 5.5, 30), (1, 0.55, 1.05))


class Covers(NamedTuple):
    """The weights of `Surroundings`. Each takes a pixel's bands."""

    colour: Linear
    shade: Linear
    cover: Linear
    roughness: Array


def cells_of(patches: Pixels) -> Pixels:
    """(cells, CELL, CELL, bands): those of these patches in which no pixel is missing."""
    count, across = len(patches), patches.shape[1] // CELL
    grid = patches[:, : across * CELL, : across * CELL].reshape(
        count, across, CELL, across, CELL, -1
    )
    cells = grid.swapaxes(2, 3).reshape(-1, CELL, CELL, patches.shape[3])
    return cells[cells[:, CELL // 2, CELL // 2, 0] > 0]


def learn_covers(cells: Pixels, count: int, seed: int) -> Covers:
    brightest = maximum_filter(cells, (1, 3, 3, 1))[:, 1:-1, 1:-1].astype(float)
    pixels, closed = cells[:, 2, 2].astype(float), brightest.min(axis=(1, 2))

    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(pixels, rowvar=False)))
    largest = np.argsort(-variances)[:_MOST_COLOURS]
    variances, directions = variances[largest] + _ROUNDING, directions[:, largest]
    kernel = directions * variances ** (-_WHITENING / 2)
    white = Linear(kernel, -pixels.mean(axis=0) @ kernel)

    weights, (first, *others) = _weights(len(largest)), variances ** (1 - _WHITENING)
    hues = [weights.hue / sum(others) for _ in others]
    colour = white.scaled(np.sqrt([weights.brightness / first, *hues]))
    only_first = np.eye(len(largest), 2) * np.sqrt([weights.shade / first, 0])
    shade = white.then(Linear(only_first, np.sqrt([0, _LEVEL])))

    with threadpool_limits(1), without_warnings():  # About scenes of few colours.
        means = KMeans(min(count, len(cells)), n_init=2, random_state=seed).fit(white(closed))
    centres = np.resize(means.cluster_centers_, (count, len(variances)))
    spread = max(means.inertia_ / len(cells), 1e-2)
    cover = white.then(Linear(2 * centres.T / spread, -np.square(centres).sum(axis=1) / spread))

    steps = np.abs((brightest[:, 1, 1] - pixels) @ directions[:, :1])
    return Covers(colour, shade, cover, directions[:, :1] / (_ROUGHEST * max(steps.mean(), 0.1)))


def feature_scales(colours: int, covers: int) -> Array:
    """What makes the features of `Surroundings` one unit vector."""
    weights = _weights(colours)
    shares = np.repeat(np.transpose([weights.roughness, weights.cover]), [2, covers], axis=1)
    total = _LEVEL + sum(weights.roughness) + sum(weights.cover)
    return np.sqrt(np.append(np.full(2 + colours, _LEVEL), shares) / total).astype(np.float32)
