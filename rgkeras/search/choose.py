"""Which images are most worth labelling."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.console import without_warnings
from rgkeras.data.image_set import Rows
from rgkeras.diagnostics.neighbours import nearest, unit
from rgkeras.errors import InputError
from rgkeras.heads.ridge import solve_ridge

MAX_CHOSEN = 10_000
_SAMPLE = 8_000
_DOUBTFUL_PER_CHOICE, _DOUBTFUL_PIXELS = 10, 15
_MOST_FIRST = 200
_COVARIED, _PIXEL_NOISE = 2_000, 0.3
_TRIALS_PER_ROW = 5
_MOST_SET_ASIDE, _ENOUGH_SET_ASIDE = 3, 6
_ODD_NEIGHBOURS, _ODD_PER_CHOICE = 20, 5


def check_count(n: int, unlabelled: int) -> None:
    if not unlabelled:
        raise InputError("No usable image is left without a label, so there is nothing to choose.")
    most = min(unlabelled, MAX_CHOSEN)
    if not 1 <= n <= most:
        raise InputError(
            f"Cannot choose {n:,} of {unlabelled:,} unlabelled images; ask for 1 to {most:,}."
        )


def choose(
    embeddings: Array,
    n: int,
    seed: int = 0,
    labelled: Sequence[int] | Array = (),
    probabilities: Array | None = None,
    geometry: str | None = None,
) -> Rows:
    """The rows of `n` images to label, most useful first.

    The first choice is of the centres of clusters. Later, each is the image that best stands for
    those which nothing labelled or chosen yet resembles (greedy facility location). Either way the
    choice is typical and well spread. Given `probabilities`, only the images nearest to a tie need
    standing for, so it is uncertain and diverse. A large archive is sampled, which bounds the time
    and the memory.

    Args:
        embeddings: (images, features), compared by the angle about their mean.
        n: How many to choose.
        seed: Fixes the choice.
        labelled: Rows, or a mask of them, that have a label and so are never chosen.
        probabilities: (images, classes), from a classifier trained on the labels so far.
        geometry: "pixels" if the images are a map's points.
    """
    is_open = np.ones(len(embeddings), bool)
    is_open[labelled if len(labelled) else []] = False
    rows, done = np.flatnonzero(is_open), np.flatnonzero(~is_open)
    check_count(n, len(rows))
    random = np.random.default_rng(abs(seed))
    rows, done = random.permutation(rows), random.permutation(done)[:_SAMPLE]
    centre = embeddings[rows[:_SAMPLE]].mean(axis=0, dtype=np.float32)
    need = np.ones(len(embeddings), np.float32)
    if probabilities is not None:
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        need[:] = 1 - (first - second)
        rows = rows[np.argsort(-need[rows], kind="stable")]
        if geometry == "pixels" and n <= _MOST_FIRST:
            rows, spread = rows[: _DOUBTFUL_PIXELS * n], embeddings[:_SAMPLE].var(axis=0).sum()
            near = embeddings[np.concatenate([rows, done[:_COVARIED]])] - centre
            return rows[_most_settling(near / np.sqrt(spread + 1e-12), need[rows], n)]
        rows = rows[: _DOUBTFUL_PER_CHOICE * n]
    rows = rows[: max(_SAMPLE, 2 * n)]
    vectors = unit(embeddings[np.concatenate([rows, done])] - centre)
    if not len(done) and probabilities is None and n <= _MOST_FIRST:
        return rows[_cluster_centres(vectors, n, random)]
    return rows[_cover(vectors[: len(rows)], vectors[len(rows) :], need[rows], n, random)]


def choose_with_set_aside(
    embeddings: Array,
    is_set_aside: Array,
    n: int,
    seed: int = 0,
    is_labelled: Array | None = None,
    probabilities: Array | None = None,
    geometry: str | None = None,
) -> Rows:
    """`choose`, ending with a few typical images of those that would get no label.

    They may be a class of their own, which a model can only learn from examples. They get at most
    their share of the choice, and none once enough of them have a label.
    """
    is_labelled = np.zeros(len(embeddings), bool) if is_labelled is None else is_labelled
    aside, others = np.flatnonzero(is_set_aside), np.flatnonzero(~is_set_aside | is_labelled)
    done, left = is_labelled[aside].sum(), np.sum(~is_labelled[aside])
    check_count(n, np.sum(~is_labelled).item())
    few = min(n * left // np.sum(~is_labelled), n // 4, _MOST_SET_ASIDE, _ENOUGH_SET_ASIDE - done)
    few = max(few, n - np.sum(~is_labelled[others]), 0)
    chosen = []
    if n > few:
        guesses = None if probabilities is None else probabilities[others]
        rows = choose(embeddings[others], n - few, seed, is_labelled[others], guesses, geometry)
        chosen.append(others[rows])
    if few:
        chosen.append(aside[choose(embeddings[aside], few, seed, is_labelled[aside])])
    return np.concatenate(chosen)


def oddest(embeddings: Array, n: int, seed: int, is_labelled: Array) -> Rows:
    """Images far from the others, oddest first. Each makes those like it count for less."""
    check_count(n, np.sum(~is_labelled).item())
    vectors = unit(embeddings - embeddings.mean(axis=0))
    sample = np.random.default_rng(abs(seed)).permutation(len(vectors))[:_SAMPLE]
    # So many neighbours, that a handful of one rare kind do not make each other ordinary.
    apart = 1 - nearest(vectors, vectors[sample], _ODD_NEIGHBOURS)[0][:, -1]
    rows = np.argsort(np.where(is_labelled, np.inf, -apart), kind="stable")
    rows = rows[: min(_ODD_PER_CHOICE * n, np.sum(~is_labelled))]
    apart, vectors, chosen = apart[rows], vectors[rows], np.empty(n, np.intp)
    for turn in range(n):
        chosen[turn] = best = np.argmax(apart)
        apart = np.minimum(apart, 1 - vectors @ vectors[best])
        apart[best] = -np.inf
    return rows[chosen]


def _cluster_centres(vectors: Array, n: int, random: np.random.Generator) -> Rows:
    """The images nearest to the centres of k-means, from the largest cluster down."""
    from sklearn.cluster import KMeans  # It takes longer to import than a later round takes.

    # Unless neighbours are averaged first, k-means splits a large class and misses a small one.
    neighbours = nearest(vectors, vectors, min(max(len(vectors) // (10 * n), 1), 20))[1]
    smoothed = unit(reduce(np.add, (vectors[each] for each in neighbours.T)))
    with threadpool_limits(1), without_warnings():  # About repeated images.
        means = KMeans(n, n_init=10, max_iter=30, random_state=random.integers(2**31)).fit(smoothed)
    largest = np.argsort(-np.bincount(means.labels_, minlength=n), kind="stable")
    members = (largest[:, None] == means.labels_).astype(np.float32)
    likeness, chosen = unit(members @ vectors) @ vectors.T + members, np.empty(n, np.intp)
    for turn in range(n):
        chosen[turn] = _first_best(likeness[turn])
        likeness[:, chosen[turn]] = -np.inf
    return chosen


def _most_settling(vectors: Array, need: Array, n: int) -> Rows:
    """Each in turn leaves a Gaussian process with the least variance, weighted by need.

    `vectors` are of the doubtful images, which have a `need`, and then of the labelled.
    """
    squares = np.square(vectors).sum(axis=1, dtype=float)
    prior = np.exp(-0.7 * np.sqrt(np.abs(squares + squares[:, None] - 2 * vectors @ vectors.T)))
    (doubtful, _), (between, known) = (
        np.hsplit(rows, [len(need)]) for rows in np.vsplit(prior, [len(need)])
    )
    covariance = doubtful - between.T @ solve_ridge(known, between, _PIXEL_NOISE)
    chosen = np.empty(n, np.intp)
    for turn in range(n):
        variances = covariance.diagonal() + _PIXEL_NOISE
        gains = np.einsum("ij,ij,j->i", covariance, covariance, need) / variances
        gains[chosen[:turn]] = -np.inf
        chosen[turn] = best = _first_best(gains)
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
    return chosen


def _first_best(scores: Array) -> np.intp:
    """The two images of a pair tie, and rounding errors must not choose between them."""
    return np.argmax(scores >= scores.max() - 1e-4)


def _cover(vectors: Array, taken: Array, need: Array, n: int, random: np.random.Generator) -> Rows:
    """Stochastic greedy choice (Mirzasoleiman et al. 2015): its time does not grow with `n`."""
    covered = (vectors @ taken.T).max(axis=1, initial=0)
    trials = min(-(-_TRIALS_PER_ROW * len(vectors) // n), 1_000)
    is_free = np.ones(len(vectors), bool)
    chosen = np.empty(n, np.intp)
    for turn in range(n):
        candidates = random.permutation(np.flatnonzero(is_free))[:trials]
        cover = np.maximum(vectors[candidates] @ vectors.T, covered)
        best = np.argmax((cover - covered) @ need)
        chosen[turn], covered = candidates[best], cover[best]
        is_free[chosen[turn]] = False
    return chosen
