"""Text tables as people save them: any separator, titles, comments, blank rows, decimal commas."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from rgkeras.data import columns
from rgkeras.data.columns import TEXT, Column, parse_numbers, plain_name, texts, with_unit
from rgkeras.errors import InputError

Row = list[str]

SEPARATORS = "\t;,| "
_HEAD_LINES = 2000
_BLOCK_ROWS = 1000
MAX_EXPANSION = 200  # Real tables gzip to about a quarter.
_NAME_COLUMNS = {*columns.ID_NAMES, *columns.FILE_NAMES, *columns.LABEL_NAMES}
_HEADINGS = {*_NAME_COLUMNS, *columns.RA_NAMES, *columns.DEC_NAMES}
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[+\-−]?(\d*|[1-9]\d{0,2}([.\s]\d{3})+),\d+([eE][+-]?\d+)?")
_UNIT = re.compile(r"-+|[\[(].*[\])]|deg(rees?)?|arcsec|arcmin|h:m:s", re.IGNORECASE)

# A spreadsheet runs a cell that starts like this. A signed number or angle can do no harm.
_FORMULA = re.compile(r"'*(?![+-][\d.: ]*$)[=+\-@\t\r]")


def escape(cell: str) -> str:
    """Keep text from being taken for a formula, with the apostrophe that spreadsheets use."""
    return "'" + cell if _FORMULA.match(cell) else cell


def read_delimited(path: Path, as_text: bool, text_columns: Iterable[str]) -> dict[str, Column]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        lines = _count_lines(file, path)
        head = list(islice(file, _HEAD_LINES))
        separator = _separator(head)
        start = _header_line(head, separator, path)
        names = _split(head[start].lstrip("# "), separator)
        units, skipped = _units(head[start:], separator)
        start += 1 + skipped
        rows = _body(chain(head[start:], file), separator, names, f"{path}, line", start)
        cells, count = [np.empty(lines, TEXT) for _ in names], 0
        while block := list(islice(rows, _BLOCK_ROWS)):
            for index, part in enumerate(zip(*block, strict=True)):
                cells[index][count : count + len(block)] = part
            count += len(block)

    table: dict[str, Column] = {}
    name_columns = {*_NAME_COLUMNS, *map(plain_name, text_columns)}
    for index, name in enumerate(_unescape(np.array(names, TEXT)).tolist()):
        text = _unescape(cells.pop(0)[:count])
        if not name and (text == "").all():
            continue
        name = name or f"column_{index + 1}"
        if name in table:
            raise InputError(f"{path} has two columns named {name!r}; rename one.")
        is_name = plain_name(name) in name_columns
        values = None if as_text else _as_numbers(text, is_name, separator)
        if values is None:
            # One long remark must not widen a million rows.
            values = text if np.strings.str_len(text).max(initial=0) > 200 else texts(text)
        table[name] = with_unit(values, units.get(index, ""))
    return table


def _count_lines(file: IO[str], path: Path) -> int:
    """At least the number of rows, so that each column is allocated once."""
    lines, allowed = 1, MAX_EXPANSION * path.stat().st_size + 2**20
    while text := file.read(2**20):
        lines += text.count("\n") + text.count("\r") - text.count("\r\n")
        if (allowed := allowed - len(text)) < 0:
            raise InputError(
                f"{path} expands over {MAX_EXPANSION} times; gunzip it if you trust it."
            )
    file.seek(0)
    return lines


def _reader(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.expandtabs().strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(line: str, separator: str) -> Row:
    return [cell.strip() for cell in next(_reader([line], separator), [])]


def _has_heading(row: Row) -> bool:
    return any(plain_name(cell) in _HEADINGS for cell in row)


def _separator(head: list[str]) -> str:
    """The one that sets a known column name apart, or else splits the most lines alike."""
    lines = [line for line in head if line.strip() and not line.startswith("#")][:100]
    if _has_heading(lines[:1]) and not set(SEPARATORS[:-1]) & set("".join(lines)):
        return ","  # A single column.

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = [row for line in lines if len(row := _split(line, separator)) > 1]
        alike = max(Counter(map(len, rows)).values(), default=0)
        headed = any(map(_has_heading, rows[:20]))
        # Names and titles hold spaces too, so spaces separate only where nothing else does.
        visible = separator != " " and (headed or 2 * alike > len(lines))
        return visible, headed, alike

    return max(SEPARATORS, key=merit)


def _header_line(head: list[str], separator: str, path: Path) -> int:
    """Which line names the columns: below any title, and perhaps written as a comment."""
    rows = {at: _split(line.lstrip("# "), separator) for at, line in enumerate(head)}
    rows = {at: row for at, row in rows.items() if any(row) and not head[at].startswith("sep=")}
    plain = [at for at in rows if not head[at].startswith("#")][:50]
    if not rows:
        raise InputError(f"{path} is empty.")
    filled = {at: sum(map(bool, row)) for at, row in rows.items()}
    usual = int(np.median([filled[at] for at in plain or rows]))
    width = Counter(len(rows[at]) for at in plain or rows).most_common(1)[0][0]
    worded = [at for at in rows if not any(map(_NUMBER.fullmatch, rows[at]))]
    full = [at for at in worded if filled[at] >= usual]
    above = [at for at in full if not plain or at < plain[0]]
    comments = [at for at in above if 0 <= len(rows[at]) - width <= 1]
    headed = [at for at in rows if _has_heading(rows[at]) and len(rows[at]) >= min(width, 2)]
    candidates = (
        [at for at in plain if at in headed and filled[at] >= min(usual, 2)]
        or [at for at in comments if at in headed]
        or [at for at in plain if at in full and filled[at] == max(filled[at] for at in plain)]
        or [at for at in plain if at in full]
        or comments
    )
    if not candidates:
        raise InputError(f"{path} has no row of column names; add one, such as id,label.")
    return candidates[0]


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


def _body(
    lines: Iterable[str], separator: str, names: Row, place: str, start: int
) -> Iterator[Row]:
    width, usual = len(names), None
    for number, row in enumerate(_reader(chain(lines, ["\n"]), separator), start + 1):
        row = [cell.strip() for cell in row]
        if not any(row) or row == names:
            continue
        if width > 1 and _is_remark(row, separator):
            continue
        usual = usual or len(row)
        # Between spaces a blank cell cannot be seen, so a short row would shift its values.
        if any(row[width:]) or (separator == " " and len(row) != usual):
            raise InputError(
                f"{place} {number}: {len(row)} values under {width} column names; "
                f"put quotes around any value that holds {separator!r}."
            )
        yield row[:width] + [""] * (width - len(row))
    if row:  # The blank line added at the end was swallowed.
        raise InputError(f"{place} {number}: a quotation mark is never closed.")


def _is_remark(row: Row, separator: str) -> bool:
    """A name such as #12 is none, if the row goes on."""
    if separator == " " or len(row) == 1:
        return row[0].startswith(("#", "```"))
    return row[0].startswith("# ") and not any(row[1:])


