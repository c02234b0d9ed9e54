"""Pick the images most worth labelling next."""

from pathlib import Path
from typing import Unpack

import numpy as np

from rgkeras.console import log
from rgkeras.data.held_out import without_test
from rgkeras.data.image_set import UNLABELLED, Status, Texts
from rgkeras.data.inputs import input_files
from rgkeras.data.open import Data, Labels, open_labelled
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.source_sets import on_the_map
from rgkeras.files import PathLike, output, refuse_to_overwrite, refuse_to_replace
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.scan import scan_all
from rgkeras.tables.about import About
from rgkeras.tables.files import check_table_suffix, write_table


def suggest(
    model: Model | PathLike,
    data: Data,
    n: int,
    out: PathLike | None = None,
    *,
    labels: Labels | None = None,
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[DataOptions],
) -> Texts:
    """The ids of the `n` images most worth labelling, best first.

    With a featuriser and no labels they are typical and well spread. With a classifier, or with
    labels of two classes or more, they are uncertain and diverse.

    Args:
        out: A table to write, of `id`, a blank `label` and any positions. Filled in, it is
            `train`'s `labels`.
        labels: Tables of those already done. By default DATA's own labels, unless every image
            has one, as in a benchmark: then they are ignored.
    """
    from rgkeras.heads.spreading import provisional_probabilities
    from rgkeras.search.choose import check_count, choose

    model = load_model(model)
    if out is not None:
        refuse_to_overwrite(Path(out), overwrite)
        check_table_suffix(Path(out))
    images = on_the_map(without_test(open_labelled(data, labels, model.preparation, options)))
    refuse_to_replace([Path(out)] if out else [], input_files(data, images, labels))
    known = images.labels
    if labels is None and images.is_labelled.all():
        log.info(f"All the {images.noun} of {images.title} have a label; choosing as if none had.")
        known = np.full(len(images), UNLABELLED)
    check_count(n, int((known == UNLABELLED).sum()))

    scanned = scan_all(model, images)
    usable = np.isin(scanned.status, [Status.OK, Status.UNFAMILIAR])
    usable |= scanned.has_pixels & (known != UNLABELLED)
    embeddings, known = scanned.embedding[usable], known[usable]
    probabilities = (
        scanned.probabilities[usable]
        if model.classes
        else provisional_probabilities(embeddings, known)
    )
    kind = "typical and well-spread" if probabilities is None else "uncertain and diverse"
    log.info(
        f"Choosing {kind} {images.noun} among {(known == UNLABELLED).sum():,} without a label."
    )
    rows = choose(embeddings, n, seed, known != UNLABELLED, probabilities, model.geometry)
    chosen = images[np.flatnonzero(usable)[rows]]
    if out is not None:
        blank, picked = np.full(n, UNLABELLED), np.full(n, "suggested")
        table = {"id": chosen.ids, "label": blank, "picked": picked, **chosen.positions}
        with output(Path(out), overwrite) as scratch:
            write_table(scratch, [table], About(("id", "ra", "dec"), model.name, model.digest))
    return chosen.ids
