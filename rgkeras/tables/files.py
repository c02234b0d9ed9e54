"""Reading and writing tables: delimited text here, and astronomers' formats through astropy."""

import csv
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.errors import InputError
from rgkeras.files import PathLike, atomic
from rgkeras.in_memory import InMemory, as_path
from rgkeras.tables.about import About
from rgkeras.tables.astronomical import read_with_astropy, write_with_astropy
from rgkeras.tables.columns import Column, Table, listed, texts
from rgkeras.tables.delimited import escape, read_delimited

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_ASTROPY_FORMATS = {
    **dict.fromkeys((".fits", ".fit"), "fits"),
    **dict.fromkeys((".vot", ".votable", ".xml"), "votable"),
    ".ecsv": "ascii.ecsv",
}
_SPREADSHEETS = (".xlsx", ".xls", ".ods")
_TEXT_SUFFIXES = (*_SEPARATORS, ".txt", ".dat", ".cat", ".tab", ".psv", ".srl", ".gaul")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    """Whether a table could have this file's suffix."""
    return _suffix(path) in (*_TEXT_SUFFIXES, *_ASTROPY_FORMATS, *_SPREADSHEETS)


def read_table(
    path: PathLike, chosen: Mapping[str, str] | None = None, *, as_text: bool = False
) -> dict[str, Column]:
    """A table's columns, under their own names and in their own order.

    Numbers come as numbers, with NaN for a blank; with `as_text`, every cell comes as text.
    Ids and labels stay as typed: 1.10 does not become 1.1. `chosen` is the option `columns`.
    """
    path = as_path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file; give the path of a table.")
    if _suffix(path) in _SPREADSHEETS:
        raise InputError(f"{path} is a workbook; save its sheet as CSV UTF-8.")
    if isinstance(path, InMemory):
        table = path.parsed
    elif _suffix(path) in _ASTROPY_FORMATS:
        table = read_with_astropy(path, _ASTROPY_FORMATS[_suffix(path)])
    else:
        try:
            table = read_delimited(path, chosen or {}, as_text)
        except InputError:
            raise
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from None
        except (csv.Error, EOFError, OSError, ValueError, zlib.error) as error:
            raise InputError(f"{path} cannot be read as a table: {error}.") from None
    return {name: texts(values) for name, values in table.items()} if as_text else table


def check_table_suffix(path: Path, also: Iterable[str] = ()) -> None:
    """Refuse a format that `write_table` lacks, unless it is in `also`, before any work is done."""
    known = [*_SEPARATORS, *_ASTROPY_FORMATS, *also]
    if path.suffix.lower() not in known:
        raise InputError(f"{path}: cannot write this format; end the name in {listed(known, 20)}.")


def write_table(path: PathLike, chunks: Iterable[Table], about: About | None = None) -> None:
    """Write chunks of rows, all with the same columns, in the format that the suffix names.

    The file appears whole or not at all. CSV and TSV are streamed, with NaN left blank and text
    that a spreadsheet would run escaped, as `read_table` expects. The other formats keep units,
    descriptions and UCDs, and record the version, the command and whatever `about` says.
    """
    path = Path(path)
    check_table_suffix(path)
    suffix = path.suffix.lower()
    with atomic(path) as scratch:
        if suffix in _SEPARATORS:
            _write_delimited(scratch, chunks, _SEPARATORS[suffix])
        else:
            write_with_astropy(scratch, chunks, _ASTROPY_FORMATS[suffix], about or About())


def _write_delimited(path: Path, chunks: Iterable[Table], separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        for index, chunk in enumerate(chunks):
            if index == 0:
                writer.writerow(map(escape, chunk))
            writer.writerows(zip(*map(_cells, chunk.values()), strict=True))


def _cells(values: Column) -> list[Any]:
    values = np.asarray(values)
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), "", values.astype(str)).tolist()
    return [escape(cell) if isinstance(cell, str) else cell for cell in values.tolist()]
