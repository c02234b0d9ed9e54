"""Finding a text table's separator, its column names and their units.

The header is the line that, split at one separator, has the most column names that mean something
here. So titles and comments above it make no difference.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rgkeras.errors import InputError
from rgkeras.tables.columns import LATITUDES, LONGITUDES, ROLES, plain_name

type Row = list[str]

SEPARATORS = ",\t;| "
_LINES_TRIED = 50
_ALSO_VALUES = {"first", "nvss", "source", "object", "island", "peak", "noise", "rms"}
_USUAL_NAMES = set().union(*ROLES.values(), LONGITUDES, LATITUDES) - _ALSO_VALUES
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")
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
    return [cell.strip() for cell in next(split_lines([line], separator), [])]


def find_header(lines: list[str], named: Iterable[str], path: Path) -> Header:
    """`lines` are the first of the file. `named` are column names that the user gave."""
    known = _USUAL_NAMES | {plain_name(name) for name in named if name}
    plain = [at for at, line in enumerate(lines) if line.strip() and line[0] != "#"][:_LINES_TRIED]

    def merit(at: int, separator: str) -> tuple[int, ...]:
        cells = _split(lines[at].lstrip("# "), separator)
        words = [cell for cell in cells if cell and not _NUMBER.fullmatch(cell)]
        names = len(known.intersection(map(plain_name, words)))
        # Comments, and words between spaces, are more often prose than a header.
        return names > 0, at in plain, separator != " " and len(cells) > 1, names, len(words)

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
