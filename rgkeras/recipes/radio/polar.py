"""A log-polar grid about a radio source, on which turning it is a shift along the first axis.

Lengths are in units of 1/150 of the image's side: the pixels of a MiraBest image.
"""

from functools import cache

import numpy as np
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.augment.warp import look_up_or_black

SIDE = 150
ANGLES, RINGS = 24, 12
_OCTANT = ANGLES // 8
_OUTER_RADIUS = 60
_CORE = 5  # Within this radius the rings are evenly spaced: the beam leaves nothing finer to see.


def _radius(ring: np.ndarray) -> np.ndarray:
    return _CORE * ((1 + _OUTER_RADIUS / _CORE) ** (ring / RINGS) - 1)


def _points(wide: int, deep: int, angles: np.ndarray) -> np.ndarray:
    """(x, y) of so many points in each cell, as (2, points × angles × rings).

    `angles` are where the cells begin, in widths of a cell.
    """
    steps = ((np.arange(count) + 0.5) / count for count in (wide, deep))
    across, along, angle, ring = np.meshgrid(*steps, angles, range(RINGS), indexing="ij")
    places = _radius(ring + along) * np.exp(2j * np.pi * (angle + across) / ANGLES)
    return np.stack([places.real, places.imag]).reshape(2, -1).astype("float32")


POINTS = _points(2, 3, np.arange(ANGLES) - 0.5)  # A few to a cell are enough to train on.
CENTRES = _points(1, 1, np.arange(ANGLES) - 0.5)
RADII = _radius(np.arange(RINGS) + 0.5).astype("float32")[:, None]
DIRECTIONS = (2 * np.pi * np.arange(ANGLES) / ANGLES).astype("float32")[:, None, None]


def cell_means(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(batch, angles, rings, 1), from where each image's `POINTS` lie about its centre."""
    side = images.shape[1]
    values = look_up_or_black(images, *(each * (side / SIDE) + side / 2 for each in (x, y)))
    cells = ANGLES * RINGS
    values = ops.reshape(ops.cast(values, "float32"), (-1, x.shape[-1] // cells, cells))
    return ops.reshape(ops.mean(values, axis=1), (-1, ANGLES, RINGS, 1))


@cache
def gaussian_blur(deviation: float) -> np.ndarray:
    """A blur on the sky, as the (cells, cells) matrix that does it to flattened cells."""
    places = (POINTS[0] + 1j * POINTS[1]).reshape(-1, ANGLES * RINGS)
    areas = np.abs(places) * (np.abs(places) + _CORE)
    spans = np.abs(np.subtract.outer(places, places)) / deviation
    # Cut off, as very small numbers are slow to compute with.
    weights = np.exp(-(np.minimum(spans, 4) ** 2) / 2) * (spans < 4) * areas[..., None, None]
    return (weights / weights.sum(axis=(0, 1))).sum(axis=0).mean(axis=1)


def by_central_peak(cells: Tensor) -> Tensor:
    """Scale the source's own peak to 1, however bright a neighbour in the outer rings is."""
    window = np.exp(-((RADII / 30) ** 4)) + 0.02
    peak = ops.max(ops.reshape(cells * window, (-1, ANGLES * RINGS)), axis=1)
    return ops.minimum(cells / ops.reshape(peak + 1e-6, (-1, 1, 1, 1)), 1.5)


@cache
def _octants(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each octant's pixels, (8, pixels), and their weights in its cells, (pixels, cells).

    One small table serves all eight, as each is a turn or a mirror image of the first.
    """
    cells = _OCTANT * RINGS
    x, y = (_points(64, 64, np.arange(_OCTANT)) * (side / SIDE) + side / 2).astype(int)
    pixels, which = np.unique(y * side + x, return_inverse=True)
    weights = np.zeros((len(pixels), cells), "float32")
    np.add.at(weights, (which.reshape(-1, cells), np.arange(cells)), cells / len(x))
    numbers = np.arange(side * side, dtype="int32").reshape(side, side)
    turned = (np.rot90(numbers, turns) for turns in range(4))
    return np.stack([way.flat[pixels] for each in turned for way in (each, each.T)]), weights


def plain_view(images: Tensor) -> Tensor:
    """Every pixel counts. A hot spot would slip between a few points, or not, as a source turns."""
    side = images.shape[1]
    pixels, weights = _octants(side)
    values = ops.take(ops.reshape(images, (-1, side * side)), pixels, axis=1)
    cells = ops.matmul(ops.reshape(ops.cast(values, "float32"), (-1, len(weights))), weights)
    order = np.arange(ANGLES).reshape(8, _OCTANT)
    order[1::2] = order[1::2, ::-1]  # A mirrored octant runs backwards.
    cells = ops.take(ops.reshape(cells, (-1, ANGLES, RINGS, 1)), order.ravel(), axis=1)
    return by_central_peak(cells)
