"""What a source finder measures, and which of its components are one source."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

from rgkeras.arrays import Array

JANSKYS = {"Jy": 1, "mJy": 1e-3, "uJy": 1e-6}


@dataclass(frozen=True)
class Components:
    """Gaussian patches of emission. Each field has a value a component, and NaN where unknown.

    Attributes:
        ra, dec: ICRS, in degrees.
        flux, peak, noise: Integrated flux, peak brightness and the local σ, all on one scale: that
            of `flux_unit`, or of it a beam.
        major, minor: Full widths at half maximum in arcseconds, deconvolved: 0 for a point.
        angle: Of the major axis, in degrees east of north.
        beam: Its full width at half maximum there, in arcseconds.
        sidelobe: The chance that it is a sidelobe, where the catalogue gives one.
        island: Equal within one patch of connected emission, and unique to it; −1 where unknown.
    """

    ra: Array
    dec: Array
    flux: Array
    peak: Array
    noise: Array
    major: Array
    minor: Array
    angle: Array
    beam: Array
    sidelobe: Array
    island: Array
    flux_unit: str = ""

    def __len__(self) -> int:
        return len(self.ra)

    def __getitem__(self, rows: Array | slice) -> Self:
        names = (each.name for each in fields(self) if each.name != "flux_unit")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


class Joined(NamedTuple):
    """For each component.

    Attributes:
        source: Its source's number, from zero with no gaps.
        certainty: The chance that this source is rightly joined: whole, and with no stranger in it.
        is_real: False for a sidelobe or a peak of noise, which is then alone in its source.
    """

    source: Array
    certainty: Array
    is_real: Array
