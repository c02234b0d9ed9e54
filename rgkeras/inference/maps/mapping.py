"""A map of a whole scene, window by window, in constant memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.console import progress
from rgkeras.data.earth.grids import Box, Grid
from rgkeras.data.image_set import ImageSet
from rgkeras.data.maps.reader import PointReader
from rgkeras.data.rasters.ground import OK, STATUSES, UNFAMILIAR
from rgkeras.inference.journal import Journal
from rgkeras.inference.maps.seasons import out_of_season
from rgkeras.inference.model import Model
from rgkeras.parallel import Mapper, in_order
from rgkeras.tables.where import matching

_TALLEST, _VALUES = 512, 6_000_000  # Of a window. A wide one suits a file stored in strips.
_AT_ONCE = 140  # Pixels a side that the network takes.
_LEFT_OUT = len(STATUSES)


class Mapped(NamedTuple):
    """One window's answers, on the scene's own grid.

    Attributes:
        place: The scene's number, then a `Box`.
        bands: (2, rows, columns): the class, counted from 1, or 0; and confidence in per cent.
        status: Places in `STATUSES`, or one beyond them where `--where` leaves a pixel out.
    """

    place: Array
    bands: Array
    status: Array

    @property
    def box(self) -> Box:
        return Box(*self.place[1:].tolist())


@dataclass(frozen=True)
class Mapping:
    """A map's model, on the scenes that these points were drawn from.

    Attributes:
        withheld: The numbers of the scenes whose ground is all unfamiliar.
    """

    model: Model
    reader: PointReader
    where: str | None = None
    withheld: Sequence[int] = ()

    @classmethod
    def of(cls, model: Model, points: ImageSet, where: str | None = None) -> Mapping:
        """Refuses scenes that the model cannot take."""
        return cls(model, PointReader.of(points.reader), where, out_of_season(model, points))

    def windows(self, done: int = 0, mapper: Mapper = in_order) -> Iterator[Mapped]:
        """All but the first so many."""
        preparation = self.model.preparation
        widest = max(_VALUES // (_TALLEST * len(preparation.bands)), 64)
        jobs = []
        for entry, grid in enumerate(self.reader.grids):
            step = self.reader.step(entry, preparation)
            whole = Box(0, 0, -(-grid.width // step), -(-grid.height // step))
            # Strips come in pairs, so that even a small scene keeps two cores busy.
            strips = 2 * math.ceil(whole.height / (2 * _TALLEST))
            tallest = max(math.ceil(whole.height / strips), min(_AT_ONCE, _TALLEST))
            jobs += [(entry, box) for box in whole.parts(widest, tallest)]
        with threadpool_limits(1), progress("Mapping", len(jobs), done) as advance:
            for mapped in mapper(self.window, jobs[done:]):
                advance(1)
                yield mapped

    def resumed(self, journal: Journal, mapper: Mapper) -> Iterator[Mapped]:
        """What the journal holds, then the rest."""
        done = 0
        for entry in journal.replay():
            done += 1
            yield Mapped(*entry)
        yield from map(Mapped._make, journal.record(self.windows(done, mapper)))

    def window(self, job: tuple[int, Box]) -> Mapped:
        """Of a scene's number, and a box in the model's pixels."""
        (entry, box), preparation = job, self.model.preparation
        margin = preparation.size // 2
        ground = self.reader.window(entry, box, preparation)
        status = ground.within(margin).status
        if entry in self.withheld:
            status[status == OK] = UNFAMILIAR
        bands = np.zeros((2, box.height, box.width), np.uint8)
        for part in Box(0, 0, box.width, box.height).parts(_AT_ONCE, _AT_ONCE):
            if (status[part.slices] == OK).any():
                seen = Box(part.x + margin, part.y + margin, *part[2:]).grown(margin)
                probabilities = self.model.run_window(ground.pixels[seen.slices]).probabilities
                bands[:, *part.slices] = _likeliest(probabilities).reshape(2, part.height, -1)

        grid, step = self.reader.grids[entry], self.reader.step(entry, preparation)
        x, y, width, height = box.times(step)
        box = Box(x, y, min(width, grid.width - x), min(height, grid.height - y))
        if step > 1:
            down, across = np.ogrid[: box.height, : box.width]
            bands, status = (each[..., down // step, across // step] for each in (bands, status))
        if self.where:
            status = np.where(self._is_wanted(grid, box), status, _LEFT_OUT)
        return Mapped(np.array([entry, *box]), bands * (status == OK), status)

    def _is_wanted(self, grid: Grid, box: Box) -> Array:
        y, x = np.mgrid[box.slices].reshape(2, -1)
        columns = {"x": x, "y": y} | dict(zip(("lon", "lat"), grid.lon_lat(x, y), strict=True))
        return matching(columns, str(self.where), "a map").reshape(box.height, box.width)


def counts_of(codes: Array, kinds: int) -> Array:
    """`np.bincount`, which is far slower for a few kinds of byte."""
    return np.array([np.count_nonzero(codes == code) for code in range(kinds)])


def _likeliest(probabilities: Array) -> Array:
    """Class by class, as NumPy is slow along a short axis."""
    best, called = np.zeros(len(probabilities), np.float32), np.zeros(len(probabilities), np.uint8)
    for number, column in enumerate(probabilities.T, 1):
        np.maximum(called, (column > best) * np.uint8(number), out=called)
        np.maximum(best, column, out=best)
    return np.array([called, np.rint(100 * best).clip(1).astype(np.uint8)])
