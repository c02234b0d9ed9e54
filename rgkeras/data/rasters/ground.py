"""Pixels as a map's model takes them, less cloud and whatever else its own scenes never showed.

Values are (bands, rows, columns) here, as they are read.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels, Status
from rgkeras.data.preparation import Preparation, UsualGround

Mask = NDArray[np.bool_]

# What the codes in `Ground.status` stand for.
STATUSES = np.array([Status.OK, Status.UNFAMILIAR, Status.BLANK], "U16")
OK, UNFAMILIAR, BLANK = range(3)

_MOST_DIRECTIONS = 16
_UNUSUAL, _FARTHEST, _BEYOND = 0.992, 0.9998, 1.5
_NEAR, _SOME = 27, 6  # So many far pixels in a square of that side make it cloudy.
_FRINGE_METRES, _WIDEST_FRINGE = 120, 4
REACH = _NEAR // 2 + 1 + _WIDEST_FRINGE  # Nothing farther off changes a pixel's status.
_BELOW_BLACK = 0.05  # A square root would make much of the noise in the darkest water.


class Ground(NamedTuple):
    """(rows, columns, bands) of pixels, which are zero unless their `status` is `OK`."""

    pixels: Pixels
    status: NDArray[np.uint8]

    def within(self, margin: int) -> Ground:
        return Ground(*(each[margin:-margin, margin:-margin] for each in self))

    def grown(self, margin: int) -> Ground:
        pixels = np.pad(self.pixels, ((margin, margin), (margin, margin), (0, 0)))
        return Ground(pixels, np.pad(self.status, margin, constant_values=BLANK))

    def around(self, x: int, y: int, margin: int) -> tuple[Pixels, Status]:
        """One pixel as an image."""
        square = self.pixels[y - margin : y + margin + 1, x - margin : x + margin + 1]
        return square * (self.status[y, x] != BLANK), Status(STATUSES[self.status[y, x]])


def usual_ground(pixels: Array, labelled: Array) -> UsualGround:
    """From (pixels, bands) samples of the scenes, and of what was labelled on them."""
    mean, spread = pixels.mean(axis=0, dtype=float), pixels.std(axis=0, dtype=float)
    spread[spread == 0] = 1
    variances, directions = np.linalg.eigh(
        np.atleast_2d(np.cov((pixels - mean) / spread, rowvar=False))
    )
    whitening = (directions / np.sqrt(variances + 1e-4) / spread[:, None]).T[-_MOST_DIRECTIONS:]
    distances, given = (
        np.linalg.norm((each - mean) @ whitening.T, axis=1) for each in (pixels, labelled)
    )
    unusual, farthest = np.quantile(distances, [_UNUSUAL, _FARTHEST]).tolist()
    far = _BEYOND * float(max(farthest, given.max(initial=1)))
    return UsualGround(tuple(mean.tolist()), tuple(map(tuple, whitening.tolist())), unusual, far)


def as_ground(values: Sequence[Array], missing: Mask | None, preparation: Preparation) -> Ground:
    """`values` has the model's bands. `missing` is where any of them is."""
    statistics = preparation.statistics
    assert statistics and preparation.ground
    missing = np.zeros(values[0].shape, bool) if missing is None else missing
    status = _unfamiliar(values, missing, preparation).view(np.uint8)
    status[missing] = BLANK
    is_ok, pixels = status == OK, np.empty((*status.shape, len(values)), np.uint8)
    for channel, (name, band) in enumerate(zip(preparation.bands, values, strict=True)):
        at = statistics.names.index(name)
        span = statistics.white[at] - statistics.black[at]
        levels = np.subtract(band, statistics.black[at] - _BELOW_BLACK * span, dtype=np.float32)
        levels *= 255**2 / (span * (1 + _BELOW_BLACK))
        np.sqrt(levels.clip(1, 255**2, out=levels), out=levels)
        pixels[..., channel] = np.rint(levels, out=levels).astype(np.uint8) * is_ok
    return Ground(pixels, status)


def _unfamiliar(values: Sequence[Array], missing: Mask, preparation: Preparation) -> Mask:
    """Pixels far from all that training saw; and beside many such, the unusual and their fringe.

    So a clear scene loses nothing for a little haze, and a cloud is taken with its thin edge.
    """
    usual = preparation.ground
    assert usual
    whitening, mean = np.array(usual.whitening, np.float32), np.array(usual.mean, np.float32)
    squares = np.empty(missing.shape, np.float32)
    for top in range(0, len(squares), 16):  # A few rows stay in the processor's cache.
        rows = np.array(
            [band[top : top + 16] - middle for band, middle in zip(values, mean, strict=True)]
        )
        white = whitening @ rows.reshape(len(rows), -1)
        squares[top : top + 16] = np.einsum("ij,ij->j", white, white).reshape(rows.shape[1:])
    squares[missing] = 0
    if (is_far := squares > usual.far**2).sum() < _SOME:
        return is_far
    from scipy import ndimage

    is_cloudy = (
        ndimage.uniform_filter(is_far, _NEAR, np.float32, "constant") * _NEAR**2 > _SOME - 0.5
    )
    is_cloud = is_far | (is_cloudy & (squares > usual.unusual**2))
    fringe = min(round(_FRINGE_METRES / (preparation.resolution or np.inf)), _WIDEST_FRINGE)
    cores = ndimage.minimum_filter(is_cloud & is_cloudy, 3, mode="constant")
    return is_cloud | ndimage.maximum_filter(cores, 3 + 2 * fringe, mode="constant")
