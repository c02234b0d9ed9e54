"""Ridge regression on the index's embeddings: what can be said of the decisions in a moment."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import Rows
from rgkeras.diagnostics.metrics import wilson_interval
from rgkeras.heads.ridge import left_out_scores, solve_ridge
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.record.ledger import Decision
from rgkeras.labelling.record.log import LABELLING, SKIPPED

MOST_LABELS = 2000
_RIDGE, _DOUBT = 0.7, 0.25
_FEWEST_RANDOM, _FEWEST_FOR_CURVE, _RANDOM_FOR_CURVE = 5, 12, 20
_SHARES_OF_LABELS, _MOST_DRAWS = np.array([1, 2, 3, 4, 6, 8]) / 8, 30
_WORTH_DOUBLING = 0.02
_ONE_IN_TEN = 1.28  # Standard errors that chance exceeds that often.


def teachers(task: int, decided: Mapping[str, Decision]) -> dict[str, Decision]:
    """The latest labels. Those of whole regions count last, or one could crowd out the rest."""
    labels = (each for each in decided.items() if task != LABELLING or each[1].value != SKIPPED)
    return dict(sorted(labels, key=lambda each: each[1].picked != "region")[-MOST_LABELS:])


class QuickModel:
    """Of one task. Until two values have been given, it says nothing."""

    def __init__(self, archive: Archive, task: int, decided: Mapping[str, Decision]) -> None:
        self._archive, self._known = archive, teachers(task, decided)
        given = np.array([each.value for each in self._known.values()], int)
        self._values, self._truth = np.unique(given, return_inverse=True)
        self._is_random = np.array([d.picked == "random" for d in self._known.values()], bool)
        self._targets = np.eye(len(self._values))[self._truth] - 1 / max(len(self._values), 1)
        self.is_ready = len(self._values) > 1

    @cached_property
    def _vectors(self) -> Array:
        return self._archive.vectors(self._archive.places(self._known))

    @cached_property
    def _ridge(self) -> float:
        """In proportion to the spread, since some recipes' embeddings lie in a narrow cone."""
        return _RIDGE * max(self._vectors.var(axis=0).sum(), 1e-3)

    @cached_property
    def _left_out(self) -> Array:
        return self._scores(np.arange(len(self._known)))

    @cached_property
    def _weights(self) -> Array:
        return self._fitted(np.arange(len(self._known)))

    def _fitted(self, rows: Rows) -> Array:
        vectors = self._vectors[rows]
        return vectors.T @ solve_ridge(vectors @ vectors.T, self._targets[rows], self._ridge)

    def _scores(self, rows: Rows) -> Array:
        """Of every label, by a model of these rows that has not seen that one."""
        vectors, scores = self._vectors[rows], self._vectors @ self._fitted(rows)
        scores[rows] = left_out_scores(vectors @ vectors.T, self._targets[rows], self._ridge)
        return scores

    def predict(self, places: Rows) -> Array:
        """A value for each of these images, or -1."""
        if not self.is_ready:
            return np.full(len(places), -1)
        return self._values[(self._archive.vectors(places) @ self._weights).argmax(axis=1)]

    def doubts(self) -> dict[str, int]:
        """The labels that the others contradict, worst first, each with a likelier value.

        One that was given a second time has been looked at, and is doubted no more.
        """
        if not self.is_ready:
            return {}
        scores, truth, known = self._left_out, self._truth, list(self._known.items())
        doubt = scores.max(axis=1) - scores[np.arange(len(truth)), truth]
        doubt[np.bincount(truth)[truth] <= 2] = 0
        return {
            known[row][0]: int(self._values[scores[row].argmax()])
            for row in np.argsort(-doubt)
            if doubt[row] > _DOUBT and known[row][1].change.was != known[row][1].value
        }

    def accuracy(self) -> dict[str, float] | None:
        """On the random picks alone, as the others were chosen for being hard."""
        if not self.is_ready or self._is_random.sum() < _FEWEST_RANDOM:
            return None
        right = (self._left_out.argmax(axis=1) == self._truth)[self._is_random]
        low, high = wilson_interval(right.sum().item(), len(right))
        return {"right": right.sum().item(), "of": len(right), "low": low, "high": high}

    def curve(self) -> dict[str, Any] | None:
        """Accuracy with random parts of the labels, and what the last doubling gained."""
        if not self.is_ready or (total := len(self._known)) < _FEWEST_FOR_CURVE:
            return None
        is_fair = bool(self._is_random.sum() >= _RANDOM_FOR_CURVE)
        scored, random = self._is_random | (not is_fair), np.random.default_rng(0)

        def right(size: int) -> Array:
            """How often each scored label is got right."""
            count = 1 if size == total else min(MOST_LABELS // size, _MOST_DRAWS)
            draws = (self._scores(random.permutation(total)[:size]) for _ in range(count))
            return np.mean([(each.argmax(axis=1) == self._truth)[scored] for each in draws], axis=0)

        rights = {size: right(size) for size in map(int, np.ceil(total * _SHARES_OF_LABELS))}
        gains = rights[total] - rights[-(-total // 2)]
        return {
            "points": [(size, each.mean().item()) for size, each in rights.items()],
            "scored": len(gains),
            "is_fair": is_fair,
            "gain": gains.mean().item(),
            "trend": _trend(gains, rights[total].mean()),
        }


def _trend(gains: Array, accuracy: float) -> str:
    """From what each scored label gained by the last doubling."""
    margin = _ONE_IN_TEN * gains.std() / len(gains) ** 0.5
    if min(gains.mean() + margin, 1 - accuracy) < _WORTH_DOUBLING:
        return "level"
    return "rising" if gains.mean() > margin else "unclear"
