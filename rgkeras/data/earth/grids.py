"""Where a scene's pixels lie, and how much ground each covers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rasterio.transform import Affine

from rgkeras.arrays import Array
from rgkeras.data.earth.places import WGS84, reproject, turns
from rgkeras.data.earth.scenes import open_scene
from rgkeras.data.rasters.formats import Entry
from rgkeras.data.rasters.raster import SCALE_TOLERANCE
from rgkeras.errors import InputError, stop_if_machine_fault

_SEMI_MAJOR, _ECCENTRICITY_SQUARED = 6_378_137, 6.69437999e-3  # WGS 84.


class Box(NamedTuple):
    """A window, in pixels from the top left."""

    x: int
    y: int
    width: int
    height: int

    def grown(self, margin: int) -> Box:
        return Box(
            self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin
        )

    def times(self, factor: int) -> Box:
        return Box(*(factor * each for each in self))

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def parts(self, widest: int, tallest: int) -> list[Box]:
        """Of about equal size, in rows from the top left."""
        across, down = (
            np.linspace(start, start + length, -(-length // most) + 1).astype(int).tolist()
            for start, length, most in (
                (self.x, self.width, widest),
                (self.y, self.height, tallest),
            )
        )
        return [
            Box(left, top, right - left, bottom - top)
            for top, bottom in pairwise(down)
            for left, right in pairwise(across)
        ]


class Grid(NamedTuple):
    """By default, that of a file that cannot be opened. `crs` is blank with no georeference."""

    width: int = 1
    height: int = 1
    transform: Affine = Affine.identity()
    crs: str = ""
    resolution: float | None = None

    @classmethod
    def of(cls, entry: Entry) -> Grid:
        try:
            with open_scene(entry.sources) as scene:
                return cls(
                    scene.width, scene.height, scene.transform, scene.crs_name, scene.resolution
                )
        except InputError as problem:  # It gets a status, and the reason, when it is read.
            stop_if_machine_fault(problem, entry.id)
            return cls()

    def step(self, resolution: float | None) -> int:
        """How many pixels along a side are averaged into one of about this resolution."""
        ratio = resolution / self.resolution if resolution and self.resolution else 1
        return max(min(round(ratio), int(ratio * SCALE_TOLERANCE)), 1)

    def lon_lat(self, x: Array, y: Array) -> Array:
        """Of these pixels' centres; NaN with no georeference."""
        if not self.crs:
            return np.full((2, *np.shape(x)), np.nan)
        lon, lat = reproject(self.crs, WGS84, *(self.transform @ (x + 0.5, y + 0.5)))
        return np.array([lon - turns(lon), lat])

    def areas(self, x: Array, y: Array) -> Array:
        """Square metres on the ellipsoid, whatever the projection; 1 with no georeference."""
        if not self.crs:
            return np.ones(np.shape(x))
        west, east, north, south = (
            _in_space(*self.lon_lat(x + across, y + down))
            for across, down in ((-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5))
        )
        return np.nan_to_num(np.linalg.norm(np.cross(east - west, south - north), axis=-1))


def _in_space(lon: Array, lat: Array) -> Array:
    lon, lat = np.radians(lon), np.radians(lat)
    radius = _SEMI_MAJOR / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(lat) ** 2)
    out, up = radius * np.cos(lat), radius * (1 - _ECCENTRICITY_SQUARED) * np.sin(lat)
    return np.stack([out * np.cos(lon), out * np.sin(lon), up], axis=-1)
