"""A linear classifier on fixed embeddings, from a few labels and many unlabelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from rgkeras.arrays import Array
from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.diagnostics.neighbours import unit
from rgkeras.heads.calibration import usual_inverse_temperature
from rgkeras.heads.graph import neighbour_graph
from rgkeras.heads.ridge import Linear, solve_ridge
from rgkeras.settings import setting

_PROVISIONAL_POOL = 10_000
_REMAINDER = 0.02  # The walk stops when this share of it is left.


@dataclass(frozen=True)
class Spreading:
    """How labels spread over the pool's neighbour graph to a linear head."""

    neighbours: int = setting(20, "Edges from each image in the graph", 1, 100)
    reach: float = setting(0.95, "Share of a label that survives a step along an edge", 0.01, 0.999)
    ridge: float = setting(0.5, "Penalty on the head's weights", 1e-3)
    rounds: int = setting(4, "Times that the head is fitted again to its own answers", 0, 100)
    balance: float = setting(0.4, "How far class sizes are evened out; 1 is fully", 0, 1)


class HeadFitter:
    """Ridge regression from unit embeddings to soft labels, for any labelling of them.

    The unlabelled images first get what spreads to them over the neighbour graph. A linear head
    cannot follow the graph's local mistakes, so its own answers, sharpened, are better labels
    still, and it is fitted to those a few times more.
    """

    def __init__(self, embeddings: Array, classes: int, recipe: Spreading) -> None:
        self.embeddings, self.classes, self.recipe = embeddings, classes, recipe
        few = round(len(embeddings) ** 0.5 / 2)  # A small set has small classes.
        self.graph = neighbour_graph(embeddings, min(recipe.neighbours, few))

    def fit(self, labels: Array, without: Array | None = None) -> Linear:
        """A head whose scores are near 1 for the right class.

        Args:
            labels: Class numbers of the first rows; -1, like the other rows, where unknown.
            without: Rows to hold out. They leave the pool too: the head is surer of images that
                it has been fitted to, even with no label, than it is of new ones.
        """
        labels = np.pad(labels, (0, len(self.embeddings) - len(labels)), constant_values=-1)
        kept = np.ones(len(labels), bool)
        if without is not None:
            labels[without], kept[without] = -1, False
        targets = shares(spread(self.graph, labels, self.classes, self.recipe.reach)[kept] ** 2)
        labels, inputs = labels[kept], self.embeddings[kept]
        mean = inputs.mean(axis=0, dtype=float).astype(np.float32)
        inputs -= mean
        inverse = solve_ridge(inputs.T @ inputs, np.eye(len(mean)), self.recipe.ridge)
        for _ in range(1 + self.recipe.rounds):
            targets[labels >= 0] = labels[labels >= 0, None] == np.arange(self.classes)
            # Left alone, large classes swallow small ones. Evening them out fully would be as
            # wrong for an archive whose classes do differ in size.
            targets /= np.maximum(self.classes * targets.mean(axis=0), 1e-9) ** self.recipe.balance
            level = targets.mean(axis=0)
            kernel = (inverse @ (inputs.T @ targets)).astype(np.float32)
            targets = shares(np.maximum(inputs @ kernel + level, 0) ** 3)
        return Linear(kernel, level - mean @ kernel)


def provisional_probabilities(embeddings: Array, labels: Texts) -> Array | None:
    """A quick, uncalibrated guess for every row, or None before two classes have a label."""
    known = labels != UNLABELLED
    classes, numbers = np.unique(labels[known], return_inverse=True)
    if len(classes) < 2:
        return None
    vectors = unit(embeddings - embeddings.mean(axis=0))
    pool = np.random.default_rng(0).permutation(np.flatnonzero(~known))[:_PROVISIONAL_POOL]
    fitter = HeadFitter(np.concatenate([vectors[known], vectors[pool]]), len(classes), Spreading())
    head = fitter.fit(numbers)
    return special.softmax(usual_inverse_temperature(len(classes)) * head(vectors), axis=1)


def spread(graph: Any, labels: Array, classes: int, reach: float = 0.95) -> Array:
    """Each row's share of each class, by a walk on a `neighbour_graph` (Zhou et al. 2004).

    Every class sends out the same mass, however many labels it has and however well connected
    they are. Rows that no label gets to are zero. `labels` are -1 where there is none.
    """
    mass = sources = (labels[:, None] == np.arange(classes)).astype(np.float32)
    for _ in range(int(np.log(_REMAINDER) / np.log(reach))):
        mass = reach * (graph @ mass) + sources
    return shares(shares(mass.T).T)


def shares(mass: Array) -> Array:
    """Rows scaled to sum to one. Zero rows stay zero."""
    return mass / np.maximum(mass.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
