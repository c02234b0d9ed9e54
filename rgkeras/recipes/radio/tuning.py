"""Fine-tuning that needs no labels set aside.

Several networks begin as members of the featuriser, and each is denied some of the labels. So every
label has a network that never saw it, which serves as cross-validation, and none is wasted.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import keras
import numpy as np
from keras import layers, ops

from rgkeras.arrays import Array, Tensor
from rgkeras.heads.ridge import label_weights
from rgkeras.recipes.radio.network import WIDTH, PolarViews, polar_encoder

NETWORKS = 5


def tunable(encoder: keras.Model, classes: int) -> keras.Model:
    """From cells to logits, as (batch, networks, classes). `encoder` is left as it is."""
    cells = keras.Input(encoder.input_shape[1:])
    logits = [
        layers.Dense(classes, kernel_initializer="zeros")(
            layers.BatchNormalization(momentum=0.9)(member(cells))
        )
        for member in islice(_copies_of_members(encoder), NETWORKS)
    ]
    return keras.Model(cells, ops.stack(logits, axis=1), name="tuned")


def _copies_of_members(encoder: keras.Model) -> Iterator[keras.Model]:
    while True:
        copy = polar_encoder(encoder.output_shape[-1] // WIDTH)
        copy.set_weights(encoder.get_weights())
        ends = (layer for layer in copy.layers if isinstance(layer, layers.Dense))
        yield from (keras.Model(copy.input, end.output) for end in ends)


def each_networks_logits(tuned: keras.Model, pixels: Tensor) -> Tensor:
    logits = ops.cast(tuned(PolarViews()(pixels), training=False), "float32")
    return ops.mean(ops.reshape(logits, (-1, PolarViews.VIEWS, *logits.shape[1:])), axis=1)


def denied(folds: Sequence[Array]) -> Array:
    """(labels, networks): true for the one network that may not learn from each label."""
    return np.argmax(folds, axis=0)[:, None] % NETWORKS == np.arange(NETWORKS)


def weights_without(is_denied: Array, labels: Array, classes: int) -> Array:
    weights = np.zeros(is_denied.shape, np.float32)
    for column, held in zip(weights.T, is_denied.T, strict=True):
        column[~held] = label_weights(labels[~held], classes)
    return weights
