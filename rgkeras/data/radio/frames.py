"""Frames of sky coordinates, as headers and column names spell them, and converting to ICRS."""

import re
from typing import Any, NamedTuple

import numpy as np

from rgkeras.arrays import Array

_YEAR = re.compile(r"(?<!\d)(?:18|19|20)\d\d(?:\.\d*)?(?!\d)")
# The first that a name holds is its system.
_SYSTEMS = {
    "supergalactic": "supergal|^sl(on|at)",
    "galactic": "gal|^gl(on|at)|^[lb](ii)?$",
    "barycentricmeanecliptic": "ecl|^el(on|at)",
    "icrs": "icrs",
    "fk4noeterms": r"fk4\W*no",
    "fk4": r"fk4|b(18|19)\d\d",
    "fk5": r"fk5|j(19|20)\d\d",
}


class Frame(NamedTuple):
    """astropy's name for a system, and the year of its equinox if it has one."""

    system: str
    equinox: float | None = None

    def __str__(self) -> str:
        name = self.system.removeprefix("barycentricmean")
        name = name.upper() if self.is_equatorial else f"{name} coordinates"
        return f"{name} of {self.equinox:g}" if self.equinox else name

    @property
    def is_icrs(self) -> bool:
        """J2000 counts: it is within 0.03″, and converting takes longer than preparing a cutout."""
        return self in (("icrs", None), ("fk5", 2000))

    @property
    def is_equatorial(self) -> bool:
        return self.system.startswith(("icrs", "fk"))

    def to_icrs(self, longitude: Array, latitude: Array) -> tuple[Array, Array]:
        """All in degrees."""
        return (longitude, latitude) if self.is_icrs else _convert(longitude, latitude, self, ICRS)

    def from_icrs(self, ra: Array, dec: Array) -> tuple[Array, Array]:
        return (ra, dec) if self.is_icrs else _convert(ra, dec, ICRS, self)

    def north(self, longitude: Array, latitude: Array) -> Array:
        """The position angle in ICRS of this frame's north, at each of its own positions."""
        if self.is_icrs:
            return np.broadcast_to(0.0, len(longitude))
        from astropy.coordinates import position_angle

        pole = self.to_icrs(np.zeros(1), np.full(1, 90.0))
        return position_angle(*map(np.radians, (*self.to_icrs(longitude, latitude), *pole))).deg


ICRS = Frame("icrs")


def named_frame(name: str, equinox: str = "") -> Frame | None:
    """The frame that words such as "FK4", "RAB1950" or "GLON" stand for; None if for none.

    As in FITS, an equinox alone means FK4 before 1984, and FK5 from then on.
    """
    texts = name.strip().lower(), equinox.lower()
    named = (each for text in texts for each, mark in _SYSTEMS.items() if re.search(mark, text))
    system = next(named, None)
    year = next((float(found[0]) for text in texts if (found := _YEAR.search(text))), None)
    if system is None:
        return None if year is None else Frame("fk4" if year < 1984 else "fk5", year)
    if system in ("icrs", "galactic", "supergalactic"):
        return Frame(system)
    return Frame(system, year or (1950 if system.startswith("fk4") else 2000))


def _convert(longitude: Array, latitude: Array, start: Frame, end: Frame) -> tuple[Array, Array]:
    from astropy.coordinates import SkyCoord

    with np.errstate(invalid="ignore"):  # A position may be NaN.
        places = SkyCoord(longitude, latitude, unit="deg", frame=_in_astropy(start))
        moved = places.transform_to(_in_astropy(end), merge_attributes=False).spherical
    return moved.lon.deg, moved.lat.deg


def _in_astropy(frame: Frame) -> Any:
    from astropy.coordinates import frame_transform_graph
    from astropy.time import Time

    kind = frame_transform_graph.lookup_name(frame.system)
    if frame.equinox is None:
        return kind()
    return kind(equinox=Time(frame.equinox, format="byear" if "fk4" in frame.system else "jyear"))
