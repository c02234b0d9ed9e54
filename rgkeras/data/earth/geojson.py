"""Writing rows as GeoJSON polygons (RFC 7946), for QGIS or a web map."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.data.earth.places import BOUNDS, outlines
from rgkeras.errors import InputError
from rgkeras.files import PathLike, atomic
from rgkeras.tables.columns import Column, Table

_PLACE = (*BOUNDS, "crs")
_DECIMALS = 7  # About a centimetre.


def check_georeferenced(columns: Table, path: PathLike) -> None:
    """Refuse images that are on no map, before any work is done for them."""
    if not columns.keys() >= set(_PLACE):
        raise InputError(f"{path} needs images with a georeference; write a .csv instead.")


def write_geojson(path: PathLike, chunks: Iterable[Table]) -> None:
    """Stream chunks of rows, which include the images' `columns`, as one feature a row.

    The outline is in longitude and latitude, and the other columns are its properties, with null
    for NaN. The file appears whole or not at all.
    """
    with atomic(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        separator = "\n"
        for chunk in chunks:
            check_georeferenced(chunk, path)
            for feature in _features(chunk):
                file.write(separator + json.dumps(feature, ensure_ascii=False, allow_nan=False))
                separator = ",\n"
        file.write("\n]}\n")


def _features(chunk: Table) -> Iterator[dict[str, Any]]:
    names = [name for name in chunk if name not in _PLACE]
    rows = zip(*(_cells(chunk[name]) for name in names), strict=True)
    for ring, row in zip(outlines(chunk).round(_DECIMALS), rows, strict=True):
        polygon = {"type": "Polygon", "coordinates": [ring.tolist()]}
        yield {
            "type": "Feature",
            "geometry": polygon if np.isfinite(ring).all() else None,
            "properties": dict(zip(names, row, strict=True)),
        }


def _cells(values: Column) -> list[Any]:
    if values.dtype.kind != "f":
        return list(values.tolist())
    shortest = values.astype(str).astype(float)  # Else float32's 0.1 is 0.10000000149011612.
    return list(np.where(np.isfinite(values), shortest.astype(object), np.array(None)).tolist())
