"""A linear classifier on fixed embeddings, from a few labels and many unlabelled rows."""

import numpy as np
from scipy import special

from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.diagnostics.calibration import usual_sharpness
from rgkeras.diagnostics.metrics import Array
from rgkeras.diagnostics.neighbours import unit
from rgkeras.recipes.recipe import Spreading
from rgkeras.search.neighbours import neighbour_graph
from rgkeras.search.ridge import Linear
from rgkeras.search.spread import shares, spread

_PROVISIONAL_POOL = 10_000


class HeadFitter:
    """Ridge regression from unit embeddings to soft labels, for any labelling of them.

    The unlabelled images first get what spreads to them over the neighbour graph. A linear head
    cannot follow the graph's local mistakes, so its own answers, sharpened, are better labels
    still, and it is fitted to those a few times more.
    """

    def __init__(self, embeddings: Array, classes: int, recipe: Spreading) -> None:
        self.embeddings, self.classes, self.recipe = embeddings, classes, recipe
        self.graph = neighbour_graph(embeddings, recipe.neighbours)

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
        inverse = np.linalg.inv(inputs.T @ inputs + self.recipe.ridge * np.eye(len(mean)))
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
    return special.softmax(usual_sharpness(len(classes)) * head(vectors), axis=1)
