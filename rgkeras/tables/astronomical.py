"""FITS, ECSV and VOTable files, through astropy."""

import csv
import gzip
import io
import re
import unicodedata
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.console import without_warnings
from rgkeras.errors import InputError
from rgkeras.tables.about import About, Meaning
from rgkeras.tables.columns import Column, Table, texts

_LONGEST_FITS_NAME = 68
_FITS_ROWS = 50_000
_IMPOSSIBLE_COUNT = re.compile(
    rb"(NAXIS|TFIELDS) *= *\+?0*[1-9]\d{3,}|(NAXIS\d*|[GP]COUNT) *= *-0*[1-9]\d*"
)


def read_with_astropy(path: Path, form: str) -> dict[str, Column]:
    import astropy.table

    settings: dict[str, Any] = {
        "fits": {"unit_parse_strict": "silent"},
        "votable": {"use_names_over_ids": True, "table_id": 0},
    }
    try:
        if form == "fits":
            _refuse_impossible_counts(path)
        with without_warnings(), path.open("rb") as file:
            source = file if form == "fits" else path  # astropy would leave a damaged one open.
            table = astropy.table.Table.read(source, format=form, **settings.get(form, {}))
            return astropy_columns(table, table.colnames)
    except Exception as error:  # Each of astropy's parsers fails in its own way.
        raise InputError(f"{path} cannot be read as a table: {error}") from None


def astropy_columns(table: Any, names: Container[str]) -> dict[str, Column]:
    from astropy.table import MaskedColumn

    columns = {}
    for number, (name, given) in enumerate(table.columns.items(), 1):
        if name in names:
            is_mixin = not isinstance(given, np.ndarray)  # Such as a Time.
            column = MaskedColumn([*map(str, given)] if is_mixin else given)
            columns[name] = _meaning(column, number, table.meta).attached_to(plain_column(column))
    return columns


def astropy_column(name: str, values: Column, meaning: Meaning) -> Any:
    import astropy.table

    with without_warnings():  # About units that are not standard.
        column = astropy.table.Column(
            values.view(values.dtype.str), name, unit=meaning.unit or None
        )
    column.description = _printable(" ".join(meaning.description.split())) or None
    column.meta = {"ucd": meaning.ucd} if meaning.ucd else {}
    return column


def _refuse_impossible_counts(path: Path) -> None:
    """astropy would count through any number of axes or columns, though the standard allows 999,
    and a negative size sends it round in a circle."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        for card in _IMPOSSIBLE_COUNT.finditer(file.read(2**20)):
            if card.start() % 80 == 0:
                raise ValueError(f"it claims {' '.join(card[0].decode().split())}")


def _meaning(column: Any, number: int, header: dict[str, Any]) -> Meaning:
    description = column.description or header.get(f"TCOMM{number}")
    ucd = column.meta.get("ucd") or header.get(f"TUCD{number}")
    return Meaning(str(description or ""), str(ucd or ""), str(column.unit or "").strip("-"))


def plain_column(column: Any) -> Column:
    """A masked array as numbers with NaN for a blank, or else as text."""
    values, blank = np.array(np.ma.getdata(column)), np.ma.getmaskarray(column)
    if values.dtype.kind in "OMmT":
        values = np.array(
            [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in values], str
        )
    elif values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "replace")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if blank.any() and values.dtype.kind in "iub":
        exact = values.dtype.kind != "b" and (np.abs(values[~blank]) < 2**53).all()
        values = values.astype(np.float64) if exact else texts(values)
    if values.dtype.kind == "U":
        values = np.strings.strip(values)
    if blank.any():
        values[blank] = "" if values.dtype.kind == "U" else np.nan
    return values


def write_with_astropy(path: Path, chunks: Iterable[Table], form: str, about: About) -> None:
    import astropy.table

    parts: dict[str, list[Column]] = {}
    meanings: dict[str, Meaning] = {}
    for chunk in chunks:
        for name, values in chunk.items():
            values = np.asarray(values)
            if name not in meanings:
                meanings[name] = about.meaning(name, values)
            if values.dtype.kind in "UTO":
                # astropy passes bytes through to FITS, and would refuse text beyond ASCII.
                values = np.strings.encode(texts(values)) if form == "fits" else texts(values)
            parts.setdefault(name, []).append(values)
    table = astropy.table.Table(meta={k: _printable(v) for k, v in about.keywords().items()})
    with without_warnings():  # About units and names that are not standard.
        for name, meaning in meanings.items():
            table.add_column(
                astropy_column(name, np.concatenate(parts.pop(name)), meaning), copy=False
            )
        if form == "votable":
            _write_votable(path, table)
        elif form == "fits":
            _write_fits(path, _for_fits(table))
        else:
            _write_ecsv(path, table)


def _write_ecsv(path: Path, table: Any) -> None:
    from astropy.io import ascii as text_tables

    writer, first = text_tables.get_writer(text_tables.Ecsv), table.columns[0]
    starts = np.strings.lstrip(np.append(first if first.dtype.kind == "U" else "", first.name))
    if np.strings.startswith(starts, "#").any():  # Such a line would be read as a comment.
        writer.header.splitter.quoting = writer.data.splitter.quoting = csv.QUOTE_ALL
    path.write_text("".join(f"{line}\n" for line in writer.write(table)), encoding="utf-8")


def _write_fits(path: Path, table: Any) -> None:
    """A block of rows at a time, as astropy makes several copies of what it writes."""
    from astropy.io import fits

    with path.open("wb") as file:
        for start in range(0, len(table) or 1, _FITS_ROWS):
            table[start : start + _FITS_ROWS].write(block := io.BytesIO(), format="fits")
            block.seek(0)
            primary, header = fits.Header.fromfile(block), fits.Header.fromfile(block)
            rows = block.read(header["NAXIS1"] * header["NAXIS2"])
            if start == 0:
                header["NAXIS2"] = len(table)
                file.write((primary.tostring() + header.tostring()).encode())
            file.write(rows)
        file.write(bytes(-file.tell() % 2880))


def _write_votable(path: Path, table: Any) -> None:
    from astropy.io.votable import from_table, tree

    document = from_table(table)
    for key, text in table.meta.items():
        document.get_first_table().infos.append(tree.Info(name=key, value=text))
    document.to_xml(str(path))


def _for_fits(table: Any) -> Any:
    """With a header in ASCII, and the keywords where TOPCAT looks for descriptions and UCDs."""
    for number, column in enumerate(list(table.itercols()), 1):
        if not (column.name.isascii() and len(column.name) <= _LONGEST_FITS_NAME):
            column.description = column.description or column.name
            column.name = _fits_name(column.name, number, table.colnames)
        if not str(column.unit).isascii():
            column.unit = _ascii(str(column.unit))
        cards = {f"TCOMM{number}": column.description, f"TUCD{number}": column.meta.get("ucd")}
        table.meta |= {key: text for key, text in cards.items() if text}
    table.meta = {key: _ascii(text) for key, text in table.meta.items()}
    return table


def _fits_name(name: str, number: int, taken: list[str]) -> str:
    """p_Forêt becomes p_Foret. If letters are lost, or that is taken, it ends in its number."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    plain = re.sub(r"[^ -~]+", "", letters)[: _LONGEST_FITS_NAME - 8]
    while plain != letters or plain.lower() in map(str.lower, taken):
        plain = letters = f"{plain.rstrip('_')}_{number}"
    return plain


def _ascii(text: str) -> str:
    return text.encode("ascii", "backslashreplace").decode()


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
