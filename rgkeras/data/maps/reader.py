"""Reading single pixels with their surroundings, or whole windows, for a map's model."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rgkeras.data.earth.grids import Box, Grid
from rgkeras.data.earth.scenes import Scene, open_scene
from rgkeras.data.file_reader import FileReader
from rgkeras.data.image_set import Reader, Rows
from rgkeras.data.maps.measuring import for_a_map
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.rasters.formats import Entry
from rgkeras.data.rasters.ground import OK, REACH, UNFAMILIAR, Ground
from rgkeras.data.rasters.raster import Raster, Result, choose_bands, doubts_about, ground_of
from rgkeras.data.rasters.reader import Loaded, seeded_sample
from rgkeras.errors import InputError, stop_if_machine_fault

BLOCK = 128
NO_ROWS = np.arange(0)
_MEASURED, _MEASURED_SIDE = 256, 127
_ALL_STRANGE = 0.98


class Cluster(NamedTuple):
    """Points near enough together to be read as one window.

    Attributes:
        places: Theirs among the rows that were asked for.
        box: What holds them, in the model's pixels.
        x, y: Each one's place in that.
    """

    places: Rows
    box: Box
    x: Rows
    y: Rows


class PointReader(FileReader):
    """Pixels of scenes. The image of one is a square with that pixel at its centre.

    Args:
        points: Each row's entry, x and y.
        given: The rows that some file of labels names.
    """

    probes = 12  # Each is a wide window.

    def __init__(
        self,
        name: str,
        entries: Sequence[Entry],
        options: DataOptions,
        grids: Sequence[Grid],
        points: Rows,
        given: Rows = NO_ROWS,
    ) -> None:
        tiles = np.column_stack([points[:, 1:], np.ones(len(points))]).astype(np.int32)
        super().__init__(name, entries, options, points[:, 0], tiles)
        self.grids, self.points, self.given = grids, points, given

    @staticmethod
    def of(reader: Reader) -> PointReader:
        assert isinstance(reader, PointReader)
        return reader

    def step(self, entry: int, preparation: Preparation | None) -> int:
        needed = preparation.resolution if preparation else self.options.get("resolution")
        return self.grids[entry].step(needed)

    def preparation(self, rows: Rows) -> Preparation:
        given = seeded_sample(np.intersect1d(rows, self.given), _MEASURED)
        sample = np.union1d(seeded_sample(rows, _MEASURED), given)
        squares = (
            (raster, sample[place] in given)
            for place, raster in self.load(sample, None)
            if isinstance(raster, Raster)
        )
        if not (suited := for_a_map(super().preparation(rows), squares)):
            raise InputError(f"{self.name} is blank, or all under cloud; give another scene.")
        return suited

    def load(self, rows: Rows, preparation: Preparation | None) -> Iterator[tuple[int, Loaded]]:
        for cluster, raster in self._rasters(rows, preparation):
            try:
                if isinstance(raster, Raster) and preparation:
                    yield from _patches(cluster, raster, preparation)
                    continue
            except InputError as problem:
                raster = problem
            yield from ((place, raster) for place in cluster.places.tolist())

    def windows(self, rows: Rows, preparation: Preparation) -> Iterator[tuple[Cluster, Ground]]:
        """Each with the margin that the model needs. Raises `InputError` for a bad file."""
        for cluster, raster in self._rasters(rows, preparation):
            if isinstance(raster, InputError):
                raise raster
            if fault := self._fault_of_scene(rows[cluster.places[0]], preparation):
                raise InputError(fault)
            yield cluster, ground_of(raster, preparation).within(REACH)

    def window(self, entry: int, box: Box, preparation: Preparation) -> Ground:
        """The box is in the model's pixels, and comes with the margin that the model needs."""
        file, row = self.entries[entry], int(np.argmax(self.entry_of_row == entry))
        try:
            if fault := self._fault_of_scene(row, preparation):
                raise InputError(fault)
            with open_scene(file.sources) as scene:
                raster = self._raster(scene, entry, box, preparation)
            return ground_of(raster, preparation).within(REACH)
        except InputError as problem:
            stop_if_machine_fault(problem, file.id, self._seen(file))
            raise InputError(self.describe(row, problem)) from None

    def _rasters(
        self, rows: Rows, preparation: Preparation | None
    ) -> Iterator[tuple[Cluster, Raster | InputError]]:
        in_order = np.argsort(self.entry_of_row[rows], kind="stable").tolist()
        for entry, group in groupby(in_order, lambda at: int(self.entry_of_row[rows[at]])):
            places, scene = np.array(list(group)), None
            file = self.entries[entry]
            x, y = self.points[rows[places], 1:].T // self.step(entry, preparation)
            with ExitStack() as stack:
                for cluster in _clusters(places, x, y, preparation):
                    try:
                        scene = scene or stack.enter_context(open_scene(file.sources))
                        yield cluster, self._raster(scene, entry, cluster.box, preparation)
                    except InputError as problem:
                        stop_if_machine_fault(problem, file.id, self._seen(file))
                        yield cluster, InputError(str(problem))

    def _raster(
        self, scene: Scene, entry: int, box: Box, preparation: Preparation | None
    ) -> Raster:
        margin = preparation.size // 2 + REACH if preparation else _MEASURED_SIDE // 2
        step = self.step(entry, preparation)
        choice = choose_bands(scene.bands, self.options, preparation)
        resolution = scene.resolution and scene.resolution * step
        return scene.read(choice, box.grown(margin).times(step), resolution)


def _clusters(places: Rows, x: Rows, y: Rows, preparation: Preparation | None) -> Iterator[Cluster]:
    """The points of a block go together where that means fewer pixels; with no model, never."""

    def cluster(some: Rows) -> Cluster:
        left, top = int(x[some].min()), int(y[some].min())
        box = Box(left, top, int(x[some].max()) + 1 - left, int(y[some].max()) + 1 - top)
        return Cluster(places[some], box, x[some] - left, y[some] - top)

    size = preparation.size if preparation else 0
    blocks = np.column_stack([y, x]) // BLOCK
    order = np.lexsort(blocks.T[::-1])
    for some in np.split(order, np.flatnonzero(np.diff(blocks[order], axis=0).any(axis=1)) + 1):
        whole = cluster(some)
        if (whole.box.width + size) * (whole.box.height + size) < len(some) * size**2:
            yield whole
        else:
            yield from map(cluster, some[:, None])


def _patches(
    cluster: Cluster, raster: Raster, preparation: Preparation
) -> Iterator[tuple[int, Result]]:
    ground, margin = ground_of(raster, preparation), preparation.size // 2
    doubts = doubts_about(_without_clouds(raster, ground), preparation)
    if doubts and doubts.is_usually_bright and (doubts.are_named or raster.is_eight_bit):
        doubts = doubts._replace(reordering_gain=0)  # Each pixel is judged, which errs less.
    across, down = (each + margin + REACH for each in (cluster.x, cluster.y))
    for place, x, y in zip(cluster.places.tolist(), across, down, strict=True):
        yield place, Result(*ground.around(x, y, margin), doubts)


def _without_clouds(raster: Raster, ground: Ground) -> Raster:
    """To judge units and bands by. If all of it is strange, those are the likelier cause."""
    strange, clear = (np.count_nonzero(ground.status == each) for each in (UNFAMILIAR, OK))
    if not strange or strange > _ALL_STRANGE * (strange + clear):
        return raster
    return replace(raster, missing=(ground.status != OK)[..., None])
