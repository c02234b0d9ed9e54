"""Components with their unknowns filled in, and groups of them in the same form."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import JANSKYS, Components

ARCSECONDS = 180 * 3600 / np.pi  # In a radian.
FWHM_SQUARED = 8 * np.log(2)  # Of a Gaussian of unit variance.
FAINTEST = 6.0  # A catalogue's faintest peaks, in σ.
# For a table that gives no hint of its own: arcseconds, and flux over peak.
USUAL_BEAM, USUAL_RATIO = 6.0, 1.7


@dataclass(frozen=True)
class Patches:
    """Gaussians, each of which stands for `count` components. No value is NaN.

    Attributes:
        place: Vectors from the centre of a sphere on which an arcsecond has length 1.
        shape: Second moments (east², north², east × north), as deconvolved full widths squared.
        has_shape: False where the shape was only guessed from the flux and the peak.
        jansky: The flux in Jy, or infinite if its unit is unknown.
    """

    place: Array
    shape: Array
    has_shape: Array
    flux: Array
    peak: Array
    noise: Array
    beam: Array
    count: Array
    jansky: Array

    def __len__(self) -> int:
        return len(self.flux)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def merged(self, group: Array) -> Self:
        """One patch for each group. They are numbered from zero with no gaps."""
        flux = np.bincount(group, self.flux)
        # By the root of the flux, so that one hot spot does not hide the rest.
        weight = np.sqrt(self.flux, dtype=float)
        weight /= np.bincount(group, weight)[group]

        def mean(values: Array) -> Array:
            return np.bincount(group, weight * values)

        place = np.column_stack([mean(axis) for axis in self.place.T])
        east, north = offsets(place[group], self.place)
        spread = (east * east, north * north, east * north)
        shape = [
            mean(own + FWHM_SQUARED * more) for own, more in zip(self.shape.T, spread, strict=True)
        ]
        peak = np.zeros(len(flux), self.peak.dtype)
        np.maximum.at(peak, group, self.peak)
        return type(self)(
            place=place,
            shape=np.column_stack(shape),
            has_shape=mean(self.has_shape) > 0.5,
            flux=flux,
            peak=peak,
            noise=mean(self.noise),
            beam=mean(self.beam),
            count=np.bincount(group, self.count),
            jansky=np.bincount(group, self.jansky),
        )


def offsets(start: Array, end: Array) -> tuple[Array, Array]:
    """Arcseconds east and north, between nearby places."""
    (x, y, z), (dx, dy, dz) = start.T, (end - start).T
    ra = np.arctan2(y, x)
    cos, sin = np.cos(ra), np.sin(ra)
    return dy * cos - dx * sin, (dz * np.hypot(x, y) - z * (dx * cos + dy * sin)) / ARCSECONDS


def patches_of(components: Components) -> Patches:
    """Every position must be known."""
    ra, dec = np.radians(components.ra, dtype=float), np.radians(components.dec, dtype=float)
    place = np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    flux, peak = _positive(components.flux), _positive(components.peak)
    ratio = flux / peak
    flux = _filled(np.where(np.isnan(flux), peak, flux), 1.0)
    major = np.where(np.isfinite(components.major), np.maximum(components.major, 0), np.nan)
    minor = np.where(np.isfinite(components.minor), np.maximum(components.minor, 0), np.nan)
    beam = _positive(components.beam)
    beam = _filled(beam, _implied_beam(ratio, major, minor) if np.isnan(beam).all() else 0)

    has_shape = np.isfinite(major + minor) & np.isfinite(components.angle)
    has_shape |= major == 0
    round_width = beam * np.sqrt(np.maximum(np.nan_to_num(ratio, nan=USUAL_RATIO) - 1, 0))
    minor = np.where(np.isnan(minor), major / 2, minor)
    major, minor = (np.where(np.isnan(major), round_width, axis) ** 2 for axis in (major, minor))
    peak = np.where(
        np.isnan(peak), flux * beam**2 / np.sqrt((major + beam**2) * (minor + beam**2)), peak
    )
    twice = 2 * np.radians(np.where(np.isfinite(components.angle), components.angle, 0))
    mean, half = (major + minor) / 2, has_shape * (major - minor) / 2
    shape = [mean - half * np.cos(twice), mean + half * np.cos(twice), half * np.sin(twice)]
    return Patches(
        place=place * ARCSECONDS,
        shape=np.column_stack(shape).astype(np.float32),
        has_shape=has_shape,
        flux=flux,
        peak=peak,
        noise=_filled(_positive(components.noise), np.quantile(peak, 0.03) / FAINTEST),
        beam=beam,
        count=np.ones(len(flux), np.float32),
        jansky=flux.astype(np.float32) * JANSKYS.get(components.flux_unit, np.inf),
    )


def _positive(values: Array) -> Array:
    return np.where(np.isfinite(values) & (values > 0), values, np.nan).astype(float)


def _filled(values: Array, otherwise: float) -> Array:
    """With the median for each NaN, or `otherwise` if there is nothing else."""
    unknown = np.isnan(values)
    if not unknown.any():
        return values
    return np.where(unknown, otherwise if unknown.all() else np.median(values[~unknown]), values)


def _implied_beam(ratio: Array, major: Array, minor: Array) -> float:
    """The beam b that solves (flux / peak)² = (1 + major² / b²) (1 + minor² / b²)."""
    resolved = (ratio > 1.2) & (major > 0) & (minor >= 0)
    if not resolved.any():
        return USUAL_BEAM
    excess, major, minor = ratio[resolved] ** 2 - 1, major[resolved] ** 2, minor[resolved] ** 2
    root = np.sqrt((major + minor) ** 2 + 4 * excess * major * minor)
    return float(np.median(np.sqrt((major + minor + root) / (2 * excess))))
