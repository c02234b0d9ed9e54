"""Labels on pixels: from points, polygons, a class raster, or a table of pixels' ids."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from rgkeras.arrays import Array
from rgkeras.data.earth.grids import Grid
from rgkeras.data.earth.map_labels import Chosen, MapLabels, lies_elsewhere, read_map_labels
from rgkeras.data.image_set import ImageSet, Rows
from rgkeras.data.labels.placing import NothingLabelledError, Placed, place_by_ids
from rgkeras.data.maps.class_raster import sample_class_raster
from rgkeras.data.maps.points import named_points, with_points
from rgkeras.data.maps.reader import PointReader
from rgkeras.data.rasters.formats import is_class_raster, is_vector
from rgkeras.data.sky import unit_vectors
from rgkeras.tables.columns import texts
from rgkeras.tables.files import read_table

MOST_SCORED, MOST_LEARNT = 20_000, 2_000
# To learn from, a file's features share so many pixels; but each polygon may have a few.
_SHARED, _FEW, _MANY = 600, 8, 100
_MOST_TRIED = 250_000
_HALVINGS = 5


class PixelLabeller:
    """Places one file's labels after another, adding the pixels that they need to `images`.

    Args:
        to_score: A polygon stands for all its pixels. To learn from, it stands for a few, as its
            pixels are much alike, and would drown the points.
    """

    def __init__(self, images: ImageSet, to_score: bool = False) -> None:
        self.images, self._reader, self._to_score = images, PointReader.of(images.reader), to_score
        self._leaders: dict[int, int] = {}

    def place(self, path: Path, chosen: Chosen) -> Placed:
        if is_class_raster(path):
            most = MOST_SCORED if self._to_score else MOST_LEARNT
            points, labels = sample_class_raster(path, self._reader, most, self._to_score)
            return Placed(path, self._added(points), labels, np.full(len(labels), ""), {}, True)
        if not is_vector(path):
            columns = read_table(path, chosen, as_text=True).values()
            named = max((named_points(self._reader, texts(each)) for each in columns), key=len)
            if len(named):
                self._added(named)
                return place_by_ids(self.images, path, chosen)
        if (given := read_map_labels(path, chosen)) is None:
            return place_by_ids(self.images, path, chosen)
        return self._place_shapes(path, given)

    def _place_shapes(self, path: Path, given: MapLabels) -> Placed:
        # A point that was written for one scene does not label another date of the same ground.
        own = [named_points(self._reader, name)[:, 0] for name in given.ids[:, None]]
        found = [
            (part, entry, x, y)
            for entry, grid in enumerate(self._reader.grids)
            if grid.crs
            for part, x, y in self._covered(given, grid)
            if (own[part] == entry).all()
        ]
        if not found:
            raise NothingLabelledError(self._why_none(path, given))
        parts, points = np.split(np.array(found), [1], axis=1)
        parts, places = parts[:, 0], self._added(points)
        features = given.features[parts]
        leaders = dict(zip(features.tolist(), places.tolist(), strict=True))
        self._leaders |= {at: leaders[each] for at, each in zip(places, features, strict=True)}
        strays = {"places on no scene, counting from 1": np.setdiff1d(given.features, features) + 1}
        return Placed(path, places, given.labels[parts], given.picked[parts], strays, True)

    def _covered(self, given: MapLabels, grid: Grid) -> list[tuple[int, int, int]]:
        """Each shape's number, with the x and y of a pixel that it labels."""
        middle = (grid.transform @ (grid.width / 2, grid.height / 2))[0]
        shapes = shapely.transform(
            given.shapes_in(grid.crs, near=middle),
            lambda east, north: ~grid.transform @ (east, north),
            interleaved=False,
        )
        is_area = (shapely.get_dimensions(shapes) == 2) & np.isfinite(shapely.area(shapes))
        shapes[is_area] = shapely.intersection(
            shapely.make_valid(shapes[is_area]), shapely.box(0, 0, grid.width, grid.height)
        )
        areas = np.nan_to_num(shapely.area(shapes))
        if self._to_score:
            wanted = areas * MOST_SCORED / max(areas.sum(), 1)
        else:
            wanted = np.minimum(2 * np.sqrt(areas), np.clip(_SHARED / len(shapes), _FEW, _MANY))
        return [
            (part, x, y)
            for part in np.flatnonzero(~shapely.is_empty(shapes)).tolist()
            for x, y in _pixels_in(shapes[part], math.ceil(wanted[part])).tolist()
            if 0 <= x < grid.width and 0 <= y < grid.height
        ]

    def _added(self, points: Rows) -> Rows:
        self.images, places = with_points(self.images, points)
        return places

    def _why_none(self, path: Path, given: MapLabels) -> str:
        if "lon" not in self.images.columns:
            return f"{self.images.name} has no georeference, so {path} cannot label it; use ids."
        return lies_elsewhere(path, given, self.images)

    def grouped(self) -> ImageSet:
        """`images`, in groups that keep each polygon whole.

        To learn from, those are blocks of ground with about as many labels each: neighbouring
        pixels are alike, and must be held out together.
        """
        leaders = np.array([self._leaders.get(at, at) for at in range(len(self.images))])
        if self._to_score:
            return replace(self.images, groups=leaders)
        columns = self.images.columns
        reader = PointReader.of(self.images.reader)
        entry, x, y = reader.points[self.images.rows].T
        positions = np.column_stack([x, y, entry * 1e6])
        if "lon" in columns and np.isfinite(columns["lon"]).all():
            positions = unit_vectors(columns["lon"], columns["lat"])
        is_given = np.isin(self.images.rows, reader.given)
        return replace(self.images, groups=_blocks(positions[leaders], is_given))


def _pixels_in(shape: shapely.Geometry, most: int) -> Rows:
    """(pixels, 2): some of those whose centres it holds, or else the one that it lies on."""
    if most:
        left, top, right, bottom = shape.bounds
        tried = (right - left) * (bottom - top) / _MOST_TRIED
        every = int(math.sqrt(max(shape.area / most / 4, tried, 1)))
        lattice = np.mgrid[int(left) : int(right) + 1 : every, int(top) : int(bottom) + 1 : every]
        inside = lattice[:, shapely.contains_xy(shape, *(lattice + 0.5))].T
        if len(inside):
            return np.random.default_rng(0).permutation(inside)[:most]
    point = shapely.get_coordinates(shapely.point_on_surface(shape))
    return np.floor(np.nan_to_num(point, nan=-1).clip(-1, 1e9)).astype(np.intp)


def _blocks(positions: Array, counts: Array) -> Rows:
    """Halve the ground across its longest side again and again, at the median of what counts."""
    blocks = np.zeros(len(positions), np.intp)
    for _ in range(_HALVINGS):
        blocks *= 2
        for block in np.unique(blocks[counts]).tolist():
            distinct = np.unique(positions[counts & (blocks == block)], axis=0)
            axis = np.ptp(distinct, axis=0).argmax()
            blocks[(blocks == block) & (positions[:, axis] > np.median(distinct[:, axis]))] += 1
    return blocks