def _unescape(text: Column) -> Column:
    for row in np.flatnonzero(np.strings.startswith(text, "'")):
        if _FORMULA.match(text[row]):
            text[row] = text[row][1:]
    return text


def _as_numbers(text: Column, is_name: bool, separator: str) -> Column | None:
    """The column as numbers, unless that would change a name such as 007 or 1.10."""
    given = text != ""
    if not given.any() or (is_name and not text[given.argmax()].lstrip("-").isdigit()):
        return None
    filled = text if given.all() else text[given]
    whole = np.strings.isdigit(np.strings.lstrip(filled, "-")).all()
    try:
        if whole and (filled.astype(np.int64).astype(TEXT) != filled).any():
            return None
        if whole and len(filled) == len(text):
            return text.astype(np.int64)
        if is_name or (whole and np.strings.str_len(filled).max() > 15):
            return None
        return parse_numbers(_with_decimal_points(text, separator))
    except (ValueError, OverflowError):
        return None


def _with_decimal_points(text: Column, separator: str) -> Column:
    """Rewrite 1,5 and 1.234,5 and 1,234.5 plainly. A column that could mean two things is left."""
    commas = text[np.strings.find(text, ",") >= 0]
    if not len(commas):
        return text
    points = text[np.strings.find(text, ".") >= 0]
    if len(points) and all(map(_THOUSANDS.fullmatch, commas)):
        proven = (np.strings.find(commas, ".") >= 0).any()
        return np.strings.replace(text, ",", "") if proven else text
    if not all(map(_DECIMAL_COMMA.fullmatch, chain(commas, points))):
        return text
    if separator == "," and all(map(_THOUSANDS.fullmatch, commas)):
        return text
    for mark in ". \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}":
        text = np.strings.replace(text, mark, "")
    return np.strings.replace(text, ",", ".")
