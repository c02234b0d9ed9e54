"""A linear classifier on fixed embeddings, from a few labels and many unlabelled rows."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.diagnostics.metrics import Array
from rgkeras.diagnostics.neighbours import unit
from rgkeras.recipes.earth import Earth
from rgkeras.search.neighbours import neighbour_graph
from rgkeras.search.spread import shares, spread

USUAL_SHARPNESS = 10.0
_PROVISIONAL_POOL = 10_000


class Linear(NamedTuple):
    """A dense layer's weights."""

    kernel: Array
    bias: Array

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.kernel + self.bias


class HeadFitter:
    """Ridge regression from unit embeddings to soft labels, for any labelling of them.

    The unlabelled images first get what spreads to them over the neighbour graph. A linear head
    cannot follow the graph's local mistakes, so its own answers, sharpened, are better labels
    still, and it is fitted to those a few times more.
    """

    def __init__(self, embeddings: Array, classes: int, recipe: Earth) -> None:
        self.embeddings, self.classes, self.recipe = embeddings, classes, recipe
        self.graph = neighbour_graph(embeddings, recipe.neighbours)
        self.mean = embeddings.mean(axis=0, dtype=float)
        scatter = embeddings.T @ embeddings - len(embeddings) * np.outer(self.mean, self.mean)
        self.factor = linalg.lu_factor(scatter + recipe.ridge * np.eye(len(scatter)))

    def fit(self, labels: Array) -> Linear:
        """A head whose scores are near 1 for the right class. `labels` are -1 where unknown."""
        known = labels >= 0
        targets = shares(spread(self.graph, labels, self.classes, self.recipe.reach) ** 2)
        for _ in range(1 + self.recipe.rounds):
            targets[known] = labels[known, None] == np.arange(self.classes)
            head = self._regress(targets)
            targets = shares(np.maximum(head(self.embeddings), 0) ** 3)
        return head

    def _regress(self, targets: Array) -> Linear:
        # Left alone, large classes swallow small ones. Evening them out fully would be as wrong
        # for an archive whose classes do differ in size.
        sizes = np.maximum(self.classes * targets.mean(axis=0), 1e-9)
        targets = targets / sizes**self.recipe.balance
        level = targets.mean(axis=0)
        kernel = linalg.lu_solve(self.factor, self.embeddings.T @ (targets - level))
        return Linear(kernel.astype(np.float32), (level - self.mean @ kernel).astype(np.float32))


def fit_sharpness(scores: Array, labels: Array) -> np.float32:
    """The factor that turns held-out scores into calibrated logits (an inverse temperature).

    A prior keeps it finite when a few labels are all right, and sensible when there are none.
    """
    shifts = np.linspace(-2.5, 2.5, 101)
    factors = USUAL_SHARPNESS * np.exp(shifts)
    right = np.arange(len(labels)), labels
    losses = [-special.log_softmax(factor * scores, axis=1)[right].sum() for factor in factors]
    return np.float32(factors[np.argmin(losses + shifts**2 / (2 * 0.3**2))])


def provisional_probabilities(embeddings: Array, labels: Texts) -> Array | None:
    """A quick, uncalibrated guess for every row, or None before two classes have a label."""
    known = labels != UNLABELLED
    classes, numbers = np.unique(labels[known], return_inverse=True)
    if len(classes) < 2:
        return None
    vectors = unit(embeddings - embeddings.mean(axis=0))
    pool = np.random.default_rng(0).permutation(np.flatnonzero(~known))[:_PROVISIONAL_POOL]
    fitter = HeadFitter(np.concatenate([vectors[known], vectors[pool]]), len(classes), Earth())
    head = fitter.fit(np.concatenate([numbers, np.full(len(pool), -1)]))
    return special.softmax(USUAL_SHARPNESS * head(vectors), axis=1)
