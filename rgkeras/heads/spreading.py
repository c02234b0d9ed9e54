"""A linear classifier on fixed embeddings, from a few labels and many unlabelled rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from rgkeras.arrays import Array
from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.diagnostics.neighbours import unit
from rgkeras.heads.calibration import usual_inverse_temperature
from rgkeras.heads.cross_validation import Fit
from rgkeras.heads.graph import neighbour_graph
from rgkeras.heads.ridge import NO_ROWS, Linear, Ridge
from rgkeras.settings import setting

_PROVISIONAL_POOL = 10_000
_REMAINDER = 0.02  # The walk stops when this share of it is left.
# Shares of a soft label.
_FROM_FIRST_HEAD, _FROM_NEIGHBOURS, _FROM_START = 0.6, 0.3, 0.1
# At 1 these corrections would be exact. A little less is steadier, and more accurate.
_LEFT_OUT, _UNSHRINKING = 0.8, 0.8


@dataclass(frozen=True)
class Spreading:
    """How labels spread over the pool's neighbour graph to a linear head."""

    neighbours: int = setting(10, "Most edges from each image in the graph", 1, 100)
    reach: float = setting(0.9, "Share of a label that survives a step along an edge", 0.01, 0.999)
    ridge: float = setting(0.5, "Penalty on the head's weights", 1e-3)
    rounds: int = setting(5, "Times that the head is fitted again to its own answers", 0, 100)
    balance: float = setting(0.4, "How far classes with few labels are made up for", 0, 1)


class HeadFitter:
    """Ridge regression from unit embeddings to soft labels, for any labelling of them.

    An unlabelled image starts with what the labels alone say of it, and what spreads to it over the
    neighbour graph. The head is then fitted a few times to its own answers, sharpened. Class sizes
    come out of that: they are neither assumed, nor taken from the counts of labels.

    Args:
        labels: Class numbers of the first rows; -1, like the other rows, where unknown.
    """

    def __init__(self, embeddings: Array, labels: Array, classes: int, recipe: Spreading) -> None:
        self.embeddings, self.classes, self.recipe = embeddings, classes, recipe
        self.labels = np.pad(labels, (0, len(embeddings) - len(labels)), constant_values=-1)

    @cached_property
    def graph(self) -> Any:
        few = max(round(len(self.embeddings) ** 0.5 / 3), 1)  # A small set has small classes.
        return neighbour_graph(self.embeddings, min(self.recipe.neighbours, few))

    def fits(self) -> list[Fit]:
        """The usual head, and the one to step back to."""
        return [self.pooled, self.alone] if (self.labels < 0).any() else [self.alone]

    def alone(self, without: Array = NO_ROWS) -> Linear:
        """A head of the labelled images alone, less those in the rows `without`."""
        rows = np.setdiff1d(np.flatnonzero(self.labels >= 0), without)
        scale: Array = np.ones(self.embeddings.shape[1], np.float32)
        penalty = self.recipe.ridge
        if (self.labels < 0).any():
            # The pool's whitening suits its graph. To a few labels, its faint directions are noise.
            scale, penalty = self.embeddings.std(axis=0) ** 0.5, penalty / 5
            scale /= np.linalg.norm(self.embeddings[rows] * scale) / len(rows) ** 0.5 + 1e-12
        targets = np.eye(self.classes)[self.labels[rows]]
        targets /= np.maximum(self.classes * targets.mean(axis=0), 1e-9) ** self.recipe.balance
        head = Ridge(self.embeddings[rows] * scale, penalty).fit(targets)
        return Linear(scale[:, None] * head.kernel, head.bias)

    def pooled(self, without: Array = NO_ROWS) -> Linear:
        """A head of all the images, whose scores are near 1 for the right class.

        The rows `without` leave the pool too: the head is surer of images that it has been fitted
        to, even with no label, than it is of new ones.
        """
        labels, kept = self.labels.copy(), np.ones(len(self.labels), bool)
        labels[without], kept[without] = -1, False
        head, known = self.alone(without), labels >= 0
        if known[kept].all():
            return head
        given = np.eye(self.classes, dtype=np.float32)[labels[known]]
        walked = _sharpened(spread(self.graph, labels, self.classes, self.recipe.reach), 2)
        soft = start = _mixed(walked, _sharpened(head(self.embeddings), 5), _FROM_FIRST_HEAD)
        ridge = Ridge(self.embeddings[kept], self.recipe.ridge)
        for _ in range(1 + self.recipe.rounds):
            soft[known] = given
            head, scores = _fair_to_small_classes(ridge, soft[kept])
            soft = np.zeros_like(start)
            soft[kept], soft[known] = _sharpened(scores, 4), given
            soft = _mixed(soft, shares(self.graph @ soft), _FROM_NEIGHBOURS)
            soft = _mixed(soft, start, _FROM_START)
        return head


def _fair_to_small_classes(ridge: Ridge, targets: Array) -> tuple[Linear, Array]:
    """A head, and its score of each row as if that row had been left out.

    Ridge regression shrinks the scores of a small class most, so large ones swallow it. How much is
    measured on each class's own members, and undone.
    """
    head = ridge.fit(targets)
    own = _LEFT_OUT * ridge.leverage[:, None]
    scores = (head(ridge.inputs) - own * targets) / (1 - own)
    surviving = (scores * targets).sum(axis=0) / ((targets**2).sum(axis=0) + 1e-9)
    sizes = np.maximum(targets.shape[1] * targets.mean(axis=0), 1e-9)
    # Where the sizes differ hardly more than mistakes would make them, they are likely equal.
    evening = 0.1 * np.exp(-np.log(sizes).var() / 0.3)
    gains = np.maximum(surviving, 0.02) ** -_UNSHRINKING * sizes**-evening
    return head.scaled(gains), scores * gains


def _sharpened(scores: Array, power: int) -> Array:
    return shares(np.maximum(scores, 0) ** power)


def _mixed(first: Array, second: Array, share_of_second: float) -> Array:
    return (1 - share_of_second) * first + share_of_second * second


def provisional_probabilities(embeddings: Array, labels: Texts) -> Array | None:
    """A quick, uncalibrated guess for every row, or None before two classes have a label."""
    known = labels != UNLABELLED
    classes, numbers = np.unique(labels[known], return_inverse=True)
    if len(classes) < 2:
        return None
    vectors = unit(embeddings - embeddings.mean(axis=0))
    pool = np.random.default_rng(0).permutation(np.flatnonzero(~known))[:_PROVISIONAL_POOL]
    inputs = np.concatenate([vectors[known], vectors[pool]])
    head = HeadFitter(inputs, numbers, len(classes), Spreading()).pooled()
    return special.softmax(usual_inverse_temperature(len(classes)) * head(vectors), axis=1)


def spread(graph: Any, labels: Array, classes: int, reach: float) -> Array:
    """Each row's share of each class, by a walk on a `neighbour_graph` (Zhou et al. 2004).

    The mass that a class sends out grows with the fourth root of its labels, however well connected
    they are. Rows that no label gets to are zero. `labels` are -1 where there is none.
    """
    mass = sources = (labels[:, None] == np.arange(classes)).astype(np.float32)
    for _ in range(int(np.log(_REMAINDER) / np.log(reach))):
        mass = reach * (graph @ mass) + sources
    return shares(shares(mass.T).T * sources.sum(axis=0) ** 0.25)


def shares(mass: Array) -> Array:
    """Rows scaled to sum to one. Zero rows stay zero."""
    return mass / np.maximum(mass.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
