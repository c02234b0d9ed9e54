"""Labels given as points or polygons on the map.

A point labels the image that holds it. A polygon labels the images whose centres it holds; if it is
too small to hold any, it counts as a point. An image given two classes is left unlabelled.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.earth.places import (
    BOUNDS,
    CORNERS,
    WGS84,
    by_crs,
    is_in_degrees,
    reproject,
    rings,
    turns,
)
from rgkeras.data.earth.vectors import Layer, read_layer
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Texts
from rgkeras.data.labels.names import how_picked, table_labels
from rgkeras.data.labels.placing import NothingLabelledError, Placed, match_ids
from rgkeras.data.rasters.formats import is_vector
from rgkeras.errors import InputError
from rgkeras.tables.columns import (
    KEY_NAMES,
    LABEL_NAMES,
    LATITUDES,
    LONGITUDES,
    column_for,
    find_column,
    listed,
    numbers,
    plain_name,
    texts,
)
from rgkeras.tables.files import read_table

_OTHER_GIS_FILES = (".zip", ".kml", ".kmz", ".gml", ".fgb", ".gdb", ".dbf", ".shx", ".qgz")

type Chosen = Mapping[str, str] | None


class MapLabels(NamedTuple):
    """The labelled points and polygons of one file. A feature of several parts has a row for each.

    Attributes:
        features: Each one's place in the file, from zero.
        ids: Of the images that they were written for, if rgkeras wrote them.
    """

    shapes: Array
    crs: str
    labels: Texts
    picked: Texts
    features: Rows
    ids: Texts

    def shapes_in(self, crs: str, near: float = 0) -> Array:
        """None for any that it cannot hold. In degrees, each is put within 180° of `near`."""
        points, shape = shapely.get_coordinates(self.shapes, return_index=True)
        east, north = reproject(self.crs, crs, *points.T)
        if is_in_degrees(crs):
            starts = np.searchsorted(shape, np.arange(len(self.shapes)))
            if not is_in_degrees(self.crs):  # So that no shape jumps at the antimeridian.
                east -= turns(east - east[starts][shape])
            middles = (np.minimum.reduceat(east, starts) + np.maximum.reduceat(east, starts)) / 2
            east -= turns(middles - near)[shape]
        points = np.column_stack([east, north])
        moved = shapely.set_coordinates(self.shapes.copy(), np.nan_to_num(points))
        moved[shape[np.isnan(points).any(axis=1)]] = None
        return moved


def read_map_labels(path: Path, chosen: Chosen, ids: Texts | None = None) -> MapLabels | None:
    """From a vector file, or a table of longitudes and latitudes.

    None for a table that has no such columns, or whose rows are mostly named by these `ids`.
    """
    if path.suffix.lower() in _OTHER_GIS_FILES:
        raise InputError(f"{path} is not read; give a .gpkg, .geojson or unzipped .shp file.")
    if is_vector(path):
        layer = read_layer(path, lambda fields: _has_label(fields, chosen))
    elif (points := _read_points(path, chosen, ids)) is None:
        return None
    else:
        layer = points
    if not (column := column_for("label", layer.table, chosen, path)):
        if not len(layer.shapes):
            raise NothingLabelledError(f"{path} has no points or polygons.")
        raise InputError(
            f"{path} has no label among {listed(list(layer.table), 12) or 'its properties'}; "
            "name it with --columns label=NAME."
        )
    labels = table_labels(layer.table[column], path)
    shapes, features = _single_parts(np.where(labels == UNLABELLED, np.array(None), layer.shapes))
    if len(lost := np.setdiff1d(np.flatnonzero(labels != UNLABELLED), features)):
        log.warning(f"{path} has labels with no sound shape, counting from 1: {listed(lost + 1)}.")
    if len(lines := features[shapely.get_dimensions(shapes) == 1]):
        raise InputError(f"{path} has a line as feature {lines[0] + 1}; draw points or polygons.")
    if not len(shapes):
        raise NothingLabelledError(f"{path} has no labelled points or polygons.")
    picked = how_picked(layer.table, labels)
    named = texts(layer.table["id"]) if "id" in layer.table else np.full(len(labels), "")
    return MapLabels(
        shapes, layer.crs, labels[features], picked[features], features, named[features]
    )


def _has_label(fields: Sequence[str], chosen: Chosen) -> bool:
    named = (chosen or {}).get("label")
    return find_column(fields, [plain_name(named)] if named else LABEL_NAMES) is not None


def _read_points(path: Path, chosen: Chosen, ids: Texts | None) -> Layer | None:
    table = read_table(path, chosen)
    lon, lat, key = (find_column(table, names) for names in (LONGITUDES, LATITUDES, KEY_NAMES))
    if not (lon and lat):
        return None
    if key and ids is not None and (match_ids(texts(table[key]), ids) >= 0).mean() > 0.5:
        return None
    points = shapely.points(*(numbers(table[name], f"{name} in {path}") for name in (lon, lat)))
    return Layer(points, WGS84, table)


def _single_parts(shapes: Array) -> tuple[Array, Rows]:
    """With each one's feature. Those that are empty, or have a blank for a number, are left out."""
    features = np.arange(len(shapes))
    for _ in range(2):  # A collection may hold multi-polygons.
        shapes, whole = shapely.get_parts(shapes, return_index=True)
        features = features[whole]
    points, shape = shapely.get_coordinates(shapes, return_index=True)
    sound = np.setdiff1d(shape, shape[~np.isfinite(points).all(axis=1)])
    return shapes[sound], features[sound]


