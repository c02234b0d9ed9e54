"""What each source is as a whole, from the components that were joined into it."""

from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.data.sky import ARCSECOND, ra_and_dec, unit_vectors
from rgkeras.tables.columns import with_unit

_DIRECTIONS = np.radians(np.arange(0, 180, 5))  # The widest of these is within 0.1% of the truth.


class Summary(NamedTuple):
    """For each source, in the order of `Joined`'s numbers. NaN where unknown.

    Attributes:
        brightest: The place among the components of the one with most flux.
        ra, dec: The centroid of the square root of flux, so that one bright lobe does not own it.
        size: The greatest width across its components' half-maximum ellipses, in arcseconds, as
            they appear in the image. So a point source is one beam wide.
        snr: Its highest peak, over the noise there.
        count: Of its components.
    """

    brightest: Array
    ra: Array
    dec: Array
    size: Array
    flux: Array
    snr: Array
    count: Array  # type: ignore[assignment]
    certainty: Array
    is_real: Array


def summarise(components: Components, joined: Joined) -> Summary:
    source, flux = joined.source, components.flux
    brightness = np.nan_to_num(np.where(np.isnan(flux), components.peak, flux))
    order = np.lexsort((-brightness, source))
    count = np.bincount(source)
    starts = np.cumsum(count) - count
    brightest = order[starts]

    ra, dec = (each[brightest].astype(float) for each in (components.ra, components.dec))
    size = np.hypot(components.major, np.nan_to_num(components.beam))[brightest].astype(float)
    if (several := count > 1).any():
        rows = order[several[source[order]]]
        ra[several], dec[several], size[several] = _centres_and_sizes(
            components[rows], brightness[rows], count[several]
        )
    total = np.bincount(source, np.nan_to_num(flux)).astype(float)
    total[np.isnan(np.fmax.reduceat(flux[order], starts))] = np.nan
    ratios = components.peak / np.where(components.noise > 0, components.noise, np.nan)
    return Summary(
        brightest,
        with_unit(ra, "deg"),
        with_unit(dec, "deg"),
        with_unit(size, "arcsec"),
        with_unit(total, components.flux_unit),
        np.fmax.reduceat(ratios[order], starts),
        count,
        joined.certainty[brightest],
        joined.is_real[brightest],
    )


def _centres_and_sizes(parts: Components, brightness: Array, count: Array) -> tuple[Array, ...]:
    """Each source's `count` components are together, with the brightest first."""
    starts = np.cumsum(count) - count
    points = unit_vectors(parts.ra, parts.dec)
    has_flux = np.repeat(brightness[starts] > 0, count)
    weights = np.where(has_flux, np.sqrt(np.maximum(brightness, 0)), 1)
    ra, dec = ra_and_dec(np.add.reduceat(np.nan_to_num(points) * weights[:, None], starts))
    east, north = (
        np.einsum("ij,ij->i", points, np.repeat(axis, count, axis=0)) / ARCSECOND
        for axis in (unit_vectors(ra + 90, 0 * dec), unit_vectors(ra, dec + 90))
    )
    major, beam = np.nan_to_num(parts.major), np.nan_to_num(parts.beam)
    minor = np.where(np.isnan(parts.minor + parts.angle), major, parts.minor)
    angle = np.radians(np.nan_to_num(parts.angle))
    size = np.zeros(len(count))
    for direction in _DIRECTIONS:
        along = east * np.sin(direction) + north * np.cos(direction)
        aligned = np.cos(angle - direction) ** 2
        reach = np.sqrt(aligned * major**2 + (1 - aligned) * minor**2 + beam**2) / 2
        ends = np.fmax.reduceat(along + reach, starts), np.fmin.reduceat(along - reach, starts)
        size = np.fmax(size, ends[0] - ends[1])
    return ra, dec, size
