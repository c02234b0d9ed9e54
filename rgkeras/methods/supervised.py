"""Training on labelled images alone."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.methods.method import Method


class Supervised(Method):
    """Cross-entropy on augmented images. `predict` gives probabilities.

    Args:
        network: Maps images to logits, or ends in a softmax.
        view: An augmentation. Outside training it is called with `training=False`.
    """

    MEASURES: tuple[str, ...] = ("loss", "accuracy")

    def __init__(
        self, network: keras.Model, view: keras.Layer | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.view = view or keras.layers.Identity(dtype="float32")

    def logits(self, views: Tensor, training: bool) -> Tensor:
        output = self.network(views, training=training)
        # Keras keeps a softmax's input on its output, for its own losses.
        return ops.cast(getattr(output, "_keras_logits", output), "float32")

    def call(self, images: Tensor) -> Tensor:
        return ops.softmax(self.logits(self.view(images, training=False), training=False))

    def score(self, images: Tensor, labels: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """Each image's loss, and whether it was classified rightly."""
        logits = self.logits(self.view(images, training=training), training)
        right = keras.metrics.sparse_categorical_accuracy(labels, logits)
        return keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True), right

    def train_step(self, data: tuple[Tensor, ...]) -> dict[str, Tensor]:
        with tf.GradientTape() as tape:
            losses, right = self.score(data[0], data[1], training=True)
            loss = ops.mean(losses)
        self.descend(tape, loss)
        return self.track(loss=loss, accuracy=right)

    def test_step(self, data: tuple[Tensor, ...]) -> dict[str, Tensor]:
        losses, right = self.score(data[0], data[1], training=False)
        return self.track(loss=losses, accuracy=right)
