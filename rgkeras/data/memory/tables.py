"""Tables in memory, as `read_table` and `read_layer` give those in files."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from rgkeras.errors import InputError
from rgkeras.in_memory import InMemory, is_a
from rgkeras.tables.astronomical import astropy_columns, plain_column
from rgkeras.tables.columns import INPUT_ROW, RA_NAMES, Column, find_column, with_unit

FRAME, TABLE, POSITIONS = "pandas.DataFrame", "astropy.table.Table", "astropy.coordinates.SkyCoord"
_TABLE_HDUS = ("astropy.io.fits.BinTableHDU", "astropy.io.fits.TableHDU")
_FRAME_KEYS = ("RADESYS", "RADECSYS", "EQUINOX")


def as_table(value: Any) -> Any:
    """A DataFrame, an astropy table or a mapping of columns; None for what is no kind of table."""
    if is_a(value, FRAME, TABLE) or (
        isinstance(value, Mapping) and not is_a(value, "xarray.Dataset")
    ):
        return value
    if is_a(value, "astropy.io.fits.HDUList") and not any(
        hdu.is_image and hdu.size for hdu in value
    ):
        value = next((hdu for hdu in value if is_a(hdu, *_TABLE_HDUS)), None)
    is_records = isinstance(value, np.ndarray) and value.dtype.names
    if not (is_records or is_a(value, POSITIONS, *_TABLE_HDUS)):
        return None
    from astropy.table import Table

    if is_a(value, POSITIONS):
        return Table({"coord": value.reshape(-1)})
    return Table(value) if is_records else Table.read(value, unit_parse_strict="silent")


def held_table(table: Any, is_data: bool) -> InMemory:
    """DATA's rows are numbered, so that results find their way back. Labels keep their shapes."""
    title = "the DataFrame" if is_a(table, FRAME) else "the table"
    columns = _columns(table)
    if len(lengths := {len(values) for values in columns.values()}) > 1:
        raise InputError(f"The columns of {title} differ in length; give each a value a row.")
    if is_data:
        columns[INPUT_ROW] = np.arange(max(lengths, default=0))
    elif is_a(table, "geopandas.GeoDataFrame"):
        return _held_layer(table, columns)
    known = table.meta if is_a(table, TABLE) else {}
    remarks = "".join(f"# {key} = {known[key]}\n" for key in _FRAME_KEYS if key in known)
    return InMemory(title, ".csv", remarks.encode(), columns)


def _held_layer(frame: Any, columns: Mapping[str, Column]) -> InMemory:
    from rgkeras.data.earth.vectors import Layer

    if frame.active_geometry_name is None or frame.crs is None:
        raise InputError("The GeoDataFrame has no coordinate system; give it one with `set_crs`.")
    shapes = np.where(frame.geometry.is_empty, np.array(None), frame.geometry.to_numpy())
    return InMemory("the GeoDataFrame", ".gpkg", parsed=Layer(shapes, frame.crs.to_wkt(), columns))


def _columns(table: Any) -> dict[str, Column]:
    if is_a(table, TABLE):
        columns = astropy_columns(
            table, [n for n in table.columns if not is_a(table[n], POSITIONS)]
        )
        skies = [each for each in table.itercols() if is_a(each, POSITIONS)]
        if skies and not find_column(columns, RA_NAMES):
            icrs = skies[0].icrs
            columns |= {"ra": with_unit(icrs.ra.deg, "deg"), "dec": with_unit(icrs.dec.deg, "deg")}
        return columns
    if not is_a(table, FRAME):
        return {str(name): column(values) for name, values in table.items()}
    if not table.columns.is_unique:
        raise InputError("The DataFrame has two columns of one name; rename one.")
    index = {name: table.index.get_level_values(name) for name in table.index.names if name}
    return {
        str(name): column(values)
        for name, values in (index | dict(table.items())).items()
        if values.dtype.name != "geometry"
    }


def column(values: Any) -> Column:
    """Numbers with NaN for a blank, or else text. A quantity keeps its unit."""
    unit = str(values.unit) if is_a(values, "astropy.units.Quantity") else ""
    known, blank = known_values(values)
    cells = np.ma.array(np.zeros((len(blank), *known.shape[1:]), known.dtype), mask=True)
    cells[~blank] = known
    return with_unit(plain_column(cells), unit)


def known_values(values: Any) -> tuple[Column, Column]:
    """Those that are not missing, in the type that they share; and which are missing."""
    if is_a(values, "pandas.Series", "pandas.Index"):
        blank, known = np.asarray(values.isna()), values.dropna().to_numpy()
    else:
        cells = np.atleast_1d(np.asarray(values))
        blank = (
            np.ma.getmaskarray(values)
            if np.ma.isMaskedArray(values)
            else np.zeros(len(cells), bool)
        )
        if cells.dtype.kind == "O":
            blank = blank | [each is None or each != each for each in cells]
        known = cells[~blank]
    are_numbers = known.dtype.kind == "O" and all(isinstance(each, Real) for each in known)
    return np.array(known.tolist()) if are_numbers else known, blank
