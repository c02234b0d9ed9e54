"""How good a classifier's probabilities are, against known labels."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from rgkeras.arrays import Array

CONFIDENCE = 0.9  # Of every interval that rgkeras reports.
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def score(
    probabilities: Array, labels: Array, classes: Sequence[str], groups: Array | None = None
) -> dict[str, Any]:
    """Score the most probable class of every image. A label outside `classes` counts as a miss.

    Images of one of the `groups`, such as a polygon's pixels, err together, and count for less.
    """
    names = [*classes, *sorted(set(labels.tolist()) - set(classes))]
    index = {name: number for number, name in enumerate(names)}
    truth = np.array([index[label] for label in labels.tolist()])
    predicted = probabilities.argmax(axis=1)
    right = predicted == truth

    confusion = np.zeros((len(names), len(names)), int)
    np.add.at(confusion, (truth, predicted), 1)
    hits, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    recall = hits / np.maximum(support, 1)
    per_class = {
        "precision": hits / np.maximum(claimed, 1),
        "recall": recall,
        "f1": 2 * hits / np.maximum(support + claimed, 1),
        "images": support,
    }
    of_truth = np.pad(probabilities, ((0, 0), (0, len(names))))[np.arange(len(truth)), truth]
    confidence, accuracy = reliability(probabilities.max(axis=1), right)
    worth = len(right) if groups is None else _effective_count(right, groups)
    return {
        "images": len(truth),
        "accuracy": float(right.mean()),
        "accuracy_interval": wilson_interval(right.mean() * worth, worth),
        "balanced_accuracy": float(recall[support > 0].mean()),
        "baseline_accuracy": float(support.max() / len(truth)),
        "loss": float(-np.log(np.maximum(of_truth, 1e-12)).mean()),
        "calibration_error": float(np.abs(confidence - accuracy).mean()),
        "reliability": {"confidence": confidence.tolist(), "accuracy": accuracy.tolist()},
        "classes": {
            name: {measure: values[number].item() for measure, values in per_class.items()}
            for name, number in index.items()
        },
        "confusion": confusion.tolist(),
    }


def _effective_count(right: Array, groups: Array) -> float:
    """How many independent images would tell the accuracy as exactly (Kish 1965)."""
    members = np.unique(groups, return_inverse=True)[1]
    if not right.var():
        return float(members.max() + 1)
    variance = np.square(np.bincount(members, right - right.mean())).sum() / len(right) ** 2
    return float(right.var() / max(variance, right.var() / len(right)))


def reliability(confidence: Array, right: Array, bins: int = 10) -> tuple[Array, Array]:
    """Mean confidence and accuracy in bins of equal count (Slijepcevic et al. 2022, Equation 5)."""
    members = np.array_split(np.argsort(confidence, kind="stable"), min(bins, len(right)))
    return (
        np.array([confidence[rows].mean() for rows in members], float),
        np.array([right[rows].mean() for rows in members], float),
    )


def paired_gain(right: Array, baseline: Array) -> tuple[float, float, float]:
    """A gain in accuracy on the same images, and its interval (Agresti and Min 2005)."""
    won, lost, count = (
        np.sum(right > baseline) + 0.5,
        np.sum(right < baseline) + 0.5,
        len(right) + 2,
    )
    spread = _Z * (won + lost - (won - lost) ** 2 / count) ** 0.5 / count
    centre = (won - lost) / count
    return float(right.mean() - baseline.mean()), float(centre - spread), float(centre + spread)


def wilson_interval(hits: float, count: float) -> list[float]:
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    spread = _Z * (hits * (count - hits) / count + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    return [max(centre - spread, 0.0), min(centre + spread, 1.0)]
