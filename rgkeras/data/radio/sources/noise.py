"""The background and noise of a window of a mosaic, and how high a peak must be to be believed.

Pixels are gathered into bins of about a beam, and bins into cells. Both are counted from the
image's corner, and no value depends on anything over `REACH` cells away. So every window that holds
a pixel's surroundings gives it the same values, to the last bit.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from rgkeras.arrays import Array

CELL = 8  # Bins a side.
REACH = 6
ISLAND_SIGMAS = 3
PEAK_SIGMAS = 5
DIFFUSE_SIGMAS = 6  # Smoothed noise is less well known, and less Gaussian.
DYNAMIC_RANGE = 2000  # Beside a peak, the noise is taken to be at least this fraction of it.
SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16  # Its variance is one bin squared.
_WIDE = 5  # Cells a side of the box that gives the background and the usual noise.
_CLIP = 3.5
_LARGEST = 1e15  # Anything larger is some program's mark for a blank, and its square overflows.
_CHANCE = 1.2  # A few cells' noise may exceed the usual by this factor through chance alone.


class Layer(NamedTuple):
    """An image to search.

    Attributes:
        values: Less the background, and zero where blank.
        noise: For each bin; infinite where unknown.
        least: For each bin, the lowest peak to believe.
        per_bin: How many of `values` lie along a bin's side.
    """

    values: Array
    noise: Array
    least: Array
    per_bin: int

    def above(self, levels: Array) -> Array:
        """Which values exceed their bin's level."""
        rows = self.values.reshape(len(levels), self.per_bin, -1)
        return (rows > levels.repeat(self.per_bin, 1)[:, None]).reshape(self.values.shape)


class Layers(NamedTuple):
    """The image; a smoothed copy in bins, without its peaks; and which cells are not blank."""

    sharp: Layer
    diffuse: Layer
    covered: Array


def layers_of(pixels: Array, per_bin: int) -> Layers:
    """The window must start at a cell's corner. It is padded to end at one."""
    side = CELL * per_bin
    pixels = np.pad(
        pixels, [(0, -length % side) for length in pixels.shape], constant_values=np.nan
    )
    known = (np.abs(pixels) < _LARGEST) & ~_zero_fill(pixels, per_bin)
    pixels[~known] = 0
    counts = _binned(known.astype(np.uint8), per_bin)
    filled = counts > 0
    bins = _binned(pixels, per_bin) / np.maximum(counts, 1).astype(np.float32)
    in_cell = _cells(counts, CELL).sum(-1).astype(np.float32)
    covered = in_cell >= side**2 / 8

    medians = _median(_cells(np.where(filled, bins, np.nan), CELL))
    background = _wide_median(np.where(covered, medians, np.nan))
    is_measured, background = np.isfinite(background), np.nan_to_num(background)
    deviations = _cells(pixels, side) - background[..., None]
    deviations *= _cells(known, side)
    noise = _interpolated(np.where(is_measured, _noise(deviations, in_cell, covered), np.inf))

    rows = pixels.reshape(len(bins), per_bin, -1)
    rows -= _interpolated(background).repeat(per_bin, 1)[:, None]
    pixels *= known
    sharp = Layer(pixels, noise, _least(noise, PEAK_SIGMAS, deviations), per_bin)

    smooth = _smoothed((bins - background.repeat(CELL, 0).repeat(CELL, 1)) * filled)
    bright = _binned(sharp.above(sharp.least), per_bin)
    faint = _binned(pixels, per_bin) / per_bin**2 * ~ndimage.maximum_filter(bright, 3)
    below = _cells(smooth * filled, CELL)
    variance = _pooled(_negative_power(below), in_cell / per_bin**2, np.ones(_WIDE))
    # Smoothing divides noise that is correlated over a beam by less than four.
    smooth_noise = np.maximum(_interpolated(np.sqrt(variance)), noise / 4)
    least = _least(smooth_noise, DIFFUSE_SIGMAS, below)
    return Layers(sharp, Layer(_smoothed(faint) * filled, smooth_noise, least, 1), covered)


