"""The fluxes and shapes in a source finder's table, on the scales that `Components` has."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.atlas import find_mosaics
from rgkeras.data.radio.catalogues import conventions
from rgkeras.data.radio.catalogues.angles import angles
from rgkeras.data.radio.cutouts import given_beam
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.data.radio.sources.components import Components
from rgkeras.errors import InputError
from rgkeras.tables.columns import ROLES, Table, column_for, find_column, numbers, texts, unit_of

type Ellipse = tuple[Array, Array, Array]  # Arcseconds, arcseconds, and degrees east of north.

_JANSKYS = {"": 1, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "micro": 1e-6}
_JANSKY = re.compile(rf"({'|'.join(_JANSKYS)})(?:jy|jansky)", re.IGNORECASE)
_FLUX_ENDINGS = [f"{p}jy{b}" for p in ("", "m", "u") for b in ("", "beam", "perbeam")]
_SIZE_ENDINGS = ("arcsec", "arcmin", "deg")
_WIDEST_IN_DEGREES = 0.2  # A typical Gaussian is narrower in degrees, and wider in arcseconds.
_HEADERS_TRIED = 25
_UNKNOWN = 1e20  # Tables fill blanks with 1e30, or the largest number that they can hold.


class Gaussians:
    """The columns that describe each row as an elliptical Gaussian, as far as there are any."""

    def __init__(self, table: Table, source: object, options: DataOptions) -> None:
        self.table, self.source, self.options = table, source, options
        self.count = len(next(iter(table.values())))
        self.flux, self.peak, self.noise = map(self._flux_column, ("flux", "peak", "noise"))
        self._shape, self._fitted, self._deconvolved, self._beam = (
            [self._find(names, _SIZE_ENDINGS) for names in ellipse]
            for ellipse in (
                conventions.SHAPE,
                conventions.FITTED,
                conventions.DECONVOLVED,
                conventions.BEAM,
            )
        )
        if self._shape[0] in ("a", "A") and not (self._shape[1] and self._shape[2]):
            self._shape[0] = None  # By itself, such a name could mean anything.
        self.major = self._fitted[0] or self._shape[0] or self._deconvolved[0]
        self.convention = self._checked(conventions.convention_of(table))
        if self.convention.is_deconvolved and not self._deconvolved[0]:
            self._deconvolved = self._shape
        elif not self._fitted[0]:
            self._fitted = self._shape

    def _find(self, names: Sequence[str], endings: Sequence[str]) -> str | None:
        """The best column of numbers with one of these names, which may end in its unit."""
        numeric = [name for name, values in self.table.items() if values.ndim == 1]
        found = find_column(numeric, [name + end for name in names for end in ("", *endings)])
        # A column of words that happens to have such a name is no reason to refuse the table.
        if found and self.table[found].dtype.kind in "UT" and found.lower() not in ROLES["size"]:
            has_digits = any(map(str.isdigit, "".join(self.table[found][:100].tolist())))
            return found if has_digits else None
        return found

    def _flux_column(self, role: str) -> str | None:
        if role in (chosen := self.options.get("columns") or {}):
            return column_for(role, self.table, chosen, self.source)
        return self._find(ROLES[role], _FLUX_ENDINGS)

    def _checked(self, convention: conventions.Convention) -> conventions.Convention:
        """The convention, corrected by the sizes themselves: people convert and merge tables."""
        major, minor = (self._numbers(name) for name in (self.major, self._shape[1]))
        if convention is conventions.PYBDSF and _median(major) > _WIDEST_IN_DEGREES:
            convention = conventions.PLAIN
        if convention is conventions.PLAIN and (minor == 0).any():
            return convention._replace(is_deconvolved=True)  # No fit has a width of zero.
        if convention.name == "LoTSS" and _median(major) < _WIDEST_IN_DEGREES / 10:
            return conventions.PYBDSF
        return convention

    def _numbers(self, name: str | None) -> Array:
        if name is None:
            return np.broadcast_to(np.nan, self.count)
        values = numbers(self.table[name], f"Column {name} of {self.source}")
        return np.where(np.abs(values) > _UNKNOWN, np.nan, values)

    def is_axis(self, name: str) -> bool:
        return name in (*self._shape, *self._fitted, *self._deconvolved)

    def arcseconds(self, name: str | None) -> Array:
        """A column of sizes, with NaN for any that cannot be one."""
        if name is None:
            return self._numbers(None)
        unit = self.convention.size_unit if self.is_axis(name) or name in self._beam else "arcsec"
        sizes = angles(self.table[name], name, self.source, "arcsec", unit)
        # VizieR's mark of an upper limit, which for NVSS's faint point sources can be two beams.
        if (limits := self.table.get(f"l_{name}")) is not None:
            sizes = np.where(texts(limits) == "<", 0, sizes)
        # FIRST's early releases give a negative size to what is narrower than the beam.
        is_signed = self.convention.name == "FIRST" and self.is_axis(name)
        return np.where((sizes > _UNKNOWN) | (sizes < 0), 0 if is_signed else np.nan, sizes)

    def _ellipse(self, names: Sequence[str | None]) -> Ellipse:
        angle = angles(self.table[names[2]], names[2], self.source, "deg") if names[2] else None
        angle = self._numbers(None) if angle is None else angle
        return self.arcseconds(names[0]), self.arcseconds(names[1]), angle

    @cached_property
    def fitted(self) -> Ellipse:
        return self._ellipse(self._fitted)

    @cached_property
    def deconvolved(self) -> Ellipse:
        return self._ellipse(self._deconvolved)

    @cached_property
    def beam(self) -> Ellipse:
        """Each row's, from the first of these that knows it."""
        major, minor, angle = self._ellipse(self._beam)
        if not (is_given := major > 0).all():
            ways = (
                lambda: _median(major),
                self._beam_by_sizes,
                lambda: self.convention.beam,
                lambda: given_beam(self.options) or np.nan,
                self._beam_of_mosaics,
                self._beam_by_fluxes,
            )
            usual = next((width for way in ways if (width := way()) > 0), np.nan)
            major = np.where(is_given, major, usual)
        return major, np.where(is_given & (minor > 0), minor, major), angle

    def _beam_by_sizes(self) -> float:
        """Convolving adds the sums of the squared axes, whatever the angles."""
        (major, minor, _), (true_major, true_minor, _) = self.fitted, self.deconvolved
        squares = (major**2 + minor**2 - true_major**2 - true_minor**2) / 2
        return _median(squares[true_minor > 0]) ** 0.5

    def _beam_of_mosaics(self) -> float:
        paths = find_mosaics(images, quietly=True) if (images := self.options.get("image")) else []
        areas = []
        for path in paths[:: 1 + len(paths) // _HEADERS_TRIED]:
            with suppress(InputError):  # The atlas reports it.
                if beam := FitsImage(path, str(path)).beam:
                    areas.append(beam.major * beam.minor)
        return _median(np.array(areas)) ** 0.5

    def _beam_by_fluxes(self) -> float:
        """A Gaussian's flux is its peak times its area in beams."""
        flux, peak, _ = self._fluxes()
        beams = _positive(flux) / _positive(peak)
        if self._fitted[0]:
            return _median(self.fitted[0] * self.fitted[1] / beams) ** 0.5
        # With deconvolved axes a and b, beams² = (1 + a²/beam²)(1 + b²/beam²).
        a, b, excess = self.deconvolved[0] ** 2, self.deconvolved[1] ** 2, _positive(beams**2 - 1)
        return _median((a + b + np.sqrt((a + b) ** 2 + 4 * a * b * excess)) / (2 * excess)) ** 0.5

    def _unit(self, name: str | None) -> str:
        """Jy with its prefix, as the column or else the convention has it."""
        stated = name and _JANSKY.search(f"{unit_of(self.table[name], name)} {name}")
        if not stated:
            return self.convention.flux_unit
        return {1: "Jy", 1e-3: "mJy", 1e-6: "uJy"}[_JANSKYS[stated[1].lower()]]

    @property
    def flux_unit(self) -> str:
        return self._unit(self.flux or self.peak) or self._unit(self.peak)

    def _fluxes(self) -> list[Array]:
        """Flux, peak and noise in `flux_unit`. A column that has no unit is taken to be in it."""

        def scaled(name: str | None) -> Array:
            values, units = self._numbers(name), (self._unit(name), self.flux_unit)
            own, wanted = (_JANSKYS[unit.removesuffix("Jy")] for unit in units)
            return values * (own / wanted) if all(units) and own != wanted else values

        return [scaled(name) for name in (self.flux, self.peak, self.noise)]

    def size(self) -> Array:
        """The major axis as it appears in the image, if the beam is known."""
        if not np.isnan(fitted := self.fitted[0]).any() or not self._deconvolved[0]:
            return fitted
        width = np.nan_to_num(np.sqrt(self.beam[0] * self.beam[1]))
        return np.where(np.isnan(fitted), np.hypot(self.deconvolved[0], width), fitted)

    def components(self, ra: Array, dec: Array, north: Array, island: Array) -> Components:
        """Angles count from `north`. With no beam, fitted sizes stand in for deconvolved ones."""
        beam = np.sqrt(self.beam[0] * self.beam[1])
        if self._deconvolved[0]:
            major, minor, angle = self.deconvolved
            angle = np.where(np.isnan(angle), self.fitted[2], angle)
        else:
            major, minor, angle = _deconvolve(self.fitted, self.beam)
        flux, peak, noise = self._fluxes()
        if not (self.flux and self.peak):
            beams = np.hypot(major, beam) * np.hypot(minor, beam) / beam**2
            flux, peak = (flux, flux / beams) if self.flux else (peak * beams, peak)
        # In VizieR's name for it, the brackets do not hold a unit.
        odds = next((name for name in self.table if name.lower() in ("p(s)", "p_s_")), None)
        sidelobe = self._numbers(odds or self._find(conventions.SIDELOBE, ()))
        return Components(
            *(ra, dec, flux, peak, _positive(noise), major, minor, (angle + north) % 180, beam),
            *(sidelobe, island, self.flux_unit),
        )


def _positive(values: Array) -> Array:
    return np.where((values > 0) & np.isfinite(values), values, np.nan)


def _median(values: Array) -> float:
    """Of those that are positive, or NaN."""
    kept = values[(values > 0) & np.isfinite(values)]
    return float(np.median(kept)) if len(kept) else np.nan


def _deconvolve(fitted: Ellipse, beam: Ellipse) -> Ellipse:
    """Subtract the beam's second moments. A beam with no angle is taken to be round."""
    (major, minor, angle), (wide, narrow, turn) = fitted, map(np.nan_to_num, beam)
    stretch = (major**2 - minor**2) * np.exp(2j * np.radians(np.nan_to_num(angle)))
    is_turned = np.isfinite(angle + beam[2])
    stretch -= is_turned * (wide**2 - narrow**2) * np.exp(2j * np.radians(turn))
    total = major**2 + minor**2 - wide**2 - narrow**2
    long, short = (total + np.abs(stretch)) / 2, (total - np.abs(stretch)) / 2
    long = np.where(np.isnan(minor), major**2 - wide * narrow, long)
    angle = np.where(is_turned & np.isfinite(minor), np.degrees(np.angle(stretch)) / 2, angle)
    return np.sqrt(np.maximum(long, 0)), np.sqrt(np.maximum(short, 0)), angle
