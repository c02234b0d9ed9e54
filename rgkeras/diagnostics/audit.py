"""A random sample of an archive, labelled, gives intervals that hold whatever has shifted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rgkeras.arrays import Array
from rgkeras.diagnostics.intervals import (
    CLOPPER_PEARSON,
    JEFFREYS,
    Estimate,
    interval,
    stratified_share,
)

_FEW = 5  # A class is rare if a plain sample would hold fewer than this,
_RARE = 0.25  # and it has less than this part of an equal share.
_A_STRATUM = 10
THRESHOLDS = np.linspace(0, 1, 51)[:-1]


@dataclass(frozen=True, eq=False)
class Audit:
    """A stratified random sample.

    Attributes:
        rows: The sampled images, in an order that tells nothing of the model's answers.
        strata: The stratum of each of them.
        sizes: How many of the archive's images each stratum has.
    """

    rows: Array
    strata: Array
    sizes: Array

    @classmethod
    def draw(cls, probabilities: Array, count: int, seed: int) -> Self:
        """Where a class is rare, half of the sample is from the images likeliest to be of it."""
        random, (total, classes) = np.random.default_rng(seed), probabilities.shape
        shares = np.bincount(probabilities.argmax(axis=1), minlength=classes) / total
        is_rare = (shares * count < _FEW) & (shares < _RARE / classes)
        likely = max(round(3 * total * shares[is_rare].sum()), count)
        order = np.argsort(-probabilities[:, is_rare].sum(axis=1), kind="stable")
        is_split = is_rare.any() and count >= 2 and 2 * likely <= total
        groups = np.split(order, [likely]) if is_split else [order]
        strata = random.permutation(np.arange(count) % len(groups))
        return cls(_rows(groups, strata, random), strata, np.array(list(map(len, groups))))

    @classmethod
    def of_map(cls, called: Array, confidence: Array, areas: Array, count: int, seed: int) -> Self:
        """A stratum for each of a map's classes (Olofsson et al. 2014), whose `areas` are known.

        Each gets a few points, and then more for its area and its doubt, as in Neyman's allocation.
        """
        groups = [np.flatnonzero(called == at) for at in range(len(areas))]
        right = np.clip([confidence[each].mean() if len(each) else 0 for each in groups], 0.5, 0.9)
        need, shares = areas * np.sqrt(right * (1 - right)), np.zeros(len(areas), int)
        fewest = max(min(_A_STRATUM, count // (2 * len(areas))), 1)
        most = np.array(list(map(len, groups)))
        for _ in range(count):
            urgency = np.where(shares < fewest, 1 + areas.sum() / (1 + shares), 0)
            gains = urgency + need / (shares + 0.5)
            shares[np.where(shares < most, gains, -1).argmax()] += 1
        random = np.random.default_rng(seed)
        strata = random.permutation(np.repeat(np.arange(len(areas)), shares))
        return cls(_rows(groups, strata, random), strata, areas)

    def among(self, kept: Array) -> Self:
        """As a sample of the part of the archive that these of its images belong to."""
        left, strata, counts = np.unique(self.strata[kept], return_inverse=True, return_counts=True)
        sizes = self.sizes[left] * counts / np.bincount(self.strata)[left]
        return type(self)(self.rows[kept], strata, sizes)

    def share(self, hits: Array, answered: Array) -> Estimate:
        """The share of the archive for which something holds, given where it does in the sample."""
        if not len(self.rows):
            return interval(0)
        # Over the many strata of a map, the exact intervals' spare room would add up.
        caution = JEFFREYS if len(self.sizes) > 2 else CLOPPER_PEARSON
        return stratified_share(hits, answered, self.strata, self.sizes, caution)

    def accuracies(
        self, is_called: Array, is_member: Array, answered: Array
    ) -> dict[str, Estimate]:
        """A class's user's accuracy, or precision; and its producer's, or recall."""
        shares, areas = [], []
        for side in (is_called, ~is_called):
            part = self.among(side)
            shares.append(part.share(is_member[side], answered[side]))
            areas.append(
                part.sizes.sum()
                * np.array([shares[-1][key] for key in ("estimate", "low", "high")])
            )
        found, missed = areas[0], areas[1][[0, 2, 1]]
        return {
            "users": shares[0],
            "producers": interval(*found / np.maximum(found + missed, 1e-12)),
        }

    def selection(self, scores: Array, members: Array, answered: Array) -> dict[str, list[float]]:
        """A class's purity and completeness, if the images that reach each threshold are kept."""
        weights = (self.sizes / np.bincount(self.strata))[self.strata] * answered
        kept = (scores >= THRESHOLDS[:, None]) * weights
        shown = kept.any(axis=1) & (members * weights).any()
        found = kept[shown] @ members
        return {
            "threshold": THRESHOLDS[shown].round(2).tolist(),
            "purity": (found / kept[shown].sum(axis=1)).tolist(),
            "completeness": (found / np.maximum(weights @ members, 1e-9)).tolist(),
        }


def _rows(groups: list[Array], strata: Array, random: np.random.Generator) -> Array:
    rows = np.empty(len(strata), np.intp)
    for number, group in enumerate(groups):
        rows[strata == number] = random.choice(group, np.sum(strata == number), replace=False)
    return rows
