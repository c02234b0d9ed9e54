"""Scenes that are unlike the training ground as a whole, as in another season.

Each pixel of one may pass for something known: dry forest for bare soil. Yet hardly any lies as
near the model's reference as ground of the training date does, whatever its cover.
"""

from collections.abc import Sequence
from functools import partial
from itertools import batched, compress

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Status
from rgkeras.data.maps.reader import PointReader
from rgkeras.inference.maps.points import at_points
from rgkeras.inference.model import Model
from rgkeras.parallel import in_order
from rgkeras.tables.columns import listed

_ENOUGH, _MOST_TRIED = 12, 240  # Of a scene's points. Only those clear of cloud count.


def out_of_season(model: Model, points: ImageSet) -> list[int]:
    """The numbers of those of these points' scenes that get no class."""
    reader = PointReader.of(points.reader)
    reader.check(model.preparation)
    entries = np.unique(reader.entry_of_row[points.rows]).tolist() if model.classes else []
    novelties = in_order(partial(usual_novelty, model, reader), entries)
    return list(compress(entries, (each > model.most_novelty for each in novelties)))


def why_no_class(points: ImageSet, entries: Sequence[int]) -> str:
    reader = PointReader.of(points.reader)
    names = listed([reader.entries[entry].id for entry in entries], 3)
    return (
        f"{names}: the ground as a whole is unlike the model's training scenes, as in another "
        "season or under thick haze, so it gets no class; train a model with labels on this date."
    )


def usual_novelty(model: Model, reader: PointReader, entry: int) -> float:
    """The median over a fixed sample of a scene's clear ground; 0 if it has none."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(reader.entry_of_row == entry))
    novelty: list[Array] = []
    for some in batched(rows[:_MOST_TRIED], _ENOUGH, strict=False):
        if found := at_points(model, reader, np.array(some)):
            outputs, status = found
            is_clear = status[status != Status.BLANK] == Status.OK
            novelty.extend(model.reference.novelty(outputs.embedding)[is_clear])
        if len(novelty) >= _ENOUGH:
            break
    return float(np.median(novelty or 0))
