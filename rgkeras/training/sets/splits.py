"""Choosing which labels to keep, and which to hold out."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.image_set import Rows
from rgkeras.errors import InputError
from rgkeras.training.sets.stored import StoredImages

MAX_CLASSES = 1000


def stratified_order(labels: NDArray[Any], seed: int) -> Rows:
    """A random order whose every beginning has the classes in proportion, with one of each first.

    So a seed's 10 labels are among its 50, and every recipe gets the same draw.
    """
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    _, classes, counts = np.unique(labels[shuffled], return_inverse=True, return_counts=True)
    rank = np.empty(len(labels))
    rank[np.argsort(classes, kind="stable")] = np.concatenate([np.arange(n) for n in counts])
    turn = np.where(rank == 0, 0, (rank + 0.5) / counts[classes])
    return shuffled[np.argsort(turn, kind="stable")]


def hold_out(
    labels: NDArray[Any], groups: NDArray[Any], count: int, seed: int
) -> NDArray[np.bool_]:
    """Mark about `count` images, stratified and in whole groups, leaving one of each class."""
    order = stratified_order(labels, seed)
    must_stay = groups[order[: len(np.unique(labels))]]
    order = order[~np.isin(groups[order], must_stay)]
    _, first, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    by_turn = np.argsort(first)
    needed = np.cumsum(sizes[by_turn]) - sizes[by_turn] < count
    return np.isin(groups, groups[order[first[by_turn][needed]]])


def folds(
    labels: NDArray[Any], groups: NDArray[Any], count: int, seed: int
) -> list[NDArray[np.bool_]]:
    """Masks that hold each image out once: stratified, in whole groups, and never all of them."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    _, first, member_of = np.unique(groups[order], return_index=True, return_inverse=True)
    fold = np.empty(len(labels), int)
    fold[order] = (np.argsort(np.argsort(first)) % count)[member_of]
    return [fold == number for number in np.unique(fold) if fold.any()]


def published_validation_size(labels: int, available: int) -> int:
    """How many validation labels Slijepcevic et al. (2022) hold beside so many training labels.

    They label a fraction f of what is left after validation takes max(0.05, 0.2 f) of the whole.
    """
    fraction = (1 - math.sqrt(1 - 0.8 * labels / available)) / 0.4
    return min(math.ceil(max(0.05, 0.2 * fraction) * available), available - labels)


def check_labels(known: StoredImages, wanted: int | None, name: str) -> None:
    classes = Counter(known.labels.tolist())
    if not classes:
        raise InputError(
            f"{name} has no labels; give --labels TABLE or class folders, or use `pretrain`."
        )
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{name} has {len(classes):,} class{'es' * (len(classes) > 1)} "
            f"({', '.join(list(classes)[:3])}); training needs from 2 to {MAX_CLASSES:,}."
        )
    if wanted is not None and not len(classes) <= wanted <= len(known):
        raise InputError(
            f"Cannot keep {wanted:,} labels: {name} has {len(known):,}, in {len(classes)} classes; "
            f"give --labels a number from {len(classes)} to {len(known):,}."
        )


def drawn(known: StoredImages, count: int, seed: int) -> StoredImages:
    return known.subset(np.sort(stratified_order(known.labels, seed)[:count]))


def with_validation(
    labelled: StoredImages, known: StoredImages, seed: int
) -> tuple[StoredImages, StoredImages]:
    """Training and validation images: the second from the hidden labels, as published.

    Where none are hidden, a fifth of the labels is held out instead.
    """
    hidden = known.subset(~np.isin(known.groups, labelled.groups))
    if len(hidden):
        return labelled, drawn(hidden, published_validation_size(len(labelled), len(known)), seed)
    held = hold_out(labelled.labels, labelled.groups, math.ceil(len(labelled) / 5), seed)
    return labelled.subset(~held), labelled.subset(held)
