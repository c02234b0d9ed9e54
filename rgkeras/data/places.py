"""Where images lie on the Earth, as columns of an image set or of a table of predictions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.columns import Table
from rgkeras.data.image_set import Rows, Texts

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
    left, bottom, right, top = (columns[name] for name in BOUNDS)
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    ring = [np.stack(to_lon_lat(columns["crs"], *corner), axis=1) for corner in corners]
    return np.stack([*ring, ring[0]], axis=1)


def to_lon_lat(crs: Texts, east: Floats, north: Floats) -> tuple[Floats, Floats]:
    lon, lat = np.full((2, len(crs)), np.nan)
    for name, rows in by_crs(crs):
        lon[rows], lat[rows] = reproject(name, WGS84, east[rows], north[rows])
    return lon, lat


def by_crs(crs: Texts) -> Iterator[tuple[str, Rows]]:
    return ((name, np.flatnonzero(crs == name)) for name in np.unique(crs).tolist() if name)


def reproject(source: str, target: str, east: Floats, north: Floats) -> Floats:
    """(2, points). A point that the target cannot hold, such as one in space, becomes NaN."""
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    try:
        points = np.array(transform(source, target, east.tolist(), north.tolist()))
    except CPLE_BaseError:  # One such point fails them all.
        if len(east) == 1:
            return np.full((2, 1), np.nan)
        halves = zip(np.array_split(east, 2), np.array_split(north, 2), strict=True)
        return np.hstack([reproject(source, target, *half) for half in halves])
    return np.where(np.isfinite(points), points, np.nan)
