"""Columns of a table: finding one by name, and taking it as text or as numbers.

A table is a plain mapping from names to arrays. A column's unit rides in its dtype's metadata, so
it survives any selection of rows.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.errors import InputError

Column = NDArray[Any]
Table = Mapping[str, Column]
TEXT = np.dtypes.StringDType()
INPUT_ROW = "input_row"  # A column that numbers the rows of a table in memory.

# The usual names of each column that has a meaning here, best first, as `plain_name` spells them.
FILE_NAMES = ("file", "filename", "path", "filepath", "image", "imagename", "imagepath")
ID_NAMES = (
    *("id", "sourcename", "name", "componentname", "componentid", "iauname", "catid", "rgzid"),
    *("first", "nvss", "sourceid", "objid", "objectid", "imageid", "source", "object"),
)
LABEL_NAMES = ("label", "class", "classname", "classification", "category", "morphology", "labels")
RA_NAMES = (
    *("radeg", "radegcont", "ra", "raj2000", "raicrs", "ra2000", "rightascension", "alphaj2000"),
    *("rahms", "rahmscont", "rab1950", "ra1950", "alphab1950", "glon", "gallon", "lii", "elon"),
)
DEC_NAMES = (
    *("decdeg", "dedeg", "decdegcont", "dec", "de", "dej2000", "decj2000", "deicrs", "decicrs"),
    *("dec2000", "decl", "declination", "deltaj2000", "decdms", "decdmscont"),
    *("deb1950", "decb1950", "de1950", "dec1950", "deltab1950", "glat", "gallat", "bii", "elat"),
)
LONGITUDES, LATITUDES = ("lon", "longitude", "long", "lng", "x"), ("lat", "latitude", "y")
# The largest angular size of a whole source, which no source finder's table has.
WHOLE_SIZE_NAMES = (
    *("las", "lae", "size", "sizearcsec", "sizearcmin", "angularsize", "lgzsize", "lmdecsize"),
    *("compositesize", "lasarcsec", "lasarcmin", "largestangularsize"),
)
KEY_NAMES = (*ID_NAMES, *FILE_NAMES)
ROLES = {
    "id": ID_NAMES,
    "file": FILE_NAMES,
    "label": LABEL_NAMES,
    "ra": RA_NAMES,
    "dec": DEC_NAMES,
    "size": (*WHOLE_SIZE_NAMES, "maj", "majaxis", "major", "majoraxis", "dcmaj"),
    "level": ("ol", "outermostlevel"),
    "group": ("associd", "associationid", "association", "parentsource", "groupid", "group"),
    "island": ("islandid", "islid", "island"),
    "flux": (
        *("totalfluxgaussian", "totalflux", "totalfluxsource", "fluxint", "intflux", "fint"),
        *("intfluxwide", "intflux20cm", "integratedflux", "fluxtotal", "ftot", "stotal", "stot"),
        *("sint", "speaktot", "s14", "fluxdensity", "flux"),
    ),
    "peak": (
        *("peakflux", "fluxpeak", "fpeak", "peakfluxwide", "flux20cm", "speak", "peakbrightness"),
        "peak",
    ),
    "noise": (
        *("islrms", "rmsimage", "localrms", "localrmswide", "flux20cmerror", "rmsnoise", "rms"),
        "noise",
    ),
}

_BRACKETED = re.compile(r"\s*[\[(]([^\])]*)[\])]\s*$")
_NO_NUMBER = ("", "-", "--", "---", "na", "n/a", "#n/a", "nan", "null", "none")


def plain_name(name: str) -> str:
    """A name without its case, punctuation and unit: "RA (deg)" and "_ra" are both "ra"."""
    return re.sub(r"[\W_]", "", _BRACKETED.sub("", name)).casefold()


def find_column(table: Iterable[str], names: Sequence[str]) -> str | None:
    """The table's own name for the first of these plain names that it has."""
    own = {plain_name(name): name for name in reversed(list(table))}
    return next((own[name] for name in names if name in own), None)


