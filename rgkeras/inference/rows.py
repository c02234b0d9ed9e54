"""A model's answers, as the columns that `predict` writes and the server returns."""

from collections.abc import Sequence

import numpy as np

from rgkeras.data.columns import Column
from rgkeras.data.image_set import UNLABELLED, Status, Texts
from rgkeras.diagnostics.metrics import Array


def prediction_rows(
    classes: Sequence[str], ids: Texts, probabilities: Array, novelty: Array, status: Texts
) -> dict[str, Column]:
    likeliest = np.array(classes)[probabilities.argmax(axis=1)]
    return {
        "id": ids,
        "label": np.where(status == Status.OK, likeliest, UNLABELLED),
        "confidence": probabilities.max(axis=1),
        **{f"p_{name}": probabilities[:, index] for index, name in enumerate(classes)},
        "novelty": novelty,
        "status": status,
    }
