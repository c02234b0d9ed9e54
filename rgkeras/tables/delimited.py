"""The cells of a text table, as people save them: blank rows, remarks, decimal commas."""

import gzip
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from rgkeras.errors import InputError
from rgkeras.tables.columns import (
    KEY_NAMES,
    LABEL_NAMES,
    TEXT,
    Column,
    parse_numbers,
    plain_name,
    texts,
    with_unit,
)
from rgkeras.tables.header import BOM, Header, find_header, split_lines

MAX_EXPANSION = 200  # Real tables gzip to about a quarter.
_SHORT = 2**22  # Characters. The csv module splits so many before pandas has been imported.
_BLOCK_ROWS = 50_000
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}([.\s]\d{3})+")
_DECIMAL_POINT = re.compile(r"[+\-−]?\d*\.\d+")
_DECIMAL_COMMA = re.compile(r"[+\-−]?(\d*|[1-9]\d{0,2}([.\s]\d{3})+),\d+([eE][+-]?\d+)?")

# A spreadsheet runs a cell that starts like this. A signed number or angle can do no harm.
_FORMULA = re.compile(r"'*(?![+-][\d.: ]*$)[=+\-@\t\r]")


def escape(cell: str) -> str:
    """Keep text from being taken for a formula, with the apostrophe that spreadsheets use."""
    return "'" + cell if _FORMULA.match(cell) else cell


def read_delimited(path: Path, chosen: Mapping[str, str], as_text: bool) -> dict[str, Column]:
    kept = (chosen.get(role, "") for role in ("id", "file", "label"))
    name_columns = {*KEY_NAMES, *LABEL_NAMES, *map(plain_name, filter(None, kept))}
    with _opened(path) as file:
        lines = file.readlines(_SHORT)
        header = find_header(lines, chosen.values(), path)
        is_text = [as_text or plain_name(name) in name_columns for name in header.names]
        by_commas = _has_decimal_commas(lines, header)
        kept_text = [each or by_commas for each in is_text]
        blocks = (
            _by_pandas(file, lines, header, kept_text) if _is_long(file) else _by_csv(lines, header)
        )
        parts = list(zip(*_data_rows(blocks, header, path), strict=True))

    table: dict[str, Column] = {}
    for index, name in enumerate(_unescape(np.array(header.names, TEXT)).tolist()):
        pieces, values = parts.pop(0), None
        if all(piece.dtype == float for piece in pieces):
            values = np.concatenate(pieces)
        else:
            text = _unescape(np.concatenate([p if p.dtype == TEXT else texts(p) for p in pieces]))
            if not name and (text == "").all():
                continue
            digits = _ungrouped(text) if by_commas and not is_text[index] else text
            values = None if as_text else _as_numbers(digits, is_text[index], header.separator)
        if values is None:
            # One long remark must not widen a million rows.
            values = text if np.strings.str_len(text).max(initial=0) > 200 else texts(text)
        if (name := name or f"column_{index + 1}") in table:
            raise InputError(f"{path} has two columns named {name!r}; rename one.")
        table[name] = with_unit(values, header.units.get(index, ""))
    return table


def _opened(path: Path) -> IO[str]:
    if path.suffix.lower() != ".gz":
        return path.open(encoding="utf-8-sig", newline="")
    with gzip.open(path) as file:
        if file.seek(allowed := MAX_EXPANSION * path.stat().st_size + 2**20) == allowed:
            raise InputError(
                f"{path} expands over {MAX_EXPANSION} times; gunzip it if you trust it."
            )
    return gzip.open(path, "rt", encoding="utf-8-sig", newline="")


def _is_long(file: IO[str]) -> bool:
    return bool(file.read(1))


def _has_decimal_commas(lines: list[str], header: Header) -> bool:
    """Whether the first rows show that a point can only part thousands."""
    rows = islice(split_lines(lines[header.end :], header.separator), 100)
    cells = [cell.strip() for row in rows for cell in row] if header.separator == ";" else []
    points = (cell for cell in cells if _DECIMAL_POINT.fullmatch(cell))
    return any(map(_DECIMAL_COMMA.fullmatch, cells)) and all(map(_GROUPED.fullmatch, points))


