"""Labels given as points or polygons on the map.

A point labels the image that holds it. A polygon labels the images whose centres it holds; if it is
too small to hold any, it counts as a point. An image given two classes is left unlabelled.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio.crs import CRS
from scipy.spatial import KDTree

from rgkeras.console import log
from rgkeras.data.columns import KEY_NAMES, column_for, find_column, listed, numbers, texts
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Texts
from rgkeras.data.labels import match_ids, one_spelling
from rgkeras.data.places import BOUNDS, WGS84, Floats, by_crs, reproject
from rgkeras.data.tables import read_table
from rgkeras.errors import InputError

_LONGITUDES = ("lon", "longitude", "long", "lng", "x")
_LATITUDES = ("lat", "latitude", "y")


class _Shape(NamedTuple):
    """A point, as one ring of one vertex; or a polygon, as its outline and holes."""

    feature: int
    rings: list[Floats]


def label_by_points(
    images: ImageSet, path: Path, chosen: Mapping[str, str] | None
) -> ImageSet | None:
    """From a table of longitude, latitude and label. None if it labels these images by id."""
    table = read_table(path)
    lon, lat = find_column(table, _LONGITUDES), find_column(table, _LATITUDES)
    key = find_column(table, KEY_NAMES)
    if not (lon and lat) or (key and (match_ids(texts(table[key]), images.ids) >= 0).mean() > 0.5):
        return None
    points = np.column_stack([numbers(table[name], f"{name} in {path}") for name in (lon, lat)])
    shapes = [_Shape(row, [point[None]]) for row, point in enumerate(points)]
    return _label(images, path, shapes, WGS84, _labels(table, chosen, path))


def label_by_geojson(images: ImageSet, path: Path, chosen: Mapping[str, str] | None) -> ImageSet:
    if "crs" not in images.columns:
        raise InputError(f"{images.name} has no georeference, so {path} cannot label it; use ids.")
    try:
        document = json.loads(path.read_bytes())
        features = document.get("features", [document])
        shapes = [
            _Shape(number, rings)
            for number, feature in enumerate(features)
            for rings in _parts(feature["geometry"])
        ]
        properties = [feature.get("properties") or {} for feature in features]
        # The standard has only longitude and latitude, but QGIS writes a layer's own system.
        crs = (document.get("crs") or {}).get("properties", {}).get("name", WGS84)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not GeoJSON points or polygons ({error!r:.100}).") from None
    table = {
        name: np.array([_text(each.get(name)) for each in properties])
        for name in dict.fromkeys(name for each in properties for name in each)
    }
    return _label(images, path, shapes, _by_code(crs, path), _labels(table, chosen, path))


def _text(value: Any) -> str:
    return UNLABELLED if value is None else str(value).strip()


def _by_code(name: Any, path: Path) -> str:
    code = str(name).rpartition(":")[2]
    try:
        return WGS84 if code == "CRS84" else str(CRS.from_epsg(int(code)))
    except ValueError:
        raise InputError(f"{path} is in the unknown system {name}; export it as {WGS84}.") from None


def _parts(geometry: Mapping[str, Any] | None) -> Iterator[list[Floats]]:
    if not geometry:
        return
    kind = geometry["type"].removeprefix("Multi")
    if kind not in ("Point", "Polygon"):
        raise ValueError(f"it has a {geometry['type']}")
    parts = [geometry["coordinates"]] if kind == geometry["type"] else geometry["coordinates"]
    for part in filter(None, parts):
        rings = [[part]] if kind == "Point" else part
        yield [np.array(ring, float)[:, [0, 1]] for ring in rings]


def _labels(
    table: Mapping[str, NDArray[Any]], chosen: Mapping[str, str] | None, path: Path
) -> Texts:
    if not (name := column_for("label", table, chosen, path)):
        raise InputError(
            f"{path} has no label among {listed(list(table), 12) or 'its properties'}; "
            "name it with --columns label=NAME."
        )
    return texts(table[name])


def _label(
    images: ImageSet, path: Path, shapes: Sequence[_Shape], crs: str, labels: Texts
) -> ImageSet:
    labels = one_spelling(labels, images.classes)
    shapes = [shape for shape in shapes if labels[shape.feature] != UNLABELLED]
    if not shapes:
        raise InputError(f"{path} has no labelled points or polygons.")
    pairs = [
        (feature, row)
        for name, rows in by_crs(images.columns["crs"])
        for feature, covered in _covered(images[rows], _reprojected(shapes, crs, name))
        for row in rows[covered]
    ]
    if not pairs:
        lon, lat = (np.nanmean(images.columns[name]) for name in ("lon", "lat"))
        x, y = shapes[0].rings[0][0]
        raise InputError(
            f"Nothing in {path} lies on {images.name}: it starts at ({x:g}, {y:g}), and the "
            f"images are around longitude {lon:.3f}, latitude {lat:.3f}."
        )
    features, rows = np.array(pairs).T
    outside = np.setdiff1d([shape.feature for shape in shapes], features) + 1
    applied = np.full(len(images), UNLABELLED, labels.dtype)
    applied[rows] = labels[features]
    mixed = np.unique(rows[applied[rows] != labels[features]])
    applied[mixed] = UNLABELLED
    if len(outside):
        log.warning(f"{path} has places on no image, counting from 1: {listed(outside, 20)}.")
    if len(mixed):
        names = listed(images.ids[mixed], 20)
        log.warning(f"{path} has images in two classes, left unlabelled: {names}.")
    if rare := [name for name in np.unique(labels) if name and (applied == name).sum() < 2]:
        log.warning(f"{path} has classes with fewer than two images: {listed(rare, 20)}.")
    return replace(images, labels=applied)


def _reprojected(shapes: Sequence[_Shape], source: str, target: str) -> Iterator[_Shape]:
    rings = [ring for shape in shapes for ring in shape.rings]
    vertices = reproject(source, target, *np.concatenate(rings).T).T
    moved = iter(np.split(vertices, np.cumsum([len(ring) for ring in rings])))
    return (_Shape(shape.feature, [next(moved) for _ in shape.rings]) for shape in shapes)


def _covered(images: ImageSet, shapes: Iterator[_Shape]) -> Iterator[tuple[int, Rows]]:
    low, high = np.split(np.column_stack([images.columns[name] for name in BOUNDS]), 2, axis=1)
    centres = (low + high) / 2
    tree, reach = KDTree(centres), (high - low).max() / 2
    for feature, rings in shapes:
        outline = rings[0]
        if not np.isfinite(outline).all():
            continue
        middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
        radius = np.ptp(outline, axis=0).max() / 2 + reach
        near = np.array(tree.query_ball_point(middle, radius, p=np.inf), np.intp)
        inside = _inside(centres[near], rings)
        if not inside.any() and radius <= 3 * reach:
            inside = ((low[near] <= middle) & (middle < high[near])).all(axis=1)
        yield feature, near[inside]


def _inside(points: Floats, rings: Sequence[Floats]) -> NDArray[np.bool_]:
    """The even-odd rule: a ray from a point inside crosses the rings an odd number of times."""
    inside = np.zeros(len(points), bool)
    x, y = points.T
    for ring in rings:
        for (x0, y0), (x1, y1) in zip(ring, np.roll(ring, 1, axis=0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside
