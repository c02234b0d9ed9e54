"""Choosing and calibrating a head with no labels to spare. Only the head is ever fitted again."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from rgkeras.data.splits import folds
from rgkeras.diagnostics.calibration import fit_sharpness, losses
from rgkeras.diagnostics.metrics import Array
from rgkeras.search.ridge import Linear
from rgkeras.training.lesson import Lesson

FOLDS = 5

# Fits a head without the labelled images in these rows.
Fit = Callable[[Array], Linear]


class Validated(NamedTuple):
    """A head that gives calibrated logits, and how it does on labels that it never saw."""

    head: Linear
    probabilities: Array
    losses: Array

    def beats(self, other: Self) -> bool:
        """By more than two standard errors: with a few labels, less is usually luck."""
        gains = other.losses - self.losses
        return len(gains) > 1 and gains.mean() > 2 * gains.std(ddof=1) / len(gains) ** 0.5


def cross_validate(fit: Fit, inputs: Array, lesson: Lesson, seed: int) -> Validated:
    """`inputs` begins with those of the labelled images."""
    labelled, truth = lesson.labelled, lesson.targets(lesson.labelled)
    scores = np.zeros((len(truth), len(lesson.classes)), np.float32)
    is_fair = np.zeros(len(truth), bool)  # Its class still had a label when it had none.
    for held in folds(labelled.labels, labelled.groups, FOLDS, seed):
        rows = np.flatnonzero(held)
        scores[held] = fit(rows)(inputs[rows])
        is_fair[held] = np.isin(truth[held], truth[~held])
    sharpness = fit_sharpness(scores[is_fair], truth[is_fair])
    logits = sharpness * scores
    head = fit(np.arange(0)).scaled(sharpness)
    return Validated(head, softmax(logits, axis=1), losses(logits[is_fair], truth[is_fair]))