def _ungrouped(text: Column) -> Column:
    """Rewrite 1.200 and 1 200 as 1200."""
    cells = [re.sub(r"[.\s]", "", cell) if _GROUPED.fullmatch(cell) else cell for cell in text]
    return np.array(cells, TEXT)


def _by_csv(lines: list[str], header: Header) -> Iterator[list[Column]]:
    """Each column, and one more for whatever lies beyond them."""
    *rows, last = split_lines([*lines[header.end :], "\n"], header.separator)
    if last:  # The blank line added at the end was swallowed.
        raise ValueError("a quotation mark is never closed")
    width = len(header.names)
    cells = [[*(row + [""] * width)[:width], "".join(row[width:])] for row in rows]
    yield list(np.array(cells, TEXT).reshape(-1, width + 1).T)


def _by_pandas(
    file: IO[str], lines: list[str], header: Header, is_text: list[bool]
) -> Iterator[list[Column]]:
    """The same, in blocks. Columns of decimal fractions come as numbers, if they all are."""
    import pandas as pd

    sample = list(islice(split_lines(lines[header.end :], header.separator), 100))
    dotted = {at for row in sample for at, cell in enumerate(row[: len(is_text)]) if "." in cell}
    decimal: list[Any] = [at for at in dotted if not is_text[at]]
    columns = range(max([len(is_text), *map(len, sample)]) + 1)
    file.seek(0)
    for _ in range(header.end):
        file.readline()
    for block in pd.read_csv(
        file,
        sep=r"\s+" if header.separator == " " else header.separator,
        names=columns,
        dtype={at: object for at in columns if at not in decimal},
        na_values=dict.fromkeys(decimal, ""),
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=_BLOCK_ROWS,
    ):
        yield [
            each.to_numpy(float)
            if each.dtype.kind in "if"
            else np.array(each.to_numpy(object, na_value=""), TEXT)
            for _, each in block.items()
        ]


def _data_rows(
    blocks: Iterator[list[Column]], header: Header, path: Path
) -> Iterator[list[Column]]:
    """The named columns, without blank rows, remarks and repeats of the header."""
    width, line, usual = len(header.names), header.end + 1, 0
    for block in blocks:
        block = [each if each.dtype == float else np.strings.strip(each) for each in block]
        filled = np.array(
            [~np.isnan(each) if each.dtype == float else each != "" for each in block]
        )
        counts, first = filled.sum(axis=0), block[0]
        is_data = counts > 0
        if first.dtype == TEXT:
            cells = zip([np.strings.lstrip(first, BOM), *block[1:]], header.names, strict=False)
            is_data &= ~np.all([each == name for each, name in cells], axis=0)
            is_remark = np.strings.startswith(first, "#") | np.strings.startswith(first, "```")
            # A name such as #12 is none, and nor is #a if the row goes on.
            is_remark[is_remark] = ~np.strings.isdigit(np.strings.lstrip(first[is_remark], "#"))
            is_data &= ~is_remark | (width == 1) | ((counts > 1) & (header.separator != " "))
        is_wrong = filled[width:].any(axis=0)
        if header.separator == " " and is_data.any():  # A blank cell would shift the others.
            is_wrong |= counts != (usual := usual or counts[is_data][0])
        for row in np.flatnonzero(is_data & is_wrong)[:1]:
            raise InputError(
                f"{path}, line {line + row}: {counts[row]} values under {width} column names; "
                f"put quotes around any value that holds {header.separator!r}."
            )
        line += len(first)
        yield [each if is_data.all() else each[is_data] for each in block[:width]]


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
    except ValueError, OverflowError:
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
    if separator != ";" and all(map(_THOUSANDS.fullmatch, commas)):
        return text
    for mark in ". \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}":
        text = np.strings.replace(text, mark, "")
    return np.strings.replace(text, ",", ".")
