"""Gaussians in an image's pixels, as a catalogue would give them: on the sky, less the beam."""

import math
import re

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.fits_image import FitsImage, Header
from rgkeras.data.radio.pixels import Beam
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.sky import ARCSECOND, ra_and_dec, unit_vectors

_FWHM = math.sqrt(8 * math.log(2))
_UNIT = re.compile(r"([mu]?)jy\W*(beam|bm|pix)", re.IGNORECASE)


def on_sky(gaussians: Array, image: FitsImage, beam: Beam) -> Components:
    """From an array of `GAUSSIAN`."""
    centres = gaussians["top"] + gaussians["offset"]
    points = centres + np.array([(0, 0), (1, 0), (0, 1)])[:, None]
    native, icrs = _directions(image, points)
    steps = _tangent(native[0], native[1:])
    # BPA counts from the north of the image's own frame, so the beam is taken out in that frame.
    seen = steps @ gaussians["covariance"] @ steps.swapaxes(1, 2) * _FWHM**2
    squares, ways = np.linalg.eigh(np.nan_to_num(seen - _spread(beam, image.header)))
    minor, major = np.sqrt(squares.clip(min=0)).T
    angle = np.arctan2(ways[:, 1, 1], ways[:, 0, 1])
    # Both frames see the same step down the image; they differ by a turn about the line of sight.
    down = _tangent(icrs[0], icrs[1:])[..., 0]
    angle += np.arctan2(down[:, 1], down[:, 0]) - np.arctan2(steps[:, 1, 0], steps[:, 0, 0])

    pixel_area = np.abs(np.linalg.det(np.nan_to_num(steps)))
    beams_a_pixel = pixel_area / (2 * np.pi * beam.major * beam.minor / _FWHM**2)
    unit = _UNIT.match(image.header.text("BUNIT"))
    scale = 1 / np.maximum(beams_a_pixel, 1e-9) if unit and unit[2].lower() == "pix" else 1
    ra, dec = ra_and_dec(icrs[0])
    return Components(
        ra=ra,
        dec=dec,
        flux=scale * np.maximum(gaussians["total"] * beams_a_pixel, gaussians["peak"]),
        peak=scale * gaussians["peak"],
        noise=scale * gaussians["noise"],
        major=major,
        minor=minor,
        angle=np.degrees(angle) % 180,
        beam=np.full(len(ra), math.sqrt(beam.major * beam.minor)),
        sidelobe=np.full(len(ra), np.nan),
        island=np.unique(gaussians["island"], return_inverse=True)[1],
        flux_unit=f"{unit[1].lower()}Jy" if unit else "",
    )


def _directions(image: FitsImage, points: Array) -> tuple[Array, Array]:
    """Unit vectors of these (row, column), in the image's own frame and in ICRS."""
    if not points.size:
        return np.zeros((3, 0, 3)), np.zeros((3, 0, 3))
    world = image.wcs.all_pix2world(points[..., 1], points[..., 0], 0)
    native = world[image.wcs.wcs.lng], world[image.wcs.wcs.lat]
    return unit_vectors(*native), unit_vectors(*image.frame.to_icrs(*native))


def _spread(beam: Beam, header: Header) -> Array:
    """The beam's squared widths as a matrix of north and east. With no angle, it is made round."""
    turn = math.radians(header.number("BPA", header.number("CLEANBPA", math.nan)))
    if not math.isfinite(turn):
        return beam.major * beam.minor * np.eye(2)
    axes = np.array([(math.cos(turn), math.sin(turn)), (-math.sin(turn), math.cos(turn))])
    return axes.T @ np.diag(np.square(beam)) @ axes


def _tangent(centres: Array, others: Array) -> Array:
    """(centres, north and east, others): offsets in arcseconds."""
    x, y, z = centres.T
    across = np.maximum(np.hypot(x, y), 1e-12)
    north = np.stack([-z * x / across, -z * y / across, across], axis=1)
    east = np.stack([-y / across, x / across, 0 * z], axis=1)
    return np.stack([north, east], axis=1) @ np.moveaxis(others - centres, 0, -1) / ARCSECOND
