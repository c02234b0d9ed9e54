"""Writing rows as points or outlines, in a GeoPackage, GeoJSON or a shapefile.

pyogrio and shapely are imported late: every command imports this, and the server lacks them.
"""

import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.earth.places import BOUNDS, CORNERS, WGS84, outlines
from rgkeras.errors import InputError
from rgkeras.files import PathLike, atomic, companions, final_name
from rgkeras.tables.columns import Column, Table, beside, numbers

_DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".shp": "ESRI Shapefile"}
_OUTLINE, _POINT = (*BOUNDS, "crs"), ("lon", "lat")
_RESERVED = ("fid", "geom")  # By a GeoPackage.
_ROWS_A_WRITE = 50_000


def check_georeferenced(columns: Table, path: PathLike) -> None:
    """Refuse images that are on no map, before any work is done for them."""
    if not columns.keys() >= set(_POINT):
        raise InputError(f"{path} needs images with a georeference; write a .csv instead.")


def with_places(table: Table, columns: Table) -> Table:
    """These rows, with those of their images' columns that say where they are."""
    places = (name for name in (*_POINT, *_OUTLINE, *CORNERS) if name in columns)
    return {**table, **{name: columns[name] for name in places}}


def write_layer(path: Path, chunks: Iterable[Table]) -> None:
    """Stream chunks of rows as features in WGS 84. The file appears whole or not at all.

    A row with bounds is an outline, and one with only `lon` and `lat` is a point. The other columns
    are its attributes, with null for NaN.
    """
    import pyogrio
    import shapely

    suffix = path.suffix.lower()
    is_geojson = suffix == ".geojson"
    # pyogrio cannot write to a path with a "!" or ";" in it.
    with tempfile.TemporaryDirectory() as folder, atomic(path) as scratch:
        draft = Path(folder, f"layer{suffix}")
        for shapes, table in _batches(chunks, path):
            is_of_points = not table.keys() >= set(_OUTLINE)
            table = {key: table[key] for key in table if key not in (*_OUTLINE, *CORNERS)}
            with warnings.catch_warnings(action="ignore"):  # A shapefile shortens names.
                pyogrio.raw.write(
                    draft,
                    shapely.to_wkb(shapes),
                    list(table.values()),
                    [*beside(dict.fromkeys(_RESERVED), table)][len(_RESERVED) :],
                    layer=None if suffix == ".shp" else final_name(path).stem,
                    driver=_DRIVERS[suffix],
                    geometry_type="Point" if is_of_points else "MultiPolygon",
                    promote_to_multi=not (is_of_points or is_geojson),
                    crs=WGS84,
                    append=draft.exists(),
                    # GDAL before 3.7, as in older QGIS, warns of later versions.
                    dataset_options={"VERSION": "1.2"} if suffix == ".gpkg" else None,
                    layer_options={"RFC7946": "YES"} if is_geojson else None,
                )
        for written, place in zip(
            *([each, *companions(each)] for each in (draft, scratch)), strict=True
        ):
            if written.exists():
                shutil.move(written, place)


def _batches(chunks: Iterable[Table], path: Path) -> Iterator[tuple[Array, Table]]:
    """Shapes and columns of many chunks at once, as each write opens the file anew."""
    held: list[tuple[Array, Table]] = []

    def joined() -> tuple[Array, Table]:
        shapes, tables = zip(*held, strict=True)
        names = [name for name in tables[0] if name not in CORNERS]
        held.clear()
        return np.concatenate(shapes), {n: _cells([each[n] for each in tables]) for n in names}

    for chunk in chunks:
        check_georeferenced(chunk, path)
        held.append((_shapes(chunk), chunk))
        if sum(len(shapes) for shapes, _ in held) >= _ROWS_A_WRITE:
            yield joined()
    if held:
        yield joined()


def _cells(parts: list[Column]) -> Column:
    values = np.concatenate(parts)
    return values.astype(object) if values.dtype.kind in "UT" else values


def _shapes(chunk: Table) -> Array:
    import shapely

    if not chunk.keys() >= set(_OUTLINE):
        points = np.column_stack([numbers(chunk[name], name) for name in _POINT])
        return np.where(np.isfinite(points).all(axis=1), shapely.points(points), np.array(None))
    rings = outlines(chunk)
    shapes = np.full(len(rings), None)
    is_known = np.isfinite(rings).all(axis=(1, 2))
    shapes[is_known] = shapely.polygons(rings[is_known])
    # RFC 7946 cuts a shape at the antimeridian, or else it would be drawn around the world.
    for at in np.flatnonzero(is_known & (rings[..., 0] > 180 + 1e-7).any(axis=1)):
        sides = shapely.polygons([rings[at], rings[at] - (360, 0)])
        parts = shapely.get_parts(shapely.clip_by_rect(sides, -180, -90, 180, 90))
        shapes[at] = shapely.multipolygons(parts)
    return shapes
