"""Finishing a run: the model, its reference images, the scores and the report."""

import time
from typing import Any

import numpy as np

from rgkeras.console import counted, log
from rgkeras.data.image_set import ImageSet
from rgkeras.diagnostics.metrics import score
from rgkeras.diagnostics.picking import Picked
from rgkeras.inference.reference import MOST_LABELLED, MOST_POOL, Examples, Reference
from rgkeras.inference.run_folder import FORMAT
from rgkeras.report.next_step import NextStep
from rgkeras.report.pictures import THUMBNAIL_SIDES, for_display, thumbnail
from rgkeras.report.run_report import Card, mistake_cards, write_report
from rgkeras.training.comparison import comparison
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.trainer import Trainer


def finish_run(
    trainer: Trainer,
    subsets: Subsets,
    unseen: dict[str, tuple[str, StoredImages]],
    record: dict[str, Any],
    left_out: dict[str, int],
    started: float,
    step: NextStep,
    baseline: Trainer | None = None,
    data: ImageSet | None = None,
) -> dict[str, Any]:
    """Write everything, `metrics.json` last, and return that.

    Args:
        unseen: Images to score on, and their description, by key. The report shows the first.
        record: What `recipe.json` says of the run so far.
        baseline: Fitted to the same labels with no pool, to be compared.
        data: What was learnt from. If it is of points, the report shows their scene's map.
    """
    run, classes = trainer.run, subsets.classes
    used = len(subsets.labelled) + len(subsets.validation)
    about = {
        "recipe": trainer.recipe.name,
        "classes": classes,
        "trained_on": record["data"],
        "licence": record["licence"],
        "labels_used": used,
        "labels_picked": record["labels_picked"],
    }
    for_inference = {
        "geometry": trainer.recipe.geometry,
        "label_type": record.get("label_type", "text"),
        "preparation": trainer.preparation.to_dict(),
    }
    for each in filter(None, (trainer, baseline)):
        each.save({"format": FORMAT, **about, **for_inference})
    if baseline:
        sets = [images for _, images in unseen.values()]
        trainer.findings["comparison"] = comparison(trainer, baseline, subsets, sets)
    _reference(trainer, subsets).save(run.reference, _examples(trainer, subsets))

    answers = {
        key: (title, images, trainer.outputs(images).probabilities)
        for key, (title, images) in unseen.items()
        if len(images)
    }
    if trainer.out_of_fold is not None:
        title = "the labelled set, held out in turn"
        answers["cross_validation"] = title, subsets.labelled, trainer.out_of_fold
    elif classes and not subsets.folds(trainer.seed):
        log.warning(
            "The labelled images are all of one place or source, so none can be held out, "
            "and they give no accuracy; label some elsewhere."
        )
    scores: dict[str, Any] = {}
    mistakes: list[Card] = []
    for key, (title, images, probabilities) in answers.items():
        if not scores:
            mistakes = mistake_cards(
                probabilities, images.labels, images.ids, trainer.saved, images.__getitem__
            )
        scores[key] = {"data": title, **score(probabilities, images.labels, classes, images.groups)}
        if unknown := list(scores[key]["classes"])[len(classes) :]:
            log.warning(
                f"No label was given for {', '.join(unknown)}; in {title} those are misses."
            )
    if "cross_validation" in scores and (bias := Picked(record["labels_picked"]).bias):
        scores["cross_validation"]["caveat"] = f"This is not the archive's accuracy, as {bias}."

    ids = {"labelled": subsets.labelled.ids.tolist(), "validation": subsets.validation.ids.tolist()}
    run.write_record({**record, **ids})
    metrics = {
        **about,
        "pool": len(subsets.pool),
        "left_out": left_out,
        **trainer.findings,
        **scores,
    }
    facts = {
        "recipe": about["recipe"],
        "trained on": about["trained_on"],
        "labels": f"{used:,}, {about['labels_picked']}; {len(subsets.validation)} for validation",
        "pool": f"{len(subsets.pool):,} images",
        "left out": left_out and counted(left_out).replace("_", " "),
        "did the pool help": trainer.findings.get("comparison", {}).get("sentence"),
        "seed": str(trainer.seed),
        "settings": ", ".join(f"{key}={value}" for key, value in trainer.recipe.to_dict().items()),
        "licence of the data": about["licence"],
    }
    title = f"{run.path.resolve().name}: {about['recipe']} on {about['trained_on']}"
    shown = next(iter(scores.values()), None)
    facts = {name: value for name, value in facts.items() if value}
    drawn = None
    if data and data.is_of_points:
        from rgkeras.report.map_figure import map_beside_scene

        drawn = map_beside_scene(trainer.saved, data)
    write_report(run.report, title, facts, shown, mistakes, trainer.histories, step, drawn)
    run.finish({**metrics, "seconds": round(time.monotonic() - started, 1)})
    return run.metrics()


def _reference(trainer: Trainer, subsets: Subsets) -> Reference:
    labelled = subsets.labelled.sample(MOST_LABELLED)
    images = labelled + subsets.pool.without(subsets.labelled).sample(MOST_POOL)
    out_of_fold = np.empty((0, len(subsets.classes)), np.float32)
    if trainer.out_of_fold is not None:
        out_of_fold = trainer.out_of_fold[np.isin(subsets.labelled.rows, labelled.rows)]
    is_random = np.isin(labelled.ids, subsets.random_ids)
    return Reference.of(trainer.outputs(images).embedding, images.labels, out_of_fold, is_random)


def _examples(trainer: Trainer, subsets: Subsets) -> Examples | None:
    labelled = subsets.labelled.sample(MOST_LABELLED)
    side = THUMBNAIL_SIDES[trainer.preparation.kind]
    pictures = [thumbnail(for_display(pixels, trainer.preparation), side) for pixels in labelled]
    return Examples(labelled.ids.tolist(), pictures) if pictures else None
