"""Pick the images most worth labelling next."""

from pathlib import Path
from typing import Unpack

import numpy as np

from rgkeras.console import log
from rgkeras.data.earth.vector_output import check_georeferenced, with_places, write_layer
from rgkeras.data.held_out import without_test
from rgkeras.data.image_set import UNLABELLED, Rows, Status, Texts
from rgkeras.data.inputs import input_files
from rgkeras.data.open import Data, Labels, open_labelled
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.source_sets import on_the_map
from rgkeras.data.rasters.formats import VECTOR_SUFFIXES, is_vector
from rgkeras.errors import InputError
from rgkeras.files import PathLike, output, refuse_to_overwrite, refuse_to_replace
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.scan import Scanned, scan_all
from rgkeras.tables.about import About
from rgkeras.tables.files import check_table_suffix, write_table


def suggest(
    model: Model | PathLike,
    data: Data,
    n: int,
    out: PathLike | None = None,
    *,
    labels: Labels | None = None,
    oddest: bool = False,
    random: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[DataOptions],
) -> Texts:
    """The ids of the `n` images most worth labelling, best first.

    With a featuriser and no labels they are typical and well spread. With a classifier, or with
    labels of two classes or more, they are uncertain and diverse. A few may be point sources,
    which get no label unless they are made a class.

    Args:
        out: A table to write, of `id`, a blank `label` and any positions; or a .gpkg, .geojson
            or .shp of the same. Filled in, it is `train`'s `labels`.
        labels: Tables of those already done. By default DATA's own labels, unless every image
            has one, as in a benchmark: then they are ignored.
        oddest: Pick the images least like the others, spread over kinds.
        random: Draw them uniformly. Only such labels tell the archive's shares and accuracy.
        seed: Another gives another choice.

    Returns:
        The ids, as an array of text. Those of an array of images are its row numbers.

    Example:
        >>> images[api.suggest("mirabest", images, 5).astype(int)].shape
        (5, 150, 150, 1)
    """
    from rgkeras.search.choose import check_count

    if oddest and random:
        raise InputError("--oddest and --random contradict each other; give one of them.")
    model = load_model(model)
    if out is not None:
        check_table_suffix(Path(out), also=VECTOR_SUFFIXES)
    images = on_the_map(without_test(open_labelled(data, labels, model.preparation, options)))
    if out is not None:
        refuse_to_replace([Path(out)], input_files(data, images, labels))
        refuse_to_overwrite(Path(out), overwrite)
        if is_vector(Path(out)):
            check_georeferenced(images.columns, out)
    known = images.labels
    if labels is None and images.is_labelled.all():
        log.info(f"All the {images.noun} of {images.title} have a label; choosing as if none had.")
        known = np.full(len(images), UNLABELLED)
    check_count(n, int((known == UNLABELLED).sum()))

    way = "oddest" if oddest else "random" if random else "suggested"
    chosen = images[_pick(scan_all(model, images), known, n, way, model, seed, images.noun)]
    if out is not None:
        blank, picked = np.full(n, UNLABELLED), np.full(n, way)
        table = {"id": chosen.ids, "label": blank, "picked": picked, **chosen.positions}
        with output(Path(out), overwrite) as scratch:
            if is_vector(scratch):
                write_layer(scratch, [with_places(table, chosen.columns)])
            else:
                write_table(scratch, [table], About(("id", "ra", "dec"), model.name, model.digest))
    return chosen.ids


def _pick(
    scanned: Scanned, known: Texts, n: int, way: str, model: Model, seed: int, noun: str
) -> Rows:
    from rgkeras.heads.spreading import provisional_probabilities
    from rgkeras.search import choose

    is_point, is_labelled = scanned.status == Status.UNRESOLVED, known != UNLABELLED
    if way == "random":  # Of the same images whose shares `diagnose` gives.
        rows = np.flatnonzero(scanned.has_pixels & ~is_point & ~is_labelled)
        choose.check_count(n, len(rows))
        return np.random.default_rng(seed).permutation(rows)[:n]

    is_whole = is_point | np.isin(scanned.status, [Status.OK, Status.UNFAMILIAR])
    rows = np.flatnonzero(is_whole | (scanned.has_pixels & is_labelled))
    embeddings, is_labelled = scanned.embedding[rows], is_labelled[rows]
    if way == "oddest":
        return rows[choose.oddest(embeddings, n, seed, is_labelled)]
    probabilities = (
        scanned.probabilities[rows]
        if model.classes
        else provisional_probabilities(embeddings, known[rows])
    )
    kind = "typical and well-spread" if probabilities is None else "uncertain and diverse"
    log.info(f"Choosing {kind} {noun} among {np.sum(~is_labelled):,} without a label.")
    return rows[
        choose.choose_with_set_aside(
            embeddings, is_point[rows], n, seed, is_labelled, probabilities, model.geometry
        )
    ]
