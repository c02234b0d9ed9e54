"""Choosing and calibrating a head with no labels to spare. Only the head is ever fitted again."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from rgkeras.arrays import Array
from rgkeras.heads.calibration import fit_inverse_temperature, losses
from rgkeras.heads.ridge import Linear

# Fits a head without the labelled images in these rows.
Fit = Callable[[Array], Linear]


class Validated(NamedTuple):
    """A head that gives calibrated logits, and how it does on labels that it never saw.

    Attributes:
        probabilities: None if the labels could not be parted into folds.
    """

    fit: Fit
    head: Linear
    probabilities: Array | None
    losses: Array

    def beats(self, other: Self) -> bool:
        return is_clear(other.losses - self.losses)


def is_clear(gains: Array) -> bool:
    """Their mean is over two standard errors: with a few labels, less is usually luck."""
    return len(gains) > 1 and gains.mean() > 2 * gains.std(ddof=1) / len(gains) ** 0.5


def cross_validate(fit: Fit, inputs: Array, truth: Array, folds: Sequence[Array]) -> Validated:
    """`inputs` begins with those of the labelled images. `folds` are masks of them."""
    remembered = cache(lambda rows: fit(np.array(rows, int)))
    head = remembered(())
    scores = np.zeros((len(truth), len(head.bias)), np.float32)
    is_fair = np.zeros(len(truth), bool)  # Its class still had a label when it had none.
    for held in folds:
        rows = np.flatnonzero(held)
        scores[held] = remembered(tuple(rows))(inputs[rows])
        is_fair[held] = np.isin(truth[held], truth[~held])
    factor = fit_inverse_temperature(scores[is_fair], truth[is_fair])
    return Validated(
        lambda rows: remembered(tuple(rows)),
        head.scaled(factor),
        softmax(factor * scores, axis=1) if folds else None,
        losses(factor * scores[is_fair], truth[is_fair]),
    )


def best_of(fits: Sequence[Fit], inputs: Array, truth: Array, folds: Sequence[Array]) -> Validated:
    """The first, unless a later one clearly beats it."""
    chosen, *others = (cross_validate(fit, inputs, truth, folds) for fit in fits)
    return next((other for other in others if other.beats(chosen)), chosen)
