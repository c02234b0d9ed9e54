"""Scenes as an image set of points: a fair sample of their ground, and whatever is labelled."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.earth.grids import Grid
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Texts
from rgkeras.data.maps.reader import BLOCK, PointReader
from rgkeras.data.options import DataOptions
from rgkeras.data.rasters.formats import Entry

SAMPLE = 10_000
_CELLS = 64  # Along a scene.
POINT_ID = re.compile(r"(.*)#x(\d{1,9})_y(\d{1,9})", re.DOTALL)


def open_points(name: str, entries: Sequence[Entry], options: DataOptions) -> ImageSet:
    """Every piece of ground is as likely as any other to be in the sample, which never changes."""
    grids, random = list(map(Grid.of, entries)), np.random.default_rng(0)
    ends = np.cumsum([grid.width * grid.height for grid in grids])
    drawn = random.choice(ends[-1], min(ends[-1], 4 * SAMPLE), replace=False)
    entry = np.searchsorted(ends, drawn, "right")
    y, x = np.divmod(
        drawn - np.append(0, ends)[entry], np.take([grid.width for grid in grids], entry)
    )
    areas = np.empty(len(drawn))
    for number in np.unique(entry).tolist():
        areas[entry == number] = _rough_areas(grids[number], x[entry == number], y[entry == number])
    is_kept = random.random(len(drawn)) * areas.max() <= areas
    points = np.column_stack([entry, x, y])[is_kept][:SAMPLE]
    # A file that cannot be opened, or is very small, still gets a row and a status.
    unmet = np.setdiff1d(np.arange(len(grids)), points[:, 0])
    points = _in_reading_order(np.vstack([points, np.outer(unmet, (1, 0, 0))]))
    reader = PointReader(name, entries, options, grids, points)
    return _image_set(reader, np.arange(len(points)))


def _rough_areas(grid: Grid, x: Rows, y: Rows) -> Array:
    """Of a pixel near each. Reprojecting them all would be a fifth of a small map's time."""
    side = max(grid.width, grid.height) // _CELLS + 1
    _, first, cells = np.unique(
        y // side * _CELLS + x // side, return_index=True, return_inverse=True
    )
    return grid.areas(x[first], y[first])[cells]


def with_points(images: ImageSet, points: Rows) -> tuple[ImageSet, Rows]:
    """The set with any of these (entry, x, y) that it lacks added, and the place of each."""
    old = PointReader.of(images.reader)
    known = set(map(tuple, old.points[images.rows].tolist()))
    new = np.array(list(set(map(tuple, points.tolist())) - known), np.intp).reshape(-1, 3)
    every = np.vstack([old.points, _in_reading_order(new)])
    rows = np.append(images.rows, np.arange(len(old.points), len(every)))
    place = {point: at for at, point in enumerate(map(tuple, every[rows].tolist()))}
    places = np.array([place[point] for point in map(tuple, points.tolist())], np.intp)
    given = np.union1d(old.given, rows[places])
    reader = PointReader(old.name, old.entries, old.options, old.grids, every, given)
    return replace(_image_set(reader, rows), notes=images.notes), places


def named_points(reader: PointReader, ids: Texts) -> Rows:
    """The (entry, x, y) of those of these ids that name a pixel of the reader's scenes."""
    entries = {entry.id: number for number, entry in enumerate(reader.entries)}
    named = (found.groups() for name in ids.tolist() if (found := POINT_ID.fullmatch(name.strip())))
    points = [(entries[scene], int(x), int(y)) for scene, x, y in named if scene in entries]
    inside = [
        (at, x, y)
        for at, x, y in points
        if x < reader.grids[at].width and y < reader.grids[at].height
    ]
    return np.array(inside, np.intp).reshape(-1, 3)


def _in_reading_order(points: Rows) -> Rows:
    entry, x, y = points.T
    return points[np.lexsort([x, y, x // BLOCK, y // BLOCK, entry])]


def _image_set(reader: PointReader, rows: Rows) -> ImageSet:
    entry, x, y = (points := reader.points[rows]).T
    ids = np.array([f"{reader.entries[at].id}#x{x}_y{y}" for at, x, y in points.tolist()])
    columns: dict[str, Array] = {"x": x, "y": y}
    if any(grid.crs for grid in reader.grids):
        lon, lat = positions = np.empty((2, len(rows)))
        for number in np.unique(entry).tolist():
            own = entry == number
            positions[:, own] = reader.grids[number].lon_lat(x[own], y[own])
        columns |= {
            "lon": lon,
            "lat": lat,
            "crs": np.array([grid.crs for grid in reader.grids])[entry],
        }
    return ImageSet(
        reader.name, reader, rows, ids, np.full(len(rows), UNLABELLED), columns, is_of_points=True
    )
