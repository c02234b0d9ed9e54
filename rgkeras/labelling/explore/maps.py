"""The planes that the archive can be seen on, and what lies in a part of one."""

from typing import Any, NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import Rows
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.explore.layout import Layout

type Box = tuple[float, float, float, float]  # The least x and y, then the greatest.


class Map(NamedTuple):
    """
    Attributes:
        order: The places of the images that are on it, shuffled. So the first few in any box are a
            fair sample, and stay in sight as the box shrinks.
        stretch: The width of a unit of x on the screen, where one of y is 1.
        axes: Their names, if they are in degrees.
    """

    x: Array
    y: Array
    order: Rows
    stretch: float = 1
    axes: tuple[str, ...] = ()

    def within(self, box: Box) -> Rows:
        left, bottom, right, top = box
        is_in = (self.x >= left) & (self.x <= right) & (self.y >= bottom) & (self.y <= top)
        return self.order[is_in[self.order]]

    def frame(self) -> dict[str, Any]:
        box = [float(end(each)) for end in (np.nanmin, np.nanmax) for each in (self.x, self.y)]
        return {"box": box, "stretch": self.stretch, "axes": self.axes}


def maps_of(archive: Archive, layout: Layout) -> dict[str, Map]:
    order = np.random.default_rng(0).permutation(len(archive))
    x, y = layout.xy.T.astype(float, order="C")
    maps = {"Likeness": Map(x, y, order)}
    positions = archive.images.positions
    if positions and all(each.dtype.kind in "fi" for each in positions.values()):
        x, y = (np.asarray(each, float) for each in positions.values())
        if len(order := order[np.isfinite(x + y)[order]]):
            x, narrowing = _in_one_piece(x), max(np.cos(np.radians(np.median(y[order]))), 0.1)
            if "ra" in positions:  # East is to the left.
                maps["Sky"] = Map(x, y, order, -float(narrowing), ("RA", "Dec"))
            else:
                maps["Ground"] = Map(x, y, order, float(narrowing), ("Longitude", "Latitude"))
    return maps


def _in_one_piece(longitudes: Array) -> Array:
    """The circle is cut at its widest gap, so that a field across 0° or 180° stays whole."""
    known = np.sort(longitudes[np.isfinite(longitudes)] % 360)
    start = known[np.diff(known, prepend=known[-1] - 360).argmax()]
    return np.where(longitudes % 360 < start, 360, 0) + longitudes % 360
