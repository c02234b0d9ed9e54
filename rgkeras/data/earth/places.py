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


def place_columns(
    transforms: Floats, crs: Texts, x: Rows, y: Rows, width: Rows, height: Rows
) -> dict[str, NDArray[Any]]:
    """Each pixel window's centre as `lon` and `lat`, and its `BOUNDS` in its own `crs`."""
    across, down = np.array([x, x + width] * 2), np.repeat([y, y + height], 2, axis=0)
    a, b, c, d, e, f = np.where(crs != "", transforms.T[:6], np.nan)
    east, north = a * across + b * down + c, d * across + e * down + f
    lon, lat = to_lon_lat(crs, east.mean(axis=0), north.mean(axis=0))
    bounds = (east.min(axis=0), north.min(axis=0), east.max(axis=0), north.max(axis=0))
    return {"lon": lon, "lat": lat, **dict(zip(BOUNDS, bounds, strict=True)), "crs": crs}


def outlines(columns: Table) -> Floats:
    """(images, 5, 2) closed anticlockwise rings of longitude and latitude; NaN where unknown."""
    bounds = np.array([columns[name] for name in BOUNDS])
    east, north = bounds[[0, 2, 2, 0, 0]], bounds[[1, 1, 3, 3, 1]]
    return to_lon_lat(columns["crs"], east, north).T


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


@cache
def _transformer(source: str, target: str) -> Any:
    from pyproj import Transformer  # The server reads scenes, and does without it.

    return Transformer.from_crs(source, target, always_xy=True)
