"""Which of DATA's labels a run may see."""

import math
from collections import Counter

import numpy as np

from rgkeras.data.splits import hold_out, published_validation_size, stratified_order
from rgkeras.data.stored import StoredImages
from rgkeras.errors import InputError

MAX_CLASSES = 1000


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
