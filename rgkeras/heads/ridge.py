"""Heads that are fitted in one solve, on fixed embeddings."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array

# Each class counts as if it had this many labels more: a few say little about its frequency.
_PRIOR_LABELS = 20
_MOST_ANCHORS, _CENTRING_LABELS = 512, 40
NO_ROWS = np.arange(0)


class Linear(NamedTuple):
    """A dense layer's weights."""

    kernel: Array
    bias: Array

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.kernel + self.bias

    def then(self, other: Linear) -> Linear:
        return Linear(self.kernel @ other.kernel, other(self.bias))

    def scaled(self, factor: np.float32 | Array) -> Linear:
        """By one factor, or by one for each output."""
        return Linear(factor * self.kernel, factor * self.bias)


def class_prior(labels: Array, classes: int) -> Array:
    counts = np.bincount(labels, minlength=classes) + _PRIOR_LABELS
    return counts / counts.sum()


def label_weights(labels: Array, classes: int) -> Array:
    """Weights of mean 1 that give the classes the shares of `class_prior`."""
    counts = np.bincount(labels, minlength=classes)
    return class_prior(labels, classes)[labels] * len(labels) / counts[labels]


def solve_ridge(gram: Array, right_side: Array, ridge: float | Array) -> Array:
    """Ridge regression's weights: of the features from XᵀX and Xᵀy, or of the rows from K and y."""
    return np.linalg.solve(gram + np.diag(np.broadcast_to(ridge, len(gram))), right_side)


class Ridge:
    """Ridge regression with an intercept, from these inputs to any targets."""

    def __init__(self, inputs: Array, penalty: float) -> None:
        self.inputs, self._mean = inputs, inputs.mean(axis=0, dtype=float).astype(np.float32)
        centred = inputs - self._mean
        if len(inputs) < len(self._mean):
            self._solution = solve_ridge(centred @ centred.T, centred, penalty).T.astype("f")
        else:
            inverse = solve_ridge(centred.T @ centred, np.eye(len(self._mean)), penalty)
            self._solution = inverse.astype("f") @ centred.T

    def fit(self, targets: Array) -> Linear:
        kernel = self._solution @ targets.astype(np.float32)
        return Linear(kernel, targets.mean(axis=0).astype(np.float32) - self._mean @ kernel)

    @cached_property
    def leverage(self) -> Array:
        """The share of each row's fitted value that is its own target, the intercept aside."""
        return np.einsum("ij,ji->i", self.inputs - self._mean, self._solution)


def left_out_scores(kernel: Array, targets: Array, ridge: float) -> Array:
    """Each row's score by kernel ridge regression on all the others, in closed form."""
    inverse = solve_ridge(kernel, np.eye(len(kernel)), ridge)
    return targets - inverse @ targets / inverse.diagonal()[:, None]


def ridge_head(inputs: Array, labels: Array, weights: Array, classes: int, ridge: float) -> Linear:
    """Scores near 1 for the right class and 0 for the others."""
    weighted = inputs.T * weights.astype(np.float32)
    targets = np.eye(classes)[labels] - 1 / classes
    kernel = solve_ridge(weighted @ inputs, weighted @ targets, ridge)
    return Linear(kernel.astype(np.float32), np.full(classes, 1 / classes, np.float32))


class KernelFeatures:
    """Features on which a linear head is a kernel machine, by Nyström's method.

    The kernel of two unit embeddings is exp(curvature × (cosine − 1)). The first so many have
    `labels`. While those are few the features are centred on them, which steadies the boundary.
    Centred on a lopsided pool, it would cut through the largest class.

    Attributes:
        likeness: From an embedding to the logarithm of its kernel with each anchor.
        mixing: From those kernels to the features.
    """

    def __init__(self, embeddings: Array, curvature: float, labels: int) -> None:
        anchors = np.random.default_rng(0).permutation(embeddings)[:_MOST_ANCHORS]
        self.likeness = Linear(curvature * anchors.T, np.full(len(anchors), -curvature, np.float32))
        values, vectors = np.linalg.eigh(np.exp(self.likeness(anchors), dtype=float))
        kept = values > 1e-3
        mixing = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
        mean = np.exp(self.likeness(embeddings[:labels])).mean(axis=0) @ mixing
        self.mixing = Linear(mixing, -mean * _CENTRING_LABELS / (_CENTRING_LABELS + labels))

    def __call__(self, embeddings: Array) -> Array:
        return self.mixing(np.exp(self.likeness(embeddings)))
