"""Intervals for the share of an archive, from a stratified sample of it."""

import math
from typing import TypedDict

import numpy as np
from scipy.special import betaincinv

from rgkeras.arrays import Array
from rgkeras.diagnostics.metrics import CONFIDENCE

TAILS = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
CLOPPER_PEARSON, JEFFREYS = 1.0, 0.5


class Estimate(TypedDict):
    estimate: float
    low: float
    high: float


def interval(estimate: float, low: float = 0.0, high: float = 1.0) -> Estimate:
    """By default, one that promises nothing."""
    low, high = min(low, estimate), max(high, estimate)
    return {"estimate": float(estimate), "low": float(max(low, 0)), "high": float(min(high, 1))}


def widened(found: Estimate, factor: float) -> Estimate:
    middle = found["estimate"]
    return interval(
        middle, *(middle + factor * (end - middle) for end in (found["low"], found["high"]))
    )


def stratified_share(
    hits: Array, answered: Array, strata: Array, sizes: Array, caution: float = CLOPPER_PEARSON
) -> Estimate:
    """The share of a population for which something holds, given where it does in a sample.

    The strata's margins add in squares (Zou and Donner 2008). An image left unanswered could be
    either, and so could a whole stratum that the sample missed.

    Args:
        strata: That of each sampled image.
        sizes: How many of the population each stratum has.
        caution: Which interval each stratum gets.
    """
    drawn, sure, unknown = (
        np.bincount(strata, each, len(sizes)) for each in (None, hits & answered, ~answered)
    )
    weights = sizes / sizes.sum()

    def least(count: Array) -> float:
        seen, some = count / np.maximum(drawn, 1), np.maximum(count, 1)
        limit = betaincinv(some + 1 - caution, drawn - count + caution, TAILS[0])
        return weights @ seen - np.linalg.norm(weights * (seen - limit) * (count > 0))

    is_seen = drawn > unknown
    shares = sure[is_seen] / (drawn - unknown)[is_seen]
    middle = weights[is_seen] @ shares / max(weights[is_seen].sum(), 1e-12)
    return interval(middle, least(sure), 1 - least(drawn - sure - unknown))


def of_the_whole(part: Estimate, size: float, known: int, hits: int, unknown: float) -> Estimate:
    """From a share of `size` images to that of all.

    Beside those, so many are `known` and have these `hits`, and so many could be anything.
    """
    total = size + known + unknown
    return interval(
        (part["estimate"] * (size + unknown) + hits) / total,
        # Whole images, or a class of two or three would always fall outside.
        (math.floor(part["low"] * size) + hits) / total,
        (math.ceil(part["high"] * size + unknown) + hits) / total,
    )
