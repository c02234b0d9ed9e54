"""Telling a point source from a resolved one, by its prepared pixels and the beam alone."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

# Lengths are in beams (full width at half maximum).
POSITION_ERROR = 2.0
CORE = 2.0  # A beam has fallen to 2⁻¹⁶ of its peak here.
WIDEST = 1.35  # A survey's beam can be a quarter longer one way, and resampling adds to that.
NEAR = 8.0  # At FIRST's 90 sources a square degree, 4% have an unrelated one this close.
FAINTEST_LOBE = 0.05  # Of the core's flux.
_WING = 0.1  # Of the peak: the width is measured above this level.


def is_point_source(image: NDArray[np.uint8], beam_pixels: float) -> bool:
    """Whether the image shows, at its centre, one bare beam that is `beam_pixels` wide.

    It does if the central peak is no wider than the beam, and has no lobes. Other emission is a
    lobe if it is near, or on both sides; a distant source on one side is an unrelated neighbour.
    """
    middle = (len(image) - 1) // 2
    central, top, left = _around(image, middle, middle, math.ceil(POSITION_ERROR * beam_pixels))
    centred = np.count_nonzero(central) > beam_pixels
    if not centred:
        central, top, left = image, 0, 0
    row, column = np.add(divmod(int(central.argmax()), central.shape[1]), (top, left))
    radius = math.ceil(CORE * beam_pixels)
    core, top, left = _around(image, row, column, radius)
    if not (peak := int(image[row, column])) or _width(core, peak) > WIDEST * beam_pixels:
        return False

    # Real emission is at least a beam wide. Noise that passes the threshold leaves specks.
    lit = image > 0
    lit[top : row + radius + 1, left : column + radius + 1] = False
    lit = lit[:-2] & lit[1:-1] & lit[2:]
    lit = lit[:, :-2] & lit[:, 1:-1] & lit[:, 2:]
    rows, columns = np.add(np.divmod(np.flatnonzero(lit), lit.shape[1]), 1)
    flux = image[rows, columns] / (FAINTEST_LOBE * core.sum())
    if len(flux) < beam_pixels or flux.sum() < 1:
        return True
    if not centred:
        return False
    rows, columns = rows - row, columns - column
    if flux[np.hypot(rows, columns) < NEAR * beam_pixels].sum() >= 1:
        return False
    sectors = np.bincount(
        np.floor(np.arctan2(rows, columns) * 6 / np.pi).astype(int) % 12, flux, 12
    )
    sides = sectors + np.roll(sectors, 1)
    return bool(np.minimum(sides[:6], sides[6:]).max() < 0.5)


def _around(
    image: NDArray[np.uint8], row: int, column: int, radius: int
) -> tuple[NDArray[np.uint8], int, int]:
    top, left = max(row - radius, 0), max(column - radius, 0)
    return image[top : row + radius + 1, left : column + radius + 1], top, left


def _width(core: NDArray[np.uint8], peak: int) -> float:
    """Full width at half maximum along the major axis, less what noise could have added."""
    # Specks of noise barely pass the threshold, so measuring from there gives them no weight.
    wing = min(max(_WING, int(core[core > 0].min()) / peak), 0.6)
    weights = np.maximum(core.ravel() - wing * peak, 0)
    total, y, x, yy, xx, xy = (_powers(*core.shape) @ weights).tolist()
    y, x = y / total, x / total
    yy, xx, xy = yy / total - y * y, xx / total - x * x, xy / total - x * y
    variance = (yy + xx) / 2 + math.hypot((yy - xx) / 2, xy)
    # The share of a Gaussian's variance that is left once its wings are taken off.
    depth = -math.log(wing)
    share = 1 - wing * depth**2 / 2 / (1 - wing * (1 + depth))
    return math.sqrt(8 * math.log(2) * max(variance, 0) / share) / (1 + (wing - _WING) / 2)


@cache
def _powers(height: int, width: int) -> NDArray[np.float64]:
    y, x = np.indices((height, width), float).reshape(2, -1)
    return np.stack([np.ones_like(y), y, x, y * y, x * x, x * y])
