"""Cutting sources from survey mosaics, each from the one that holds it best."""

import os
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import WITHOUT_PIXELS, Prepared, Rows, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.atlas import Atlas
from rgkeras.data.radio.cutouts import beam_of, fits_preparation, prepare_from
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.data.radio.pixels import Cut, Target, model_scale_and_beam
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.survey import Survey
from rgkeras.errors import InputError, stop_if_machine_fault
from rgkeras.files import fingerprint

_OPEN_FILES = 100
_LOOKED_UP = 4096
# With one of these, from worst to best, another mosaic may hold the source better.
_POOR = (Status.BLANK, Status.BEAM_MISMATCH, Status.EDGE)


class Targets(NamedTuple):
    """All that cutting needs to know of each source; see `Target`. A sidelobe is not real."""

    ra: Array
    dec: Array
    size: Array
    level: Array
    is_host: Array
    is_real: Array


class _Place(NamedTuple):
    margin: float  # Arcseconds to the nearest side.
    path: Path
    target: Target


class MosaicReader:
    """The `Reader` whose rows are a survey's sources. Threads may share it.

    A pickled copy, as a cluster's worker gets, can read but has no `survey`.
    """

    def __init__(
        self,
        paths: list[Path],
        targets: Targets,
        options: DataOptions,
        survey: Survey | None = None,
        seen: set[Path] | None = None,
    ) -> None:
        self.paths, self.targets, self.options, self.survey = paths, targets, options, survey
        self._seen = set(filter(os.path.exists, paths)) if seen is None else seen
        self._lock = Lock()  # astropy's WCS is not safe in threads.
        self._open = lru_cache(_OPEN_FILES)(lambda path: FitsImage(path, str(path)))

    def __reduce__(self) -> tuple[Any, ...]:
        paths, seen = [path.absolute() for path in self.paths], set(map(Path.absolute, self._seen))
        return MosaicReader, (paths, self.targets, self.options, None, seen)

    @cached_property
    def _atlas(self) -> Atlas:
        return Atlas(self.paths, self._seen)

    def preparation(self, rows: Rows) -> Preparation:
        files = ((path, str(path)) for path in self.paths)
        return fits_preparation(files, self.targets.size[rows], **self.options)

    def fingerprint(self) -> str:
        sky = (each.tobytes() for each in self.targets)
        return fingerprint((path.resolve() for path in self.paths), self.options.get("beam"), *sky)

    def read(self, rows: Rows, preparation: Preparation) -> Prepared:
        model_scale_and_beam(preparation)  # The wrong kind of model is no fault of any one row.
        pixels = np.zeros((len(rows), *preparation.shape), np.uint8)
        status = np.where(self.targets.is_real[rows], Status.OFF_MAP, Status.BLANK).astype("U16")
        problems, sky = {}, self.targets
        for at in np.flatnonzero(np.isnan(sky.ra[rows] + sky.dec[rows])).tolist():
            status[at], problems[at] = Status.UNREADABLE, self._unplaced(rows[at])
        for at, places in self._places(rows).items():
            try:
                pixels[at], status[at], *_ = self._best(places, preparation)[0]
            except InputError as problem:
                status[at], problems[at] = Status.UNREADABLE, str(problem)
        return Prepared(pixels, status, tuple(problems[at] for at in sorted(problems)))

    def cut(self, row: int, preparation: Preparation) -> tuple[Cut, FitsImage] | None:
        """What a model sees of a source, and the image that it is from. None if it sees nothing."""
        if not (places := self._places(np.array([row]))):
            return None
        try:
            cut, image = self._best(places[0], preparation)
        except InputError:
            return None
        return None if cut.status in WITHOUT_PIXELS else (cut, image)

    def components_of(self, row: int) -> Components:
        assert self.survey is not None
        return self.survey.components[np.flatnonzero(self.survey.members.rows == row)]

    def holds(self, rows: Rows) -> Array:
        """Whether each source's centre lies on some mosaic. Only headers are read."""
        held = np.zeros(len(rows), bool)
        with self._lock:
            for start in range(0, len(rows), _LOOKED_UP):
                part = rows[start : start + _LOOKED_UP]
                places = self._atlas.holding(self.targets.ra[part], self.targets.dec[part])
                held[[start + at for _, at, *_ in places]] = True
        return held

    def _unplaced(self, row: int) -> str:
        which = self.survey.summary.brightest[row] if self.survey else None
        return (
            f"{'A row' if which is None else f'Row {which + 1}'} of the catalogue has no position."
        )

    def _best(self, places: list[_Place], preparation: Preparation) -> tuple[Cut, FitsImage]:
        poor, problems = [], []
        for _, path, target in sorted(places, key=lambda place: -place.margin):
            try:
                image = self._open(path)
                cut = prepare_from(image, target, preparation)
            except InputError as problem:
                stop_if_machine_fault(problem, path, [path])
                problems.append(str(problem))
                continue
            if cut.status not in _POOR:
                return cut, image
            poor.append((cut, image))
        if not poor:
            raise InputError(problems[0])
        return max(poor, key=lambda each: _POOR.index(each[0].status))

    def _places(self, rows: Rows) -> dict[int, list[_Place]]:
        sky = self.targets
        places: dict[int, list[_Place]] = {}
        with self._lock:
            for path, at, margin, centre, steps in self._atlas.holding(sky.ra[rows], sky.dec[rows]):
                if sky.is_real[row := rows[at]]:
                    beam = beam_of(self._atlas.images[path], self.options)
                    known = sky.size[row], sky.level[row], bool(sky.is_host[row])
                    target = Target(centre, steps, beam, *known, in_mosaic=True)
                    places.setdefault(at, []).append(_Place(margin, path, target))
        return places
