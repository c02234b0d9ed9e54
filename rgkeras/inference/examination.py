"""From a model and an archive to the plain arrays that a diagnosis is made of."""

from itertools import count

import numpy as np

from rgkeras.arrays import Array, places_in
from rgkeras.console import counted
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Status
from rgkeras.diagnostics.diagnosis import Archive, Diagnosis, Known
from rgkeras.diagnostics.neighbours import unit
from rgkeras.diagnostics.picking import Picked
from rgkeras.errors import InputError
from rgkeras.inference.model import Model, Outputs
from rgkeras.inference.run_folder import RunFolder
from rgkeras.inference.scan import CHUNK, Tally, scan
from rgkeras.parallel import in_order

SAMPLE, FEWEST = 20_000, 10
_TWICE = 256  # Images that measure an offset.


def examine(model: Model, images: ImageSet, tally: Tally, seed: int) -> tuple[Diagnosis, Rows]:
    """The diagnosis of the images that could be of a class, and their rows.

    Those are all that have pixels, but for point sources where the model has no class of them.
    """
    # Only a sample's embeddings are kept, so that they do not fill the memory.
    turn = np.random.default_rng(seed).permutation(len(images))
    parts = []
    for start, chunk in zip(count(0, CHUNK), scan(model, images), strict=False):
        tally.add(chunk.status, chunk.problems)
        if len(kept := np.flatnonzero(chunk.has_pixels & (chunk.status != Status.UNRESOLVED))):
            learnt = model.learnt_as(chunk.embedding[kept], images.ids[start + kept])
            parts.append(
                (
                    start + kept,
                    chunk.probabilities[kept],
                    chunk.status[kept] == Status.OK,
                    chunk.status[kept] == Status.UNFAMILIAR,
                    places_in(model.classes, learnt),
                    chunk.embedding[kept[turn[start + kept] < SAMPLE]],
                )
            )
    tally.report()
    if sum(len(part[-1]) for part in parts) < FEWEST:
        raise InputError(
            f"{images.name} has too few usable {images.noun} to diagnose: {counted(tally.counts)}."
        )
    rows, probabilities, is_ok, is_unfamiliar, trained_as, sample = map(
        np.concatenate, zip(*parts, strict=True)
    )
    sampled = np.flatnonzero(turn[rows] < SAMPLE)
    order = np.argsort(turn[rows][sampled])
    sample, sampled = sample[order], sampled[order]
    sample += _offset_to_reference(model, images[rows[sampled[:_TWICE]]], sample[:_TWICE])
    archive = Archive(probabilities, is_ok, is_unfamiliar, trained_as, unit(sample), sampled)
    return Diagnosis(model.classes, _known(model), archive, seed), rows


def _offset_to_reference(model: Model, images: ImageSet, embeddings: Array) -> Array | float:
    """8-bit arithmetic moves every embedding a little the same way, which would pass for shift."""
    if not (graph := RunFolder(model.folder).reference_model).exists():
        return 0
    as_trained = Model(model.folder, graph)
    parts = in_order(
        lambda part: as_trained.run(part.read(model.preparation).pixels), images.chunks(32)
    )
    return np.mean(Outputs.joined(parts).embedding - embeddings, axis=0)


def _known(model: Model) -> Known:
    reference = model.reference
    has_label, directions = reference.labels != UNLABELLED, unit(reference.embeddings)
    return Known(
        directions[has_label],
        places_in(model.classes, reference.labels[has_label]),
        reference.out_of_fold,
        Picked(model.metadata["labels_picked"]),
        reference.is_random,
        directions[~has_label],
    )
