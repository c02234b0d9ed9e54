"""Labels given as points or polygons on the map.

A point labels the image that holds it. A polygon labels the images whose centres it holds; if it is
too small to hold any, it counts as a point. An image given two classes is left unlabelled.
"""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError
from shapely.geometry import shape

from rgkeras.arrays import Array
from rgkeras.data.earth.places import BOUNDS, WGS84, by_crs, reproject
from rgkeras.data.image_set import UNLABELLED, ImageSet
from rgkeras.data.labels.names import how_picked, table_labels
from rgkeras.data.labels.placing import NothingLabelledError, Placed, match_ids
from rgkeras.errors import InputError
from rgkeras.tables.columns import (
    KEY_NAMES,
    LATITUDES,
    LONGITUDES,
    Table,
    column_for,
    find_column,
    listed,
    numbers,
    texts,
)
from rgkeras.tables.files import read_table

type Chosen = Mapping[str, str] | None


def place_by_points(images: ImageSet, path: Path, chosen: Chosen) -> Placed | None:
    """From a table of longitude, latitude and label. None if it labels these images by id."""
    table = read_table(path, chosen)
    lon, lat, key = (find_column(table, names) for names in (LONGITUDES, LATITUDES, KEY_NAMES))
    if not (lon and lat) or (key and (match_ids(texts(table[key]), images.ids) >= 0).mean() > 0.5):
        return None
    points = shapely.points(*(numbers(table[name], f"{name} in {path}") for name in (lon, lat)))
    return _placed(images, path, points, WGS84, table, chosen)


def place_by_geojson(images: ImageSet, path: Path, chosen: Chosen) -> Placed:
    if "crs" not in images.columns:
        raise InputError(f"{images.name} has no georeference, so {path} cannot label it; use ids.")
    try:
        document = json.loads(path.read_bytes())
        features = document.get("features", [document])
        shapes = np.array([shape(f["geometry"]) if f["geometry"] else None for f in features])
        if (shapely.get_dimensions(shapes) == 1).any():
            raise ValueError("it has a LineString")
        properties = [feature.get("properties") or {} for feature in features]
        # The standard has only longitude and latitude, but QGIS writes a layer's own system.
        name = (document.get("crs") or {}).get("properties", {}).get("name", WGS84)
        crs = CRS("OGC:CRS84" if name.endswith("CRS84") else int(name.split(":")[-1])).to_wkt()
    except CRSError:
        raise InputError(f"{path} is in the unknown system {name}; export it as {WGS84}.") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        shapely.errors.ShapelyError,
    ) as error:
        raise InputError(f"{path} is not GeoJSON points or polygons ({error!r:.100}).") from None
    table = {
        key: np.array(
            ["" if each.get(key) is None else str(each[key]).strip() for each in properties]
        )
        for key in dict.fromkeys(key for each in properties for key in each)
    }
    return _placed(images, path, shapes, crs, table, chosen)


def _placed(
    images: ImageSet, path: Path, shapes: Array, crs: str, table: Table, chosen: Chosen
) -> Placed:
    if not (column := column_for("label", table, chosen, path)):
        raise InputError(
            f"{path} has no label among {listed(list(table), 12) or 'its properties'}; "
            "name it with --columns label=NAME."
        )
    labels = table_labels(table[column], path)
    shapes[labels == UNLABELLED] = None
    parts, features = shapely.get_parts(shapes, return_index=True)
    if not len(parts):
        raise NothingLabelledError(f"{path} has no labelled points or polygons.")
    pairs = []
    for name, rows in by_crs(images.columns["crs"]):
        moved = shapely.transform(parts, partial(reproject, crs, name), interleaved=False)
        part, image = _covered(np.array([images.columns[side][rows] for side in BOUNDS]), moved)
        pairs.append([features[part], rows[image]])
    placed, rows = np.hstack(pairs)
    if not len(rows):
        lon, lat = (np.nanmean(images.columns[name]) for name in ("lon", "lat"))
        x, y = shapely.bounds(parts[0])[:2]
        raise NothingLabelledError(
            f"Nothing in {path} lies on {images.name}: it starts at ({x:g}, {y:g}), and the "
            f"images are around longitude {lon:.3f}, latitude {lat:.3f}."
        )
    outside = {"places on no image, counting from 1": np.setdiff1d(features, placed) + 1}
    return Placed(path, rows, labels[placed], how_picked(table, labels)[placed], outside, True)


def _covered(bounds: Array, shapes: Array) -> Array:
    """(2, pairs) of a shape and an image that it labels."""
    low, high = np.split(bounds, 2)
    held = shapely.STRtree(shapely.points(*(low + high) / 2)).query(shapes, "contains")
    first, last = np.split(shapely.bounds(shapes).T, 2)
    is_small = (last - first).max(axis=0) <= 2 * (high - low).max()
    small = np.setdiff1d(np.flatnonzero(is_small), held[0])
    # A point on the line between two images belongs to one of them.
    boxes = shapely.STRtree(shapely.box(*low, *np.nextafter(high, -np.inf)))
    point, image = boxes.query(shapely.points(*(first + last)[:, small] / 2))
    return np.hstack([held, [small[point], image]])
