"""Columns of angles, in any unit or in sexagesimal text."""

import re
from contextlib import suppress

import numpy as np

from rgkeras.console import without_warnings
from rgkeras.errors import InputError
from rgkeras.tables.columns import Column, numbers, unit_of

_SEXAGESIMAL = re.compile(r"\d[:hd°\s]\s*\d")
_FRAME = re.compile(r"icrs|[bj]?\d{4}(\.0)?")  # In a unit's place, as in "RA (J2000)".
# Spellings that astropy does not know.
_UNITS = {"h": "hourangle", "d": "deg", "'": "arcmin", '"': "arcsec", "rad": "rad"}
_UNITS |= {"arcm": "arcmin", "arcs": "arcsec"}


def angles(values: Column, name: str, source: object, wanted: str, usual: str = "") -> Column:
    """In the `wanted` unit. A column that states none is in the `usual` one, or else in that."""
    what, unit = f"Column {name} of {source}", unit_of(values, name).lower()
    if not unit or _FRAME.fullmatch(unit):
        ending = (each for each in ("arcsec", "arcmin", "deg") if name.lower().endswith(each))
        unit = next(ending, usual or wanted)
    unit = next((each for start, each in _UNITS.items() if unit.startswith(start)), unit)
    if unit == wanted:
        return numbers(values, what)
    from astropy.units import Unit

    try:
        return numbers(values, what) * Unit(unit).to(wanted)
    except ValueError:
        raise InputError(f"{what} is in {unit!r}, which is not an angle.") from None


def position(
    values: Column, name: str, source: object, limit: int, in_hours: bool = False
) -> Column:
    """A longitude, whose `limit` is 360, or a latitude; in degrees. `in_hours` is of 12:34:56."""
    what, degrees = f"Column {name} of {source}", np.empty(len(values))
    in_parts = np.zeros(len(values), bool)
    if values.dtype.kind in "UT":
        in_parts[:] = [bool(_SEXAGESIMAL.search(cell)) for cell in values.tolist()]
    if in_parts.any():
        cells = np.strings.replace(np.strings.lower(values[in_parts]), ",", ".")
        degrees[in_parts] = _sexagesimal(cells, "hourangle" if in_hours else "deg", what)
        degrees[~in_parts] = numbers(np.where(in_parts, "", values), what)[~in_parts]
    else:
        degrees = angles(values, name, source, "deg")
    if len(beyond := degrees[np.abs(degrees) > limit]):
        raise InputError(f"{what} holds {beyond[0]:g}°, beyond {limit}°; check it and its unit.")
    return degrees


def _sexagesimal(cells: Column, unit: str, what: str) -> Column:
    from astropy.coordinates import Angle

    with suppress(ValueError):  # astropy's parser would take a minute over a million plain rows.
        parts = np.loadtxt(np.strings.replace(cells, ":", " ").tolist(), ndmin=2)
        if ((parts[:, 1:] >= 0) & (parts[:, 1:] < 60)).all():
            return Angle(np.copysign(np.abs(parts) @ [1, 1 / 60, 1 / 3600], parts[:, 0]), unit).deg
    degrees = np.empty(len(cells))
    with without_warnings():  # About seconds that were rounded up to 60.
        for row, cell in enumerate(cells.tolist()):
            try:
                degrees[row] = Angle(cell, unit).deg
            except ValueError:
                raise InputError(f"{what} holds {cell!r}; write it as 12:34:56.7.") from None
    return degrees
