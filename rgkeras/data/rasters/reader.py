"""What the readers of files and of arrays share: sampling, statuses and refusals."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from rgkeras.console import log
from rgkeras.data.image_set import Prepared, Rows, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.cutouts import given_beam
from rgkeras.data.radio.pixels import PIXELS_PER_BEAM, Beam, suited_preparation
from rgkeras.data.rasters.doubts import Doubts, shared_doubt
from rgkeras.data.rasters.raster import (
    Raster,
    Result,
    doubts_about,
    preparation_for,
    prepare_raster,
)
from rgkeras.errors import InputError
from rgkeras.tables.columns import listed

Loaded = Raster | Result | InputError

_MEASURED = 256


class RasterReader(ABC):
    """A `Reader` of anything that can be loaded as a `Raster`.

    An image that is damaged, or unlike what the model needs, gets a status. If the data as a whole
    is so, it is refused; if one scene of several is, all its images are unreadable. Both are judged
    on a fixed sample, so that they never depend on how a job is cut into chunks.

    Args:
        scene_of_row: A number for the scene that each row is cut from, if any are.
    """

    probes = 32  # The size of that sample.

    def __init__(
        self, name: str, count: int, options: DataOptions, scene_of_row: Rows | None = None
    ) -> None:
        self.name, self.count, self.options = name, count, options
        self._scene_of_row = scene_of_row
        self._faults: dict[tuple[Preparation, int], str | None] = {}
        self._accepted: set[Preparation] = set()

    @abstractmethod
    def load(self, rows: Rows, preparation: Preparation | None) -> Iterator[tuple[int, Loaded]]:
        """Each image with its place in `rows`, in whatever order is fastest."""

    @abstractmethod
    def describe(self, row: int, problem: InputError) -> str:
        """A line that names the image and its problem."""

    @abstractmethod
    def fingerprint(self) -> str: ...

    def preparation(self, rows: Rows) -> Preparation:
        sample, problems = seeded_sample(rows, _MEASURED), []

        def readable() -> Iterator[Raster]:
            for place, loaded in self.load(sample, None):
                if isinstance(loaded, Raster):
                    yield loaded
                elif isinstance(loaded, InputError):
                    problems.append(self.describe(sample[place], loaded))

        rasters = readable()
        if (first := next(rasters, None)) is None:
            raise self._refusal(problems)
        suited = preparation_for(chain([first], rasters), bool(self.options.get("pixel_scale")))
        if first.bands.are_guessed and suited.statistics and len(first.bands.names) > 1:
            names = listed(first.bands.names, 13)
            log.info(f"{self.name} does not name its bands: taking {names}. See --band-names.")
        if suited.kind == "radio" and (scale := self.options.get("pixel_scale")):
            beam = self.options.get("beam") or PIXELS_PER_BEAM * scale
            return suited_preparation(Beam(beam, beam))
        return replace(suited, keeps_clouds=bool(self.options.get("keep_clouds")))

    def read(self, rows: Rows, preparation: Preparation) -> Prepared:
        prepared, doubts = found = self._prepare(rows, preparation)
        if prepared.problems or doubts:
            self.check(preparation, found if len(rows) == self.count <= self.probes else None)
        return prepared

    def check(
        self, preparation: Preparation, sample: tuple[Prepared, list[Doubts]] | None = None
    ) -> None:
        """Refuse the data as a whole, if this model cannot take it."""
        if preparation not in self._accepted:
            rows = seeded_sample(np.arange(self.count), self.probes)
            self._judge(*sample or self._prepare(rows, preparation))
            self._accepted.add(preparation)

    def _prepare(self, rows: Rows, preparation: Preparation) -> tuple[Prepared, list[Doubts]]:
        pixels = np.zeros((len(rows), *preparation.shape), np.uint8)
        status = np.full(len(rows), Status.UNREADABLE, "U16")
        problems, doubts = {}, []
        sky = self.options.get("pixel_scale"), given_beam(self.options)
        for place, loaded in self.load(rows, preparation):
            try:
                if isinstance(loaded, InputError):
                    raise loaded
                if fault := self._fault_of_scene(rows[place], preparation):
                    raise InputError(fault)
                if isinstance(loaded, Raster):
                    loaded = prepare_raster(loaded, preparation, *sky)
                pixels[place], status[place] = loaded.pixels, loaded.status
                doubts += [loaded.doubts] if loaded.doubts else []
            except InputError as problem:
                problems[place] = self.describe(rows[place], problem)
        return Prepared(pixels, status, tuple(problems[at] for at in sorted(problems))), doubts

    def _fault_of_scene(self, row: int, preparation: Preparation) -> str | None:
        if self._scene_of_row is None or not preparation.statistics:
            return None
        key = preparation, int(self._scene_of_row[row])
        if key not in self._faults:
            rows = np.flatnonzero(self._scene_of_row == key[1])
            doubts: list[Doubts] = []
            if 1 < len(rows) < self.count:
                for _, loaded in self.load(seeded_sample(rows, self.probes), preparation):
                    if isinstance(loaded, Raster):
                        doubts += filter(None, [doubts_about(loaded, preparation)])
                    elif isinstance(loaded, Result):
                        doubts += filter(None, [loaded.doubts])
            self._faults[key] = shared_doubt(doubts) if len(doubts) > 1 else None
        return self._faults[key]

    def _judge(self, sample: Prepared, doubts: Sequence[Doubts]) -> None:
        if len(sample.problems) == len(sample.status):
            raise self._refusal(sample.problems)
        if doubts and (doubt := shared_doubt(doubts)):
            raise InputError(f"{self.name}: {doubt}.")

    def _refusal(self, problems: Sequence[str]) -> InputError:
        if self.count == len(problems) == 1:
            return InputError(problems[0])
        return InputError(" ".join([f"Nothing in {self.name} can be used.", *problems[:1]]))


def seeded_sample(rows: Rows, most: int) -> Rows:
    return np.sort(np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False))