def place_on_map(images: ImageSet, path: Path, chosen: Chosen) -> Placed | None:
    """None if the file is a table that labels these images by id."""
    if (given := read_map_labels(path, chosen, images.ids)) is None:
        return None
    own = images.places_of(given.ids)
    if BOUNDS[0] in images.columns and "crs" in images.columns:
        parts, rows = _on_images(given, images, own)
    elif "lon" in images.columns and (own >= 0).any():
        parts, rows = np.flatnonzero(own >= 0), own[own >= 0]
    else:
        raise InputError(
            f"{images.name} has no georeference, so {path} cannot label it; use ids, or if it has "
            "only control points, as radar does, put it on a map with gdalwarp."
        )
    if not len(rows):
        raise NothingLabelledError(lies_elsewhere(path, given, images))
    strays = np.setdiff1d(given.features, given.features[parts])
    outside = {"places on no image, counting from 1": strays + 1}
    return Placed(path, rows, given.labels[parts], given.picked[parts], outside, True)


def _on_images(given: MapLabels, images: ImageSet, own: Rows) -> Array:
    """(2, pairs) of a shape and an image. `own` is the image that each was written for, or −1."""
    pairs = []
    for name, rows in by_crs(images.columns["crs"]):
        corners = rings(
            {key: images.columns[key][rows] for key in (*BOUNDS, *CORNERS) if key in images.columns}
        )
        middle = (corners[0].min() + corners[0].max()) / 2
        part, image = _covered(corners, given.shapes_in(name, near=middle))
        pairs.append([part, rows[image]])
    parts, rows = np.hstack(pairs)
    # Its own image may share its ground with others, of other dates.
    is_at_home = np.isin(given.features[parts], given.features[parts[rows == own[parts]]])
    return np.array([parts, rows])[:, ~is_at_home | (rows == own[parts])]


def lies_elsewhere(path: Path, given: MapLabels, images: ImageSet) -> str:
    lon, lat = (np.nanmean(images.columns[name]) for name in ("lon", "lat"))
    x, y = shapely.bounds(given.shapes[0])[:2]
    return (
        f"Nothing in {path} lies on {images.name}: it starts at ({x:g}, {y:g}), and the "
        f"images are around longitude {lon:.3f}, latitude {lat:.3f}."
    )


def _covered(corners: Array, shapes: Array) -> Array:
    """(2, pairs) of a shape and an image that it labels. `corners` are the images' `rings`."""
    low, high = corners.min(axis=1), corners.max(axis=1)
    held = shapely.STRtree(shapely.points(*(low + high) / 2)).query(shapes, "contains")
    first, last = np.split(shapely.bounds(shapes).T, 2)
    is_small = (last - first).max(axis=0) <= 2 * (high - low).max()
    small = np.setdiff1d(np.flatnonzero(is_small), held[0])
    # A point on the line between two images belongs to one of them.
    nudge = (high - low).min() * np.array([[1e-9], [1e-9 * np.pi]])
    points = shapely.points(*(first + last)[:, small] / 2 + nudge)
    point, image = shapely.STRtree(shapely.polygons(corners.T)).query(points, "intersects")
    return np.hstack([held, [small[point], image]])
