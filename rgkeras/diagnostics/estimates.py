"""An archive's class fractions and a model's accuracy on it, from held-out probabilities alone.

In both functions, `held_out` are the probabilities of labelled images from heads that never saw
their labels, `truth` their class numbers, and `archive` the model's probabilities for the archive.
"""

from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.diagnostics.fractions import likeliest_fractions
from rgkeras.diagnostics.intervals import (
    JEFFREYS,
    TAILS,
    Estimate,
    interval,
    stratified_share,
    widened,
)

_DRAWS, _ROUNDS = 200, 60
# The folds share most of their labels, so their mistakes go together, and vary more than those of
# a true sample would (Bates, Hastie and Tibshirani 2024).
_SHARED_LABELS = 1.25
# A plain count of their hits needs more room still, as no fold's head is the final one.
_COUNTED_HITS = 1.5


class Estimates(NamedTuple):
    fractions: list[Estimate]
    accuracy: Estimate


def from_fair_sample(held_out: Array, truth: Array, archive: Array) -> Estimates:
    """Labels drawn at random from the archive are an audit of it, however weak the model.

    A class's share is counted apart among the images that are called so and among the others. The
    better the model, the more that narrows the interval.
    """
    count, classes = held_out.shape
    called, everywhere = held_out.argmax(axis=1), archive.argmax(axis=1)
    sizes = np.bincount(everywhere, minlength=classes)
    # What each answer turns out to be. The model's own belief counts as one label.
    turned_out = _beliefs(archive)
    np.add.at(turned_out, (called, truth), 1)
    middles = sizes / len(archive) @ (turned_out / turned_out.sum(axis=1, keepdims=True))
    # The archive is itself a sample, and a small one strays from its population.
    stretch = (1 + count / len(archive)) ** 0.5

    right, answered = called == truth, np.ones(count, bool)

    def fraction(at: int) -> Estimate:
        strata = called == at, np.array([len(archive) - sizes[at], sizes[at]])
        found = stratified_share(truth == at, answered, *strata, JEFFREYS)
        return widened(interval(middles[at], found["low"], found["high"]), stretch)

    accuracy = stratified_share(right, answered, np.zeros(count, int), np.ones(1))
    return Estimates([*map(fraction, range(classes))], widened(accuracy, stretch * _COUNTED_HITS))


def from_each_class(held_out: Array, truth: Array, archive: Array, seed: int = 0) -> Estimates:
    """For labels that are fair within each class, where each class looks the same in the archive.

    The counts of labels say nothing. The intervals are of many draws, each of a table of mistakes
    that the labels allow, and of the fractions under which it would give the archive's answers.
    """
    random, classes = np.random.default_rng(seed), held_out.shape[1]
    sizes = np.bincount(archive.argmax(axis=1), minlength=classes)
    # The only example of a class is always missed when it is held out, which tells nothing.
    tells = np.bincount(truth)[truth] > 1
    called, told = held_out.argmax(axis=1)[tells], truth[tells]
    # Each class has one label more, which fares as labels do on the whole.
    usual = (np.sum(called == told) + 0.5) / (len(told) + 1)
    mistakes = (_beliefs(archive) * sizes[:, None]).T * (1 - np.eye(classes)) + 1e-9
    answers = usual * np.eye(classes) + (1 - usual) * mistakes / mistakes.sum(axis=1)[:, None]
    np.add.at(answers, (told, called), 1)

    def draw() -> tuple[Array, float]:
        table = random.gamma(answers) + 1e-12
        table /= table.sum(axis=1, keepdims=True)
        # What a weak model's answers cannot settle stays where it began, so that is random too.
        seen, fractions = random.dirichlet(sizes + JEFFREYS), random.dirichlet(np.ones(classes))
        for _ in range(_ROUNDS):
            fractions = fractions * (table @ (seen / (fractions @ table)))
        accuracy = min(fractions @ table.diagonal(), 1)
        return fractions, random.binomial(len(archive), accuracy) / len(archive)

    shares, accuracies = zip(*(draw() for _ in range(_DRAWS)), strict=True)
    middles = likeliest_fractions(archive, held_out.mean(axis=0))
    accuracy = middles @ (answers.diagonal() / answers.sum(axis=1))
    bounds = np.quantile(shares, TAILS, axis=0)
    fractions = [widened(each, _SHARED_LABELS) for each in map(interval, middles, *bounds)]
    # Noise moves the draws' fractions to the classes that are least known, so they all lie low.
    margins = np.quantile(accuracies, TAILS) - np.median(accuracies)
    return Estimates(fractions, interval(accuracy, *(accuracy + _SHARED_LABELS * margins)))


def _beliefs(probabilities: Array) -> Array:
    """For each class, the mean probabilities of the images that are called so."""
    sums = 1e-6 * np.eye(probabilities.shape[1])
    np.add.at(sums, probabilities.argmax(axis=1), probabilities)
    return sums / sums.sum(axis=1, keepdims=True)
