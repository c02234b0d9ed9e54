"""An archive's class fractions and a model's accuracy on it, from held-out probabilities alone.

They assume that each class looks the same in the archive as among the labelled images.
"""

from typing import TypedDict

import numpy as np
from scipy.special import log_softmax, softmax

from rgkeras.arrays import Array
from rgkeras.diagnostics.fractions import likeliest_fractions
from rgkeras.diagnostics.metrics import CONFIDENCE

TAILS = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
_DRAWS, _MOST_RESAMPLED = 200, 2000
_INVERSE_TEMPERATURES = np.exp(np.linspace(-1, 1, 41))


class Estimate(TypedDict):
    estimate: float
    low: float
    high: float


def interval(estimate: float, low: float = 0.0, high: float = 1.0) -> Estimate:
    """By default, one that promises nothing."""
    low, high = min(low, estimate), max(high, estimate)
    return {"estimate": float(estimate), "low": float(max(low, 0)), "high": float(min(high, 1))}


def estimate(
    held_out: Array, truth: Array, archive: Array, seed: int = 0
) -> tuple[list[Estimate], Estimate]:
    """Each class's fraction, and the accuracy.

    The intervals are a bootstrap's, over both sets of images and the calibration.

    Args:
        held_out: Probabilities of the labelled images, from heads that never saw their labels.
        truth: Their class numbers.
        archive: The model's probabilities for the archive.
    """
    random, classes = np.random.default_rng(seed), held_out.shape[1]
    right, members = held_out.argmax(axis=1) == truth, np.eye(classes)[truth]
    logits, some = (np.log(each + 1e-12) for each in (held_out, random.permutation(archive)))
    likelihoods = np.array(
        [(log_softmax(s * logits, 1) * members).sum(1) for s in _INVERSE_TEMPERATURES]
    )

    def draw() -> tuple[Array, float]:
        weights = random.exponential(size=len(truth))
        factor = _INVERSE_TEMPERATURES[np.argmax(likelihoods @ weights)]
        # The prior under which these probabilities are right, for the classes as they were drawn.
        per_class = (members * weights[:, None]).T @ softmax(factor * logits, axis=1)
        prior = (members.mean(axis=0) / np.maximum(weights @ members, 1e-9)) @ per_class
        resampled = some[random.integers(len(some), size=min(len(some), _MOST_RESAMPLED))]
        fractions = likeliest_fractions(softmax(factor * resampled, axis=1), prior)
        # One hit and one miss more, so that a few labels that are all right promise little.
        hits, misses = (random.gamma(each @ members + 1 / classes) for each in (right, ~right))
        accuracy = min(fractions @ (hits / (hits + misses + 1e-300)), 1)
        return fractions, random.binomial(len(archive), accuracy) / len(archive)

    fractions = likeliest_fractions(archive, held_out.mean(axis=0))
    accuracy = fractions @ (right @ members / np.maximum(members.sum(axis=0), 1))
    bounds, accuracy_bounds = (
        np.quantile(each, TAILS, axis=0)
        for each in zip(*(draw() for _ in range(_DRAWS)), strict=True)
    )
    return list(map(interval, fractions, *bounds)), interval(accuracy, *accuracy_bounds)