def _noise(deviations: Array, counts: Array, covered: Array) -> Array:
    """For each cell. Quantiles would be of no use on an image that was rounded."""
    # No source is negative, so that side gives the noise even among sources, and their artefacts.
    power = _negative_power(deviations)
    squares = np.square(deviations)
    clipped = squares > (_CLIP**2 * power / np.maximum(counts, 1))[..., None]
    squares[clipped] = 0
    kept = counts - clipped.sum(-1, np.float32)
    variance = squares.sum(-1) / np.maximum(kept, 1)
    usual = _wide_median(np.where(covered & (kept > 0.75 * counts), variance, np.nan))
    nearby = _pooled(power, counts, np.array([1, 2, 1]))
    noise = np.sqrt(np.fmax(usual, nearby / _CHANCE**2))
    noise = np.maximum(noise, deviations.max(-1) / DYNAMIC_RANGE)
    return np.where(noise > 0, noise, np.inf)


def _least(noise: Array, sigmas: float, deviations: Array) -> Array:
    """Artefacts come in both signs, so a peak must stand well above the deepest trough nearby."""
    trough = -ndimage.minimum_filter(deviations.min(-1), 3).repeat(CELL, 0).repeat(CELL, 1)
    return np.maximum(sigmas * noise, 2 * trough - 3 * noise)


def _zero_fill(pixels: Array, per_bin: int) -> Array:
    """The zeros that fill a border, and not those that rounding scatters over the sky."""
    zeros = pixels == 0
    if not zeros.any():
        return zeros
    empty = ~_binned(np.abs(pixels) > 0, per_bin)
    near = ndimage.maximum_filter(ndimage.minimum_filter(empty, 3), 5)
    return zeros & near.repeat(per_bin, 0).repeat(per_bin, 1)


def _negative_power(cells: Array) -> Array:
    return 2 * np.square(np.minimum(cells, 0)).sum(-1)


def _binned(values: Array, side: int) -> Array:
    """Sums over squares; for booleans, whether any is true."""
    rows = sum((values[at::side] for at in range(1, side)), values[::side])
    return sum((rows[:, at::side] for at in range(1, side)), rows[:, ::side])


def _cells(values: Array, side: int) -> Array:
    """(rows of cells, columns of cells, the values of one)."""
    rows, columns = (length // side for length in values.shape)
    cells = values.reshape(rows, side, columns, side).swapaxes(1, 2)
    return np.ascontiguousarray(cells).reshape(rows, columns, -1)


def _median(values: Array) -> Array:
    """`nanmedian` of the last axis, many times as fast and with no warning."""
    last = np.isfinite(values).sum(-1, keepdims=True) - 1
    middle = np.concatenate([last // 2, (last + 1) // 2], axis=-1)
    return np.take_along_axis(np.sort(values), middle, -1).mean(-1)


def _wide_median(cells: Array) -> Array:
    boxes = sliding_window_view(np.pad(cells, _WIDE // 2, constant_values=np.nan), (_WIDE, _WIDE))
    return _median(boxes.reshape(*cells.shape, -1))


def _smoothed(values: Array, weights: Array = SMOOTHING) -> Array:
    for axis in (0, 1):
        values = ndimage.correlate1d(values, weights, axis, mode="constant")
    return values


def _pooled(totals: Array, counts: Array, weights: Array) -> Array:
    return _smoothed(totals, weights) / np.maximum(_smoothed(counts, weights), 1)


def _interpolated(cells: Array) -> Array:
    """From cells to bins, linearly."""
    share = ((np.arange(CELL, dtype=np.float32) + 0.5) / CELL)[:, None]
    for _ in range(2):
        padded = np.concatenate([cells[:1], cells, cells[-1:]])[:, None]
        between = (padded[:-1] * (1 - share) + padded[1:] * share).reshape(-1, cells.shape[1])
        cells = between[CELL // 2 : -CELL // 2].T
    return cells
