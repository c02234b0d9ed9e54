"""Score a model on labelled images."""

from collections import Counter
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from rgkeras.console import log
from rgkeras.data.held_out import open_test_set
from rgkeras.data.idle_options import refuse_idle_options
from rgkeras.data.inputs import input_files
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.labels.placing import PLACES
from rgkeras.data.open import Data, Labels
from rgkeras.data.options import DataOptions
from rgkeras.diagnostics.metrics import score
from rgkeras.diagnostics.neighbours import neighbour_accuracy
from rgkeras.errors import InputError
from rgkeras.files import PathLike, output, refuse_to_overwrite, refuse_to_replace
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.inference.scan import scan_all
from rgkeras.report.findings import Findings, of_scores

MOST_NEIGHBOURS = 20_000


def evaluate(
    model: Model | PathLike,
    data: Data,
    *,
    labels: Labels | None = None,
    report: PathLike | None = None,
    overwrite: bool = False,
    **options: Unpack[DataOptions],
) -> Findings:
    """Accuracy, per-class scores, calibration, and the accuracy of the k-th nearest neighbour.

    DATA that has a test split or a `test` folder means that. Every image with pixels is scored by
    its most probable class, flagged or not. A featuriser gets the neighbour accuracy alone.

    Args:
        labels: Tables of `id,label`, or a label an image, in place of DATA's own labels.
        report: Where to write an HTML page with the plots and the worst mistakes.

    Returns:
        A dictionary with `accuracy`, `classes`, `confusion`, `neighbour_accuracy` and more. Its
        `figures()` are the plots.

    Example:
        >>> scores = api.evaluate("mirabest", images, labels=np.take(["FRI", "FRII"], labels))
        >>> scores["accuracy"] > 0.6, list(scores.figures())
        (True, ['confusion', 'reliability'])
    """
    model = load_model(model)
    if report is not None:
        model.require_classifier()
    images = open_test_set(data, labels, model.preparation, options)
    refuse_idle_options(options, images, has_label_table=labels is not None)
    inputs = input_files(data, images, labels, RunFolder(model.folder).model_files)
    if report is not None:
        refuse_to_replace([Path(report)], inputs)
        refuse_to_overwrite(Path(report), overwrite, "--report")
    images = images[images.is_labelled]
    if not len(images):
        raise InputError(f"{images.name} has no labels; give --labels TABLE or class folders.")
    truth = one_spelling(images.labels, model.classes)
    if model.classes and (unknown := sorted(set(truth.tolist()) - set(model.classes))):
        lacks = f"{images.name} has classes that the model lacks ({', '.join(unknown[:5])})"
        if PLACES not in images.notes:
            raise InputError(f"{lacks}; keep the model's with --classes {','.join(model.classes)}.")
        log.warning(f"{lacks}. A map is wrong at those places, so they count as misses.")

    scanned = scan_all(model, images)
    seen = scanned.has_pixels
    if not seen.any():
        raise InputError(
            f"None of the labelled {images.noun} of {images.name} has any pixels to score."
        )
    images, truth, embedding = images[seen], truth[seen], scanned.embedding[seen]
    result: dict[str, Any] = {"data": images.title, "images": len(images)}
    result["counted"] = images.noun
    result["statuses"] = dict(Counter(scanned.status.tolist()))
    if len(distinct := np.unique(images.rows, return_index=True)[1]) > 1:
        some = np.random.default_rng(0).permutation(distinct)[:MOST_NEIGHBOURS]
        result["neighbour_accuracy"] = neighbour_accuracy(embedding[some], truth[some])
    if not model.classes:
        return of_scores(result, model.name)

    result["trained_on"] = trained = int(np.sum(model.learnt_as(embedding, images.ids) != ""))
    if trained:
        log.warning(
            f"The model was trained on {trained:,} of these labels, so the scores flatter it."
        )
    probabilities = scanned.probabilities[seen]
    result |= score(
        probabilities, truth, model.classes, images.groups if images.is_of_points else None
    )
    if report is not None:
        from rgkeras.report.next_step import next_step
        from rgkeras.report.run_report import mistake_cards, write_report

        cards = mistake_cards(
            probabilities,
            truth,
            images.ids,
            model,
            lambda rows: images[rows].read(model.preparation).pixels,
        )
        facts = {
            key.replace("_", " "): model.metadata[key]
            for key in ("recipe", "trained_on", "labels_used")
        }
        why = "See how far it holds on an archive"
        step = next_step(why, "diagnose", model.folder, "ARCHIVE", {}, "--out", "check")
        title = f"{model.folder.name} on {images.title}"
        with output(Path(report), overwrite) as page:
            write_report(page, title, facts, result, cards, {}, step)
    return of_scores(result, model.name)
