"""Rows of results, in the kind of object that DATA came in."""

from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.earth.places import BOUNDS, outlines
from rgkeras.data.memory.scenes import XARRAY, Axes, coordinate_system, north_up
from rgkeras.data.memory.tables import FRAME, TABLE, as_table
from rgkeras.errors import InputError
from rgkeras.in_memory import is_a
from rgkeras.tables.about import About
from rgkeras.tables.astronomical import astropy_column
from rgkeras.tables.columns import INPUT_ROW, Column, Table, beside, texts

_SHOWN = 10


class Results(dict[str, Column]):
    """A mapping from each column's name to its values, which other libraries' tables take whole."""

    def __init__(self, table: Table, about: About | None = None) -> None:
        super().__init__(table)
        self.about = about or About()

    def to_pandas(self) -> Any:
        """A DataFrame, with the columns' units in `attrs["units"]`."""
        import pandas

        plain = {name: _plain(values) for name, values in self.items()}
        frame = pandas.DataFrame({n: list(v) if v.ndim > 1 else v for n, v in plain.items()})
        units = {name: self.about.meaning(name, values).unit for name, values in self.items()}
        frame.attrs["units"] = {name: unit for name, unit in units.items() if unit}
        return frame

    def to_astropy(self) -> Any:
        """A Table with the units, descriptions and UCDs that a FITS file of these would have."""
        import astropy.table

        columns = [astropy_column(n, _plain(v), self.about.meaning(n, v)) for n, v in self.items()]
        return astropy.table.Table(columns, meta=self.about.keywords())

    def to_geopandas(self) -> Any:
        """A GeoDataFrame of the images' outlines, in their own system if they share one."""
        import geopandas
        import shapely

        if not self.keys() >= {*BOUNDS, "crs"}:
            raise InputError("These images have no georeference; use `to_pandas`.")
        if len(systems := set(self["crs"].tolist()) - {""}) == 1:
            shapes, crs = shapely.box(*(self[side] for side in BOUNDS)), systems.pop()
        else:
            rings, crs = outlines(self), "EPSG:4326"
            shapes, known = np.full(len(rings), None), np.isfinite(rings).all(axis=(1, 2))
            shapes[known] = shapely.polygons(rings[known])
        frame = self.to_pandas().drop(columns=[*BOUNDS, "crs"])
        return geopandas.GeoDataFrame(frame, geometry=shapes, crs=crs)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(max_rows=_SHOWN, show_dimensions=True, index=False)


def _plain(values: Column) -> Column:
    """Without what rides in the dtype."""
    if values.dtype.metadata:
        return values.view(values.dtype.str)
    return texts(values) if values.dtype.kind == "T" else values


def as_given(data: Any, results: Results) -> Any:
    """A DataFrame, an astropy table or an xarray Dataset, if DATA was one. Else, the results."""
    if is_a(data, *XARRAY):
        return _as_dataset(data, results)
    if not is_a(given := as_table(data), FRAME, TABLE):
        return results
    is_frame = is_a(given, FRAME)
    rows = results.pop(INPUT_ROW, None)
    if rows is None:  # A row is a source, of which no one row of DATA tells.
        return results.to_pandas() if is_frame else type(given)(results.to_astropy())
    theirs = {str(name) for name in (*given.columns, *(given.index.names if is_frame else ()))}
    for name in results.keys() - set(results.about.ours):
        if theirs & {name, name.removeprefix("input_")}:
            del results[name]
    return (_beside_frame if is_frame else _beside_table)(given, rows, results)


def _beside_frame(given: Any, rows: Array, results: Results) -> Any:
    import pandas

    theirs = given.iloc[rows]
    ours = results.to_pandas().set_axis(theirs.index)
    names = list(beside(results, {str(name): name for name in theirs}).items())
    renamed = {name: new for new, name in names[len(results) :] if new != str(name)}
    whole = pandas.concat(
        [theirs.rename(columns=renamed), ours], axis=1
    )  # The first gives the kind.
    whole = whole[[*ours.columns, *whole.columns[: theirs.shape[1]]]]
    whole.attrs = ours.attrs | given.attrs
    return whole


def _beside_table(given: Any, rows: Array, results: Results) -> Any:
    ours = results.to_astropy()
    columns = beside(dict(ours.columns), dict(given[rows].columns))
    return type(given)(columns, meta={**given.meta, **ours.meta})


def _as_dataset(given: Any, results: Results) -> Any:
    """On DATA's own dimensions. Where scenes were cut, y and x are those of the tiles' centres."""
    axes, stacked = Axes.of(given), np.strings.partition(results["id"], "#")[0]
    scenes = np.strings.add("0", np.strings.lstrip(stacked, "scene "))
    sizes = {dim: given.sizes[dim] for dim in axes.stack}
    places = np.unravel_index(scenes.astype(int), tuple(sizes.values())) if sizes else ()
    coordinates = {}
    if "x" in results:
        for dim, starts, lengths in ((axes.y, "y", "height"), (axes.x, "x", "width")):
            firsts, place = np.unique(results[starts], return_inverse=True)
            centres = _along(given, axes, dim, firsts + (results[lengths].max() - 1) / 2)
            coordinates[dim] = (dim, centres, given[dim].attrs)
            sizes[dim], places = len(firsts), (*places, place)

    def on_grid(values: Column) -> Column:
        blank = {"U": "", "f": np.nan, "O": None}.get(values.dtype.kind, -1)
        grid = np.full(tuple(sizes.values()), blank, values.dtype)
        grid[places] = values if sizes else values[0]
        return grid

    names = [name for name in results if name in results.about.ours]
    answers = {name: (tuple(sizes), on_grid(_plain(results[name]))) for name in names}
    return _dataset(given, axes, answers, coordinates)


def as_map(given: Any, maps: Table) -> Any:
    """Arrays of (scenes, rows, columns), as they were read, on an xarray's own grid."""
    axes = Axes.of(given)
    dims = (*axes.stack, axes.y, axes.x)
    shape = [given.sizes[dim] for dim in dims]
    turned = north_up(given, axes) if coordinate_system(given, axes) else given
    grid = {dim: turned[dim].variable for dim in dims[-2:] if dim in given.coords}
    return _dataset(given, axes, {n: (dims, each.reshape(shape)) for n, each in maps.items()}, grid)


def _dataset(given: Any, axes: Axes, variables: dict[str, Any], grid: dict[str, Any]) -> Any:
    """With DATA's other coordinates and its coordinate system, and y and x running as its do."""
    import xarray

    kept = {n: c.variable.copy() for n, c in given.coords.items() if set(c.dims) <= {*axes.stack}}
    for each in kept.values():
        each.attrs.pop("GeoTransform", None)  # rioxarray's note of a grid that may not be this.
    crs = coordinate_system(given, axes)
    results = xarray.Dataset(variables, kept | grid, {"crs": crs} if crs else {})
    for dim in grid:
        if results.indexes[dim].is_monotonic_increasing != (given[dim][-1] > given[dim][0]):
            results = results.isel({dim: slice(None, None, -1)})
    return results


def _along(given: Any, axes: Axes, dim: str, pixels: Array) -> Array:
    """The coordinates of these pixels, counted as the scene was read: from the north-west."""
    first, last = map(float, given[dim].values[[0, -1]])
    if coordinate_system(given, axes):
        first, last = sorted((first, last), reverse=dim == axes.y)
    return first + pixels * (last - first) / (given.sizes[dim] - 1)
