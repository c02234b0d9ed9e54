"""The class fractions of unlabelled images, which need not be those of the labelled ones."""

import numpy as np

from rgkeras.arrays import Array

_MOST_ROUNDS = 200


def under_fractions(probabilities: Array, prior: Array, fractions: Array) -> Array:
    """Probabilities that were right for classes in the proportions `prior`, made so for others."""
    weighted = probabilities * (fractions / np.maximum(prior, 1e-9))
    return weighted / np.maximum(weighted.sum(axis=1, keepdims=True), 1e-30)


def likeliest_fractions(probabilities: Array, prior: Array) -> Array:
    """Expectation-maximisation (Saerens et al. 2002). It needs calibrated probabilities."""
    fractions = prior
    for _ in range(_MOST_ROUNDS):
        before, fractions = fractions, under_fractions(probabilities, prior, fractions).mean(axis=0)
        if np.abs(fractions - before).max() < 1e-4:
            break
    return fractions
