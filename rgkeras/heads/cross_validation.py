"""Choosing and calibrating a head with no labels to spare. Only the head is ever fitted again."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from rgkeras.arrays import Array
from rgkeras.heads.calibration import fit_inverse_temperature, losses
from rgkeras.heads.ridge import Linear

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


def cross_validate(fit: Fit, inputs: Array, truth: Array, folds: Iterable[Array]) -> Validated:
    """`inputs` begins with those of the labelled images. `folds` are masks of them."""
    head = fit(np.arange(0))
    scores = np.zeros((len(truth), len(head.bias)), np.float32)
    is_fair = np.zeros(len(truth), bool)  # Its class still had a label when it had none.
    for held in folds:
        rows = np.flatnonzero(held)
        scores[held] = fit(rows)(inputs[rows])
        is_fair[held] = np.isin(truth[held], truth[~held])
    factor = fit_inverse_temperature(scores[is_fair], truth[is_fair])
    logits = factor * scores
    held_out = softmax(logits, axis=1), losses(logits[is_fair], truth[is_fair])
    return Validated(head.scaled(factor), *held_out)
