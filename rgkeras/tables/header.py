"""Finding a text table's separator, its column names and their units.

The header is the line that, split at one separator, has the most column names that mean something
here. So titles and comments above it make no difference. Where no line has any, it is the line of
words under which the most rows fit.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rgkeras.errors import InputError
from rgkeras.tables.columns import (
    DEC_NAMES,
    KEY_NAMES,
    LABEL_NAMES,
    LATITUDES,
    LONGITUDES,
    RA_NAMES,
    plain_name,
)

type Row = list[str]

SEPARATORS = ",\t;| "
BOM = "\N{BYTE ORDER MARK}"  # Files that were joined have one before each header.
_LINES_TRIED = 50
# Only names that tell rows apart, label them or place them: "major" or "noise" may be a label.
_ALSO_VALUES = {"first", "nvss", "source", "object", "de", "long", "x", "y"}
_USUAL_NAMES = {*KEY_NAMES, *LABEL_NAMES, *RA_NAMES, *DEC_NAMES, *LONGITUDES, *LATITUDES}
_USUAL_NAMES -= _ALSO_VALUES
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")
_VALUE = re.compile(r"[\W\d]*([eE][+-]\d+[\W\d]*)*|.*\.(fits?|png|jpe?g|tiff?)", re.IGNORECASE)
_UNIT = re.compile(r"-+|[\[(].*[\])]|deg(rees?)?|arcsec|arcmin|h:m:s", re.IGNORECASE)


class Header(NamedTuple):
    """`units` go by column number. `end` counts the lines above the first row of data."""

    separator: str
    names: Row
    units: dict[int, str]
    end: int


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.expandtabs().strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(line: str, separator: str) -> Row:
    return [cell.strip() for cell in next(split_lines([line.lstrip(BOM)], separator), [])]


def _widths(row: Row) -> range:
    """How many columns a row could be of, since blanks at its end may be spare."""
    return range(max((at + 1 for at, cell in enumerate(row) if cell), default=0), len(row) + 1)


def find_header(lines: list[str], named: Iterable[str], path: Path) -> Header:
    """`lines` are the first of the file. `named` are column names that the user gave."""
    known = _USUAL_NAMES | {plain_name(name) for name in named if name}
    plain = [at for at, line in enumerate(lines) if line.strip() and line[0] != "#"][:_LINES_TRIED]

    widths = {each: {at: _widths(_split(lines[at], each)) for at in plain} for each in SEPARATORS}

    def merit(at: int, separator: str) -> tuple[int, ...]:
        cells = _split(lines[at].lstrip("# "), separator)
        words = [cell for cell in cells if not _VALUE.fullmatch(cell)]
        spelt = set(map(plain_name, words))
        names, fitting = len(known & spelt) + 2 * ({"x", "y"} <= spelt), 0
        if not names and 2 * len(words) > len(cells) > 1:
            fitting = sum(row > at and len(cells) in fit for row, fit in widths[separator].items())
        # Comments, and words between spaces, are more often prose than a header.
        is_parted = separator != " " and len(cells) > 1 and bool(words)
        is_plain = at in plain and bool(words)
        return names > 0, fitting > 0, is_plain, is_parted, names or fitting, len(words)

    tried = range(plain[-1] + 1 if plain else len(lines))
    merits = {(at, each): merit(at, each) for at in tried for each in SEPARATORS}
    if not any(merit[-1] for merit in merits.values()):
        fault = "has no row of column names; add one, such as id,label" if plain else "is empty"
        raise InputError(f"{path} {fault}.")
    at, separator = best = max(merits, key=merits.__getitem__)
    names = _split(lines[at].lstrip("# "), separator)
    for other in plain if merits[best][0] else ():
        if merits[other, separator] == merits[best] and _split(lines[other], separator) != names:
            raise InputError(
                f"{path}: line {at + 1} or line {other + 1} could name the columns; "
                "leave one header, and nothing above it."
            )
    units, skipped = _units(lines[at:], separator)
    return Header(separator, names, units, at + 1 + skipped)


def _units(lines: list[str], separator: str) -> tuple[dict[int, str], int]:
    """The units by column from the lines under the header, and how many lines are not data."""
    filled = (at for at, line in enumerate(lines) if at and any(_split(line, separator)))
    first, second = [*islice(filled, 2), 0, 0][:2]
    cells = _split(lines[first].lstrip("#"), separator)
    if not first or _is_rule(cells):
        return {}, first
    ruled = _is_rule(_split(lines[second], separator))
    if not ruled and (any(map(_NUMBER.match, cells)) or not _are_units(cells)):
        return {}, 0
    units = dict(enumerate(cells))
    if separator == " ":  # Some are left out, so each belongs to the name that ends above it.
        ends = {word.end(): word[0] for word in re.finditer(r"\S+", lines[first])}
        units = {
            index: ends.get(word.end(), "")
            for index, word in enumerate(re.finditer(r"[^#\s]\S*", lines[0]))
        }
    return {
        index: unit.strip('[]()-"') for index, unit in units.items()
    }, second if ruled else first


def _are_units(row: Row) -> bool:
    marked = sum(bool(_UNIT.fullmatch(cell)) for cell in row)
    return marked >= 2 or marked == sum(map(bool, row))


def _is_rule(row: Row) -> bool:
    return 2 * sum(cell.startswith("---") for cell in row) > sum(len(cell) > 2 for cell in row)
