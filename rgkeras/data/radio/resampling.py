"""Windows of a radio image, and putting one on another grid. NaN stands for no data."""

import math
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from rgkeras.arrays import square

type Floats = NDArray[np.float32]

SAME = 0.02  # Scales and beams that differ by less than this fraction count as equal.
FWHM = math.sqrt(8 * math.log(2))
_ZERO_BLOCK = 8


class Plane(Protocol):
    """A 2-D array, or a file that is sliced like one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, window: tuple[slice, slice], /) -> NDArray[Any]: ...


def window_about(
    plane: Plane, centre: tuple[float, float], half: int
) -> tuple[Floats, tuple[float, float]]:
    """What the image holds of the square about the centre, and the centre's place in that."""
    top, left = (_first_pixel(middle, 2 * half) for middle in centre)
    rows, columns = (slice(max(start, 0), max(start + 2 * half, 0)) for start in (top, left))
    window = np.asarray(plane[rows, columns], np.float32)
    return window, (centre[0] - rows.start, centre[1] - columns.start)


def _first_pixel(middle: float, side: int) -> int:
    """Where astropy's `Cutout2D` starts."""
    return math.ceil(middle - side / 2)


def _crop(window: Floats, centre: tuple[float, float], side: int) -> Floats:
    top, left = (_first_pixel(middle, side) for middle in centre)
    return square(window, top, left, side, np.nan)


def resample(
    window: Floats, centre: tuple[float, float], steps: NDArray[np.float64], side: int
) -> Floats:
    """Cubic interpolation onto the model's grid. NaN spreads to the pixels that it touches."""
    if is_same_scale(steps):
        return _crop(window, centre, side)
    span = math.ceil((side + 4) * np.abs(steps).sum(axis=1).max()) + 6
    padded = _crop(window, centre, span)
    middle = np.array([each - _first_pixel(each, span) for each in centre])
    if abs(steps[0, 1]) < SAME * steps[0, 0]:
        half = np.diag(steps) * side / 2
        (top, left), (bottom, right) = middle + 0.5 - half, middle + 0.5 + half
        box = left, top, right, bottom
        return np.asarray(
            Image.fromarray(padded).resize((side, side), Image.Resampling.BICUBIC, box)
        )
    # Far from a projection's centre the grid is sheared, which Pillow's fast filter cannot follow.
    from scipy.ndimage import affine_transform

    known = np.isfinite(padded)
    grid = steps, middle - steps @ np.full(2, (side - 1) / 2), (side, side)
    field = affine_transform(np.where(known, padded, 0), *grid, order=3)
    return np.where(affine_transform(known, *grid, order=0), field, np.float32(np.nan))


def smooth(window: Floats, sigmas: NDArray[np.float64]) -> Floats:
    from scipy.ndimage import gaussian_filter

    known = np.isfinite(window)
    return np.where(known, gaussian_filter(np.where(known, window, 0), sigmas), np.float32(np.nan))


def is_same_scale(steps: NDArray[np.float64]) -> bool:
    return bool(np.abs(steps - np.eye(2)).max() < SAME)


def without_fill(window: Floats) -> Floats:
    """Zeros that fill a mosaic's border become NaN. Those that come of rounding stay."""
    is_zero, block = window == 0, _ZERO_BLOCK
    if is_zero.mean() < 0.1 or not (window < 0).any():
        return window
    rows, columns = (-(-side // block) for side in window.shape)
    padded = square(is_zero, 0, 0, block * max(rows, columns), True)
    solid = padded.reshape(-1, block, len(padded) // block, block).all(axis=(1, 3))
    solid[rows - 1 :], solid[:, columns - 1 :] = False, False  # Slivers can be zero by chance.
    if not solid.any():
        return window
    near = sliding_window_view(np.pad(solid, 2), (5, 5)).any(axis=(2, 3))
    near = near.repeat(block, axis=0).repeat(block, axis=1)[: len(window), : window.shape[1]]
    return np.where(is_zero & near, np.float32(np.nan), window)
