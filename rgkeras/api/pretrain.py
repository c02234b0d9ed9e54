"""Make a featuriser without labels."""

import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from rgkeras.console import log
from rgkeras.data.held_out import without_test
from rgkeras.data.idle_options import refuse_idle_options
from rgkeras.data.image_set import Status
from rgkeras.data.open import Data
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes import trainer_for
from rgkeras.recipes.opening import open_to_learn
from rgkeras.recipes.plan import make_plan
from rgkeras.report.findings import Findings, of_run
from rgkeras.report.next_step import next_step
from rgkeras.training.sets.inputs import fit_for_pool, read_inputs
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.trainer import Pretrainer


def pretrain(
    data: Data,
    out: PathLike,
    *,
    recipe: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    **options: Unpack[DataOptions],
) -> Findings:
    """Make a featuriser in the run folder `out`, for `train --from`, `suggest` and search.

    Any labels in DATA only draw the nearest-neighbour curve; no weight or choice depends on them.

    Args:
        recipe: By default, the one that suits the images.
        settings: Recipe fields to change.
        seed: The same seed gives the same featuriser.

    Returns:
        The run's metrics, as a dictionary whose `figures()` are its curves.

    Example:
        >>> api.pretrain(images, "featuriser")["recipe"]
        'radio'
    """
    from rgkeras.training.results import finish_run

    started, run = time.monotonic(), RunFolder(Path(out))
    run.refuse_if_foreign()
    images = without_test(open_to_learn(data, None, recipe, None, options))
    refuse_idle_options(options, images, has_label_table=False)
    plan = make_plan(images, recipe, settings, seed)
    plan.require_pretraining("`pretrain`")
    inputs = read_inputs(images, (), None, plan.preparation)
    pool = fit_for_pool(inputs.data, plan.preparation)
    if len(pool) < 2 and plan.preparation.kind == "earth":
        # Under scattered cloud, every tile has gaps.
        pool = inputs.data.subset(
            np.isin(inputs.data.status, [Status.OK, Status.EDGE])
        ).without_labels()
    left_out = Counter(inputs.left_out) + Counter(inputs.data.without(pool).status.tolist())
    if len(pool) < 2:
        reasons = "".join(f", {count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"{images.name} has {len(pool)} usable {images.noun}{reasons}; give more.")
    record = plan.record(images, (), **{"images or labels": inputs.digest})
    record["set"] = list(settings or ())

    with run.claim(record):
        if run.is_finished:
            log.info(f"{run.path} is finished already.")
            return of_run(run)
        log.info(f"{images.title}: pretraining on {len(pool):,} of {len(images):,} {images.noun}.")
        trainer = cast(Pretrainer, trainer_for(plan.recipe, plan.preparation, run, seed))
        trainer.pretrain(pool, probe=inputs.data.labelled())
        nothing = pool.subset(slice(0))
        record["labels_picked"] = "none"
        why = "Pick the images to label"
        step = next_step(why, "suggest", out, data, options, "--out", "labels.csv")
        subsets = Subsets(nothing, nothing, pool)
        finish_run(trainer, subsets, {}, record, dict(left_out), started, step)
    return of_run(run)
