"""Train a classifier."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from rgkeras.console import counted, log
from rgkeras.data.held_out import is_named, open_test_set, own_test_set, without_test
from rgkeras.data.idle_options import reading_options, refuse_idle_options
from rgkeras.data.image_set import ImageSet, Status
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.memory.images import several
from rgkeras.data.open import Data, Labels, open_shared
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes import trainer_for
from rgkeras.recipes.opening import open_to_learn
from rgkeras.recipes.plan import Plan, make_plan
from rgkeras.report.findings import Findings, of_run
from rgkeras.report.next_step import next_step
from rgkeras.training.comparison import train_baseline
from rgkeras.training.sets.inputs import Inputs, fit_for_pool, knowing_point_sources, read_inputs
from rgkeras.training.sets.picking import Picking
from rgkeras.training.sets.splits import check_labels, with_validation
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.trainer import Pretrainer, Trainer


def train(
    data: Data,
    out: PathLike,
    *,
    labels: int | Labels | None = None,
    choose: bool = False,
    random: bool = False,
    pool: list[Data] | Data | None = None,
    no_pool: bool = False,
    compare: bool = False,
    test: Data | None = None,
    start_from: PathLike | None = None,
    recipe: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    **options: Unpack[DataOptions],
) -> Findings:
    """Train a classifier into the run folder `out`.

    The same call resumes an unfinished run, and returns at once from a finished one.

    Args:
        labels: Tables of `id,label`, or a label an image; or how many of DATA's labels to keep,
            hiding the rest.
        choose: Keep the labels of the images that `suggest` would pick, not of random ones.
        random: The labelled images were drawn uniformly at random; or, with a number, draw them so
            and not class by class. Only such labels tell an archive's shares and accuracy.
        pool: Unlabelled images, in place of DATA's own; a list for several sets.
        no_pool: Use the labelled images alone.
        compare: Also train on the same labels with no pool, and say whether the pool helped.
        test: By default, DATA's test split or `test` folder, if it has one.
        start_from: Any MODEL, such as the output of `pretrain` or "mirabest". Its featuriser is
            taken, in place of pretraining one.
        settings: Recipe fields to change.
        recipe: By default, the one that suits the images.
        seed: The same seed gives the same model.

    Returns:
        What `metrics.json` holds, as a dictionary whose `figures()` are the report's plots.

    Example:
        >>> metrics = api.train(images, "runs/mine", labels=few_labels, start_from="featuriser")
        >>> metrics["labels_used"]
        20
    """
    from rgkeras.training.results import finish_run

    started, run = time.monotonic(), RunFolder(Path(out))
    count = int(labels) if isinstance(labels, Integral) else None
    named: list[Data] = [] if pool is None else several(pool)
    is_census = labels is None and is_named(data)
    picking = Picking(count, choose, random, is_census, bool(options.get("classes")))
    if no_pool and named:
        raise InputError("--no-pool and --pool contradict each other; give one of them.")
    if no_pool and choose and start_from is None:
        raise InputError("--choose learns from the unlabelled images; leave out --no-pool.")
    if compare and no_pool:
        raise InputError("--compare trains with and without the pool; leave out --no-pool.")
    run.refuse_if_foreign()

    pretrained = None if start_from is None else load_model(start_from)
    settled = pretrained.preparation if pretrained else None
    tables = cast(Labels | None, labels if count is None else None)
    everything = open_to_learn(data, tables, recipe, settled, options)
    images = without_test(everything)
    plan = make_plan(images, recipe, settings, seed, pretrained)
    if choose:
        plan.require_pretraining("--choose")
    pools = [
        without_test(open_shared(each, None, plan.preparation, _for_pool(options)))
        for each in named
    ]
    if test is None:
        tested = own_test_set(data, everything, options)
    else:
        tested = open_test_set(test, None, plan.preparation, options)
    every_set = [images, *pools, *filter(None, [tested])]
    refuse_idle_options(options, *every_set, has_label_table=tables is not None)
    tested = tested and replace(tested, labels=one_spelling(tested.labels, images.classes))

    inputs = read_inputs(images, pools, tested, plan.preparation)
    known = inputs.data.labelled()
    check_labels(known, count, images.name)
    picked, random_ids = picking.verdict(images)
    identity: dict[str, Any] = {
        "labels": count,
        "choose": choose,
        "no_pool": no_pool,
        "compare": compare,
    }
    if list(images.classes) != sorted(images.classes):  # 0.1.0 put 10 before 2.
        identity["class order"] = "numeric"
    if random_ids:
        identity["random labels"] = len(random_ids)
    record = plan.record(images, pools, **identity, **{"images or labels": inputs.digest})

    with run.claim(record):
        if run.is_finished:
            log.info(f"{run.path} is finished already.")
            return of_run(run)
        trainer = trainer_for(plan.recipe, plan.preparation, run, seed)
        subsets = _prepare_subsets(trainer, plan, inputs, picking, no_pool)
        subsets = replace(subsets, random_ids=random_ids)
        left_out = Counter(inputs.left_out)
        if not no_pool:
            offered = inputs.named_pool or inputs.data
            left_out.update(
                offered.without(
                    subsets.labelled + subsets.validation + subsets.pool
                ).status.tolist()
            )
        _announce(subsets, images, left_out)
        trainer.fit(subsets)
        hidden = inputs.hidden_from(subsets.labelled + subsets.validation)
        unseen = {
            "test": (tested.title if tested else "", inputs.test),
            "hidden": (f"{images.title}, whose labels were hidden", hidden),
        }
        record |= {"labels_picked": picked.value, "label_type": images.label_type}
        baseline = train_baseline(trainer, subsets) if compare else None
        why = "See how far it can be trusted on the archive"
        step = next_step(
            why,
            "diagnose",
            out,
            data,
            reading_options(images, options),
            "--out",
            f"{run.path}-check",
        )
        finish_run(
            trainer, subsets, unseen, record, dict(left_out), started, step, baseline, images
        )
    return of_run(run)


def _for_pool(options: DataOptions) -> DataOptions:
    """A pool's labels are ignored, and DATA's conditions name columns that it may not have."""
    return {**options, "classes": None, "where": None}


def _prepare_subsets(
    trainer: Trainer, plan: Plan, inputs: Inputs, picking: Picking, no_pool: bool
) -> Subsets:
    """Pick the labels and make the featuriser. Choosing labels needs the featuriser first."""
    known = inputs.data.labelled()
    nothing, labelled = known.subset(slice(0)), picking.draw(known, plan.seed)
    offered = nothing if no_pool else inputs.named_pool or inputs.data
    archive = fit_for_pool(offered, knowing_point_sources(plan.preparation, labelled))

    if isinstance(trainer, Pretrainer):
        if plan.pretrained:
            trainer.load(RunFolder(plan.pretrained.folder))
        elif not no_pool and len(archive) > 1:
            # Another pool may lack what the labelled images show, so they get a third of the steps.
            repeats = max(len(archive) // (2 * len(labelled)), 1) if len(labelled) else 0
            extra = labelled.subset(np.tile(np.arange(len(labelled)), repeats))
            images = archive + extra.without_labels() if inputs.named_pool else archive
            trainer.pretrain(images, probe=labelled)
        if picking.choose and picking.count:
            labelled = _chosen(trainer, known, picking.count)
    if len(set(labelled.labels.tolist())) < 2:
        raise InputError(
            f"All {len(labelled)} images picked are {labelled.labels[0]}; ask for more labels."
        )

    trainer.preparation = knowing_point_sources(plan.preparation, labelled)
    validation = nothing
    if plan.recipe.validates:
        labelled, validation = with_validation(labelled, known, plan.seed)
    pool = fit_for_pool(offered, trainer.preparation).without(labelled + validation)
    return Subsets(labelled, validation, pool)


def _chosen(trainer: Pretrainer, known: StoredImages, count: int) -> StoredImages:
    from rgkeras.search.choose import choose_with_set_aside

    candidates = known.subset(np.isin(known.status, [Status.OK, Status.UNRESOLVED]))
    rows = choose_with_set_aside(
        trainer.embed(candidates),
        candidates.status == Status.UNRESOLVED,
        count,
        trainer.seed,
        geometry=trainer.recipe.geometry,
    )
    return candidates.subset(np.sort(rows))


def _announce(subsets: Subsets, images: ImageSet, left_out: Mapping[str, int]) -> None:
    line = f"{images.title}: {len(subsets.labelled):,} labels in {len(subsets.classes)} classes"
    if len(subsets.validation):
        line += f", {len(subsets.validation):,} more for validation"
    line += f", and a pool of {len(subsets.pool):,} {images.noun}."
    if left_out:
        line += f" Left out: {counted(left_out).replace('_', ' ')}."
    log.info(line)
