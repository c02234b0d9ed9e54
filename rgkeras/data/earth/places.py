"""Where images lie on the Earth, as columns of an image set or of a table of predictions."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.image_set import Rows, Texts
from rgkeras.tables.columns import Table

Floats = NDArray[np.float64]

METRES_A_DEGREE = 111_320
WGS84 = "EPSG:4326"
BOUNDS = ("left", "bottom", "right", "top")
# Of a rotated image's first row. The other two corners lie opposite these.
CORNERS = ("corner1_x", "corner1_y", "corner2_x", "corner2_y")


def place_columns(
    transforms: Floats, crs: Texts, x: Rows, y: Rows, width: Rows, height: Rows
) -> dict[str, NDArray[Any]]:
    """Each pixel window's centre as `lon` and `lat`, and its `BOUNDS` in its own `crs`.

    If any grid is rotated, `CORNERS` too.
    """
    across, down = np.array([x, x + width] * 2), np.repeat([y, y + height], 2, axis=0)
    a, b, c, d, e, f = np.where(crs != "", transforms.T[:6], np.nan)
    east, north = a * across + b * down + c, d * across + e * down + f
    lon, lat = to_lon_lat(crs, east.mean(axis=0), north.mean(axis=0))
    bounds = (east.min(axis=0), north.min(axis=0), east.max(axis=0), north.max(axis=0))
    columns = {"lon": lon - turns(lon), "lat": lat, **dict(zip(BOUNDS, bounds, strict=True))}
    if np.nan_to_num([b, d]).any():
        columns |= dict(zip(CORNERS, (east[0], north[0], east[1], north[1]), strict=True))
    return {**columns, "crs": crs}


def rings(columns: Table) -> Floats:
    """(2, 5, images): east and north around each image, in its own `crs`."""
    bounds = np.array([columns[name] for name in BOUNDS])
    if CORNERS[0] not in columns:
        return bounds[[[0, 2, 2, 0, 0], [1, 1, 3, 3, 1]]]
    first, second = np.split(np.array([columns[name] for name in CORNERS]), 2)
    twice_centre = bounds[:2] + bounds[2:]
    return np.stack([first, second, twice_centre - first, twice_centre - second, first], axis=1)


def outlines(columns: Table) -> Floats:
    """(images, 5, 2) closed rings of longitude and latitude; NaN where unknown.

    One that crosses the antimeridian runs on past 180°.
    """
    lon, lat = to_lon_lat(columns["crs"], *rings(columns))
    for name, rows in by_crs(columns["crs"]):
        if not is_in_degrees(name):
            lon[:, rows] -= turns(lon[:, rows] - lon[0, rows])
    return np.array([lon - turns(lon.min(axis=0)), lat]).T


def turns(longitude: Floats) -> Floats:
    """The multiple of 360° to take off, to leave it from −180° to 180°."""
    return 360 * np.floor((longitude + 180) / 360)


def to_lon_lat(crs: Texts, east: Floats, north: Floats) -> Floats:
    """The last axis has an image's `crs`."""
    points = np.full((2, *east.shape), np.nan)
    for name, rows in by_crs(crs):
        points[..., rows] = reproject(name, WGS84, east[..., rows], north[..., rows])
    return points


def by_crs(crs: Texts) -> Iterator[tuple[str, Rows]]:
    return ((name, np.flatnonzero(crs == name)) for name in np.unique(crs).tolist() if name)


def reproject(source: str, target: str, east: Floats, north: Floats) -> Floats:
    """(2, points). A point that the target cannot hold, such as one in space, becomes NaN."""
    points = np.array(_transformer(source, target).transform(east, north))
    return np.where(np.isfinite(points), points, np.nan)


def is_in_degrees(crs: str) -> bool:
    return bool(_transformer(crs, WGS84).source_crs.is_geographic)


@cache
def _transformer(source: str, target: str) -> Any:
    from pyproj import Transformer  # The server reads scenes, and does without it.

    return Transformer.from_crs(source, target, always_xy=True)
