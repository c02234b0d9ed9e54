"""Did the pool help? The same recipe, seed and labels without it give the answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from rgkeras.diagnostics.metrics import paired_gain
from rgkeras.inference.run_folder import RunFolder
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.trainer import Trainer


def train_baseline(trainer: Trainer, subsets: Subsets) -> Trainer:
    folder = RunFolder(trainer.run.path / "no-pool")
    baseline = type(trainer)(trainer.recipe, trainer.preparation, folder, trainer.seed)
    baseline.fit(replace(subsets, pool=subsets.pool.subset(slice(0))))
    return baseline


def comparison(
    trainer: Trainer, baseline: Trainer, subsets: Subsets, unseen: list[StoredImages]
) -> dict[str, Any]:
    """Of two saved models: on all the `unseen` images, or else by cross-validation."""
    images = sum(unseen[1:], unseen[0])
    where = "images with labels that training never saw"
    if len(images):
        answers = [each.outputs(images).probabilities for each in (trainer, baseline)]
    elif trainer.out_of_fold is not None and baseline.out_of_fold is not None:
        images, where = subsets.labelled, "labels, by cross-validation"
        answers = [trainer.out_of_fold, baseline.out_of_fold]
    else:
        return {"verdict": "unknown", "sentence": "To tell if the pool helped, give --test DATA."}
    right = [np.array(subsets.classes)[each.argmax(axis=1)] == images.labels for each in answers]
    gain, low, high = paired_gain(*right)
    verdict = "helped" if low > 0 else "hurt" if high < 0 else "made no measurable difference"
    return {
        "verdict": verdict,
        "gain": {"estimate": gain, "low": low, "high": high},
        "baseline_accuracy": float(right[1].mean()),
        "sentence": f"The pool {verdict}: {100 * gain:+.1f} points (90% interval {100 * low:+.1f} "
        f"to {100 * high:+.1f}) on {len(images):,} {where}.",
    }
