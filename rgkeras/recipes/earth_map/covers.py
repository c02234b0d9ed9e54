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
_ROUGHEST = 4  # Times the mean.

# Each feature's weight in the squared distance between two pixels.
_SHADE, _BRIGHTNESS, _HUE = 0.8, 0.3, 0.3
_ROUGHNESS, _COVER = (4, 5.5, 30), (1, 0.55, 1.05)  # For the squares of 9, 27 and 81.
_LEVEL = 16  # Of a constant beside the colour, which keeps it linear as it is made a unit vector.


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
    variances, directions = (
        variances[::-1][:_MOST_COLOURS] + 1 / 12,
        directions[:, ::-1][:, :_MOST_COLOURS],
    )
    kernel = directions * variances ** (-_WHITENING / 2)
    white = Linear(kernel, -pixels.mean(axis=0) @ kernel)
    first, *others = variances ** (1 - _WHITENING)
    colour = white.scaled(np.sqrt([_BRIGHTNESS / first, *(_HUE / sum(others) for _ in others)]))
    shade = white.then(
        Linear(np.eye(len(variances), 2) * (np.sqrt(_SHADE / first), 0), np.sqrt([0, _LEVEL]))
    )

    with threadpool_limits(1), without_warnings():  # About scenes of few colours.
        means = KMeans(min(count, len(cells)), n_init=2, random_state=seed).fit(white(closed))
    centres = np.resize(means.cluster_centers_, (count, len(variances)))
    spread = max(means.inertia_ / len(cells), 1e-2)
    cover = white.then(Linear(2 * centres.T / spread, -np.square(centres).sum(axis=1) / spread))

    steps = np.abs((brightest[:, 1, 1] - pixels) @ directions[:, :1])
    return Covers(colour, shade, cover, directions[:, :1] / (_ROUGHEST * max(steps.mean(), 0.1)))


def feature_scales(colours: int, covers: int) -> Array:
    """What makes the features of `Surroundings` one unit vector."""
    squares = [
        [rough] * 2 + [cover] * covers for rough, cover in zip(_ROUGHNESS, _COVER, strict=True)
    ]
    weights = np.concatenate([[_LEVEL] * (2 + colours), *squares])
    return np.sqrt(weights / (_LEVEL + sum(_ROUGHNESS) + sum(_COVER))).astype(np.float32)
