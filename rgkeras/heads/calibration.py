"""From a head's scores to probabilities that mean what they say."""

import numpy as np
from scipy.special import log_softmax

from rgkeras.arrays import Array

_SHIFTS = np.linspace(-2.5, 2.5, 101)


def usual_inverse_temperature(classes: int) -> float:
    """What suits scores that were fitted to 1 for the right class and 0 for the others."""
    return float(min(2 + 2.6 * np.log(classes), 10))


def losses(logits: Array, labels: Array) -> Array:
    return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]


def fit_rescaling(logits: Array, labels: Array) -> float:
    """The factor that calibrates held-out logits, which should be near 1."""
    usual = usual_inverse_temperature(logits.shape[1])
    return float(fit_inverse_temperature(logits / usual, labels) / usual)


def fit_inverse_temperature(scores: Array, labels: Array) -> np.float32:
    """The factor that turns held-out scores into calibrated logits.

    A prior keeps it finite when a few labels are all right, and sensible when there are none.
    """
    factors = usual_inverse_temperature(scores.shape[1]) * np.exp(_SHIFTS)
    costs = [losses(factor * scores, labels).sum() for factor in factors]
    return np.float32(factors[np.argmin(costs + _SHIFTS**2 / (2 * 0.3**2))])
