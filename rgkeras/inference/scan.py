"""Running a model over any number of images, in order and in constant memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.console import log, progress
from rgkeras.data.image_set import (
    UNLABELLED,
    WITHOUT_PIXELS,
    ImageSet,
    Reader,
    Rows,
    Status,
    Texts,
    read_rows,
)
from rgkeras.errors import InputError
from rgkeras.inference.journal import Journal
from rgkeras.inference.model import Model, Outputs
from rgkeras.parallel import Mapper, in_order

CHUNK = 256
_FEW = 16


class Scanned(NamedTuple):
    """A model's answers for some images. The numbers are NaN where there were no pixels."""

    probabilities: Array
    embedding: Array
    novelty: Array
    status: Texts
    problems: Texts

    @property
    def has_pixels(self) -> Array:
        return ~np.isin(self.status, WITHOUT_PIXELS)

    def flagged(self, is_unfamiliar: Array) -> Scanned:
        is_flagged = is_unfamiliar & (self.status == Status.OK)
        return self._replace(status=np.where(is_flagged, Status.UNFAMILIAR, self.status))

    def columns(self, classes: Sequence[str], ids: Texts) -> dict[str, Array]:
        """As `predict` writes them, and the server returns them."""
        likeliest = np.array(classes)[self.probabilities.argmax(axis=1)]
        return {
            "id": ids,
            "label": np.where(self.status == Status.OK, likeliest, UNLABELLED),
            "confidence": self.probabilities.max(axis=1),
            **{f"p_{name}": self.probabilities[:, at] for at, name in enumerate(classes)},
            "novelty": self.novelty,
            "status": self.status,
        }


def scan_chunk(model: Model, reader: Reader, rows: Rows) -> Scanned:
    prepared = read_rows(reader, rows, model.preparation)
    return judge(model, prepared.pixels, prepared.status, prepared.problems)


def _points_scanner(model: Model, points: ImageSet) -> Callable[[Rows], Scanned]:
    from rgkeras.inference.maps.seasons import out_of_season, why_no_class

    if withheld := out_of_season(model, points):
        log.warning(why_no_class(points, withheld))
    return partial(_scan_points, model, points.reader, withheld)


def _scan_points(model: Model, reader: Any, withheld: Sequence[int], rows: Rows) -> Scanned:
    """As the map has them. A pixel was judged as it was read, and its scene as a whole."""
    from rgkeras.inference.maps.points import at_points

    found = at_points(model, reader, rows)
    scanned = _spread(model, *found) if found else scan_chunk(model, reader, rows)
    return scanned.flagged(np.isin(reader.entry_of_row[rows], withheld))


def judge(model: Model, pixels: Array, status: Texts, problems: Iterable[str] = ()) -> Scanned:
    """Run prepared images, and flag those unlike anything that the model was trained on."""
    seen = ~np.isin(status, WITHOUT_PIXELS)
    # With nothing to see, one blank image still tells the outputs' widths.
    outputs = model.run(pixels if seen.all() else pixels[seen] if seen.any() else pixels[:1])
    scanned = _spread(model, outputs, status, problems)
    return scanned.flagged(scanned.novelty > model.most_novelty)


def _spread(model: Model, outputs: Outputs, status: Texts, problems: Iterable[str] = ()) -> Scanned:
    """`outputs` begin with those of the images that have pixels."""
    seen = ~np.isin(status, WITHOUT_PIXELS)

    def in_place(values: Array) -> Array:
        spread = np.full((len(seen), *values.shape[1:]), np.nan, np.float32)
        spread[seen] = values[: seen.sum()]
        return spread

    novelty = in_place(model.reference.novelty(outputs.embedding))
    probabilities, embedding = map(in_place, outputs)
    return Scanned(probabilities, embedding, novelty, status, np.array(list(problems), str))


def scan(
    model: Model, images: ImageSet, done: int = 0, mapper: Mapper = in_order
) -> Iterator[Scanned]:
    """One result for each `CHUNK` images after the first `done`."""
    chunks = (images.rows[start : start + CHUNK] for start in range(done, len(images), CHUNK))
    advice = images.if_blank
    is_map = images.is_of_points and model.preparation.maps_pixels
    work = _points_scanner(model, images) if is_map else partial(scan_chunk, model, images.reader)
    # For a few images, arranging the threads would take longer than the work.
    is_brief = mapper is in_order and len(images) <= _FEW
    mapper, limits = (map, nullcontext()) if is_brief else (mapper, threadpool_limits(1))
    with limits, progress(f"Reading {images.noun}", len(images), done) as advance:
        for result in mapper(work, chunks):
            advance(len(result.status))
            if advice and Status.BLANK in result.status:
                log.warning(advice)
                advice = ""
            yield result


def resumed_scan(
    model: Model, images: ImageSet, journal: Journal | None, mapper: Mapper
) -> Iterator[Scanned]:
    """What the journal holds, then the rest. Embeddings are dropped."""
    done = 0
    for scanned in map(Scanned._make, journal.replay() if journal else ()):
        done += len(scanned.status)
        yield scanned
    fresh = (each._replace(embedding=np.empty(0)) for each in scan(model, images, done, mapper))
    yield from map(Scanned._make, journal.record(fresh)) if journal else fresh


def scan_all(model: Model, images: ImageSet, mapper: Mapper = in_order) -> Scanned:
    """The whole result at once, with its statuses reported."""
    whole = Scanned(*map(np.concatenate, zip(*scan(model, images, 0, mapper), strict=True)))
    tally = Tally(images.name)
    tally.add(whole.status, whole.problems)
    tally.report()
    return whole


class Tally:
    """Counts statuses, and keeps the first few reasons for unreadable files."""

    SHOWN = 5

    def __init__(self, name: str) -> None:
        self.name = name
        self.counts: Counter[str] = Counter()
        self.problems: list[str] = []

    def add(self, status: Texts, problems: Iterable[str]) -> None:
        self.counts.update(status.tolist())
        self.problems += [*map(str, problems)][: self.SHOWN - len(self.problems)]

    def report(self) -> None:
        """Name what could not be read. If that is everything, fail."""
        unreadable = self.counts[Status.UNREADABLE]
        if unreadable == self.counts.total():
            cause = f": {self.problems[0]}" if self.problems else "."
            raise InputError(f"No image in {self.name} could be read{cause}")
        for problem in self.problems:
            log.warning(problem)
        if unreadable > len(self.problems):
            log.warning(f"{unreadable - len(self.problems)} more images could not be read.")