def named_column(table: Table, name: str, source: object) -> str:
    """The table's own spelling of a name that the user gave."""
    found = name if name in table else find_column(table, [plain_name(name)])
    if found is None:
        raise InputError(f"{source} has no column {name!r}; it has {listed(list(table), 40)}.")
    return found


def column_for(
    role: str,
    table: Table,
    chosen: Mapping[str, str] | None,
    source: object,
    if_present: bool = False,
) -> str | None:
    """The column with one of the `ROLES`: that which the option `columns` chose, or the usual.

    Choosing "" leaves the role empty. With `if_present`, the choice may be for another table.
    """
    chosen = chosen or {}
    if unknown := sorted(chosen.keys() - ROLES.keys()):
        raise InputError(f"--columns takes {listed(list(ROLES), 20)}; got {unknown[0]!r}.")
    if role not in chosen or (if_present and not find_column(table, [plain_name(chosen[role])])):
        return find_column(table, ROLES[role])
    return named_column(table, chosen[role], source) if chosen[role] else None


def with_unit(values: Column, unit: str) -> Column:
    if not unit or values.dtype.kind == "T":
        return values
    return values.view(np.dtype(values.dtype.str, metadata={"unit": unit}))


def unit_of(values: Column, name: str = "") -> str:
    """The unit that the file declared, or else the one in a name such as "Maj (arcmin)"."""
    in_name = _BRACKETED.search(name)
    if values.dtype.metadata and "unit" in values.dtype.metadata:
        return values.dtype.metadata["unit"]
    return in_name[1] if in_name else ""


def texts(values: Column) -> NDArray[np.str_]:
    """A column as fixed-width text. NaN is blank, and a whole number has no decimal point."""
    if values.dtype.kind == "U":
        return values
    text = values if values.dtype.kind == "T" else values.astype(TEXT)
    if values.dtype.kind == "f":
        whole = (np.abs(values) < 2**53) & (values == np.round(values))
        text[whole] = values[whole].astype(np.int64).astype(TEXT)
        text[np.isnan(values)] = ""
    return text.astype(f"U{np.strings.str_len(text).max(initial=1)}")


def parse_numbers(text: Column) -> NDArray[np.float64]:
    """Text as numbers, with NaN for a blank. Raises `ValueError` at anything else."""
    text = text if text.dtype.kind == "T" else text.astype(TEXT)
    if (np.strings.find(text, "_") >= 0).any():
        raise ValueError("Python would read 1_2 as 12")
    try:
        return text.astype(np.float64)
    except ValueError:
        text = np.strings.replace(np.strings.lower(text), "−", "-")
        for blank in _NO_NUMBER:
            text[text == blank] = "nan"
        return text.astype(np.float64)


def numbers(values: Column, what: str) -> NDArray[np.float64]:
    """A column as numbers. `what` names the column and its file in the refusal."""
    if values.dtype.kind not in "UT":
        return np.asarray(values, np.float64)
    try:
        return parse_numbers(values)
    except ValueError:
        # A column of decimal commas is left as text only because of some other cell.
        suspects = (np.strings.replace(values, ",", "."), values)
        row = next(row for cells in suspects if (row := _first_non_number(cells)) < len(cells))
        raise InputError(
            f"{what} holds {str(values[row])!r} in row {row + 1}, which is not clearly a number; "
            "write it as 1234.5 is written, or leave it blank."
        ) from None


def _first_non_number(cells: Column) -> int:
    def fails_by(row: int) -> bool:
        with suppress(ValueError):
            parse_numbers(cells[: row + 1])
            return False
        return True

    return bisect_left(range(len(cells)), True, key=fails_by)


def listed(names: Sequence[Any] | Column, most: int = 5) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(str(name) for name in names[:most]) + rest


def beside[T](ours: Mapping[str, T], theirs: Mapping[str, T]) -> dict[str, T]:
    """The user's columns after ours. One whose name is taken gets `input_` before it."""
    table, taken = dict(ours), set(map(plain_name, ours))
    for name, values in theirs.items():
        if plain_name(name) in taken:
            name = f"input_{name}"
            while name in theirs or name in table:
                name = f"input_{name}"
        table[name] = values
    return table
