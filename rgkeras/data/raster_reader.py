"""What the readers of files and of arrays share: sampling, statuses and refusals."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from rgkeras.console import log
from rgkeras.data import radio
from rgkeras.data.columns import listed
from rgkeras.data.image_set import Prepared, Rows, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.rasters import (
    Doubts,
    Raster,
    Result,
    preparation_for,
    prepare_raster,
    refuse_if_doubtful,
)
from rgkeras.errors import InputError

Loaded = Raster | Result | InputError

_MEASURED = 256
_PROBED = 32


class RasterReader(ABC):
    """A `Reader` of anything that can be loaded as a `Raster`.

    An image that is damaged, or unlike what the model needs, gets a status. If the data as a whole
    is so, it is refused. That is judged on a fixed sample, so that it never depends on how a job
    is cut into chunks.
    """

    def __init__(self, name: str, count: int, options: DataOptions) -> None:
        self.name, self.count, self.options = name, count, options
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
        suited = preparation_for(chain([first], rasters))
        if first.bands.are_guessed and suited.statistics and len(first.bands.names) > 1:
            names = listed(first.bands.names, 13)
            log.info(f"{self.name} does not name its bands: taking {names}. See --band-names.")
        if suited.kind == "radio" and (scale := self.options.get("pixel_scale")):
            beam = self.options.get("beam") or radio.PIXELS_PER_BEAM * scale
            return radio.suited_preparation(radio.Beam(beam, beam))
        return suited

    def read(self, rows: Rows, preparation: Preparation) -> Prepared:
        pixels = np.zeros((len(rows), *preparation.shape), np.uint8)
        status = np.full(len(rows), Status.UNREADABLE, "U16")
        problems, doubts = {}, []
        for place, result in self._results(rows, preparation):
            if isinstance(result, InputError):
                problems[place] = self.describe(rows[place], result)
                continue
            pixels[place], status[place] = result.pixels, result.status
            doubts += [result.doubts] if result.doubts else []
        lines = [problems[place] for place in sorted(problems)]
        if preparation not in self._accepted and (lines or doubts):
            if len(rows) == self.count <= _PROBED:
                self._judge(len(rows), lines, doubts)
            else:
                self._probe(preparation)
            self._accepted.add(preparation)
        return Prepared(pixels, status, tuple(lines))

    def _results(
        self, rows: Rows, preparation: Preparation
    ) -> Iterator[tuple[int, Result | InputError]]:
        for place, loaded in self.load(rows, preparation):
            if isinstance(loaded, Raster):
                try:
                    loaded = prepare_raster(loaded, preparation, self.options.get("pixel_scale"))
                except InputError as problem:
                    loaded = problem
            yield place, loaded

    def _probe(self, preparation: Preparation) -> None:
        rows = seeded_sample(np.arange(self.count), _PROBED)
        problems, doubts = [], []
        for place, result in self._results(rows, preparation):
            if isinstance(result, InputError):
                problems.append(self.describe(rows[place], result))
            elif result.doubts:
                doubts.append(result.doubts)
        self._judge(len(rows), problems, doubts)

    def _judge(self, count: int, problems: Sequence[str], doubts: Sequence[Doubts]) -> None:
        if len(problems) == count:
            raise self._refusal(problems)
        try:
            if doubts:
                refuse_if_doubtful(doubts)
        except InputError as problem:
            raise InputError(f"{self.name}: {problem}.") from None

    def _refusal(self, problems: Sequence[str]) -> InputError:
        if self.count == len(problems) == 1:
            return InputError(problems[0])
        return InputError(" ".join([f"Nothing in {self.name} can be used.", *problems[:1]]))


def seeded_sample(rows: Rows, most: int) -> Rows:
    return np.sort(np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False))
