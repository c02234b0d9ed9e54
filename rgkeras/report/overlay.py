"""A source's cut on the sky: north up and east left, with its components and a scale bar."""

from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.data.radio.pixels import Cut
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.sky import ARCSECOND, unit_vectors
from rgkeras.report.ds9 import apparent_axes

_BARS = np.array([1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600])  # Arcseconds.
_MOST_ZOOM = 3


class Overlay(NamedTuple):
    """In a frame from −50 to 50, with x to the west, y to the south, and the centre used at zero.

    Attributes:
        matrix: SVG's a, b, c and d, for the picture when it fills the frame with its rows reversed.
        ellipses: Each one's x, y, two radii, and clockwise turn from x in degrees.
        zoom: What makes the components fill about half of the frame.
        bar: The scale bar's length.
    """

    matrix: list[float]
    ellipses: list[list[float]]
    zoom: float
    bar: float
    bar_text: str


def overlay(cut: Cut, image: FitsImage, parts: Components) -> Overlay:
    # The centre, then a step along each of the picture's axes, whose y runs against FITS's rows.
    rows, columns = (cut.centre + np.array([[0, 0], [0, 1], [-1, 0]]) @ cut.steps.T).T
    ra, dec = image.to_icrs(rows, columns)

    def offsets(of_ra: Array, of_dec: Array) -> Array:
        axes = unit_vectors(np.array([ra[0] - 90, ra[0]]), np.array([0, dec[0] - 90]))
        return unit_vectors(of_ra, of_dec) @ axes.T / ARCSECOND

    sides = offsets(ra[1:], dec[1:]) * len(cut.pixels)
    field = np.abs(sides).sum(axis=0).max()  # Wide enough for a turned picture's corners.
    major, minor, angle = apparent_axes(parts)
    lengths = np.column_stack([offsets(parts.ra, parts.dec), major / 2, minor / 2]) * 100 / field
    ellipses = np.column_stack([lengths, 90 - angle])
    ellipses = ellipses[np.isfinite(ellipses).all(axis=1)]
    reach = (np.hypot(*ellipses[:, :2].T) + ellipses[:, 2]).max(initial=0)
    zoom = np.clip(25 / reach, 1, _MOST_ZOOM) if reach else 1
    bar = _BARS[max(_BARS.searchsorted(field / zoom / 3.5) - 1, 0)]
    return Overlay(
        (sides / field).ravel().round(4).tolist(),
        ellipses.round(2).tolist(),
        round(float(zoom), 2),
        round(float(100 * bar / field), 2),
        f"{bar}″" if bar < 60 else f"{bar // 60}′",
    )
