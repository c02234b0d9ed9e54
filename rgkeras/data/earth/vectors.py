"""Reading GeoPackages, shapefiles and GeoJSON, by pyogrio."""

import json
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from pyproj import CRS

from rgkeras.arrays import Array
from rgkeras.errors import InputError
from rgkeras.in_memory import InMemory
from rgkeras.tables.columns import Column, Table, listed

_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
# Given a bare path, pyogrio would cut it at any "!" or ";".
_SOURCES = {".gpkg": 'GPKG:"{}"', ".shp": "/vsisubfile/0,{}"}


class Layer(NamedTuple):
    """One row a feature.

    Attributes:
        shapes: Of shapely, in `crs`, with east before north; None where a feature has none.
        table: Numbers have NaN for a blank, and the rest is text.
    """

    shapes: Array
    crs: str
    table: Table


def read_layer(path: Path, is_wanted: Callable[[Sequence[str]], object] = bool) -> Layer:
    """The features of a file. Of several layers, it takes the one whose fields are wanted."""
    if isinstance(path, InMemory):
        return path.parsed
    if not path.is_file():
        raise InputError(f"{path} is not a file; give the path of a layer.")
    import pyogrio  # It brings pandas and geopandas, which labels in a table do without.
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings(action="ignore"):  # Of what GDAL mends, such as an open ring.
            source = _source(path)
            about, _, shapes, columns = pyogrio.raw.read(
                source, _only_layer(source, path, is_wanted), force_2d=True, datetime_as_string=True
            )
    except InputError:
        raise
    except (DataSourceError, DataLayerError, ValueError, RecursionError) as error:
        reason = str(error).partition(";")[0].partition(" Set SHAPE_")[0].rstrip(".")
        raise InputError(f"{path} cannot be read ({reason:.200}); export it again.") from None
    crs = CRS(about["crs"]) if about["crs"] else None
    if not crs or not (crs.is_projected or crs.is_geographic) or crs.name.startswith("Undefined"):
        raise InputError(
            f"{path} has no coordinate system (a shapefile's is in the .prj beside it); "
            "assign one in QGIS, or with ogr2ogr -a_srs."
        )
    shapes = shapely.from_wkb(shapes, on_invalid="fix")
    shapes[shapely.is_empty(shapes)] = None
    return Layer(
        shapes, about["crs"], dict(zip(about["fields"], map(_plain, columns), strict=True))
    )


def _source(path: Path) -> str:
    """What to tell GDAL, which would else go by content, and may then read any file or address."""
    kind = path.suffix.lower()
    if kind not in _SIGNATURES:
        return f"GeoJSON:{_strict_geojson(path)}"
    with path.open("rb") as file:
        if not file.read(16).startswith(_SIGNATURES[kind]):
            raise ValueError(f"it is not a {kind} file")
    return _SOURCES[kind].format(path.absolute())


def _strict_geojson(path: Path) -> str:
    """With each `type`, which scripts often leave out."""
    match document := json.loads(path.read_bytes(), object_pairs_hook=_without_links):
        case {"features": [*features]} if all(isinstance(each, dict) for each in features):
            pass
        case {"geometry": _}:
            features = [document]
        case _:
            raise ValueError("it has no features")
    features = [each | {"type": "Feature"} for each in features]
    crs = {"crs": document["crs"]} if document.get("crs") else {}
    return json.dumps({"type": "FeatureCollection", **crs, "features": features})


def _without_links(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """GDAL would fetch a coordinate system that is given by its address, at any depth."""
    for key, value in members:
        is_crs = key.lower().startswith("crs") and isinstance(value, dict)
        if is_crs and any(str(it).lower().startswith(("link", "url")) for it in value.values()):
            raise ValueError("its coordinate system is a link")
    return dict(members)


def _only_layer(source: str, path: Path, is_wanted: Callable[[Sequence[str]], object]) -> str:
    import pyogrio

    names = [name for name, kind in pyogrio.list_layers(source) if kind]
    if len(names) > 1:
        layers = {name: pyogrio.read_info(source, name) for name in names}
        wanted = [n for n, its in layers.items() if its["features"] and is_wanted(its["fields"])]
        names = wanted or names
    if len(names) != 1:
        held = f"the layers {listed(names)}" if names else "no layer of shapes"
        raise InputError(f"{path} has {held}; export one layer to a file of its own.")
    return str(names[0])


def _plain(values: Column) -> Column:
    if values.dtype.kind in "iuf":
        return values
    return np.array(["" if cell is None else str(cell).strip() for cell in values], str)
