"""SimCLR (Chen et al. 2020)."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.methods.losses import nt_xent
from rgkeras.methods.method import Method


class SimCLR(Method):
    """Learn, without labels, to tell which two views come from one image.

    Call `fit(images)`; `predict` then gives embeddings.

    Args:
        encoder: Maps images to embeddings.
        view: The augmentation, drawn twice for each image.
        projector: Maps embeddings to the space where the loss acts, and is dropped afterwards.
            By default, dense layers of 256 and 128.
        temperature: Of the loss.
    """

    MEASURES = ("loss",)

    def __init__(
        self,
        encoder: keras.Model,
        view: keras.Layer,
        projector: keras.Model | None = None,
        temperature: float = 0.2,
        **kwargs: Any,
    ) -> None:
        if temperature <= 0:
            raise ValueError(f"`temperature` must be positive; got {temperature}.")
        super().__init__(**kwargs)
        self.encoder = encoder
        self.view = view
        self.projector = projector or keras.Sequential(
            [keras.layers.Dense(256, "relu"), keras.layers.Dense(128)]
        )
        self.temperature = temperature

    def call(self, images: Tensor) -> Tensor:
        embedding = self.encoder(self.view(images, training=False), training=False)
        if not self.projector.built:
            self.projector(embedding)
        return ops.cast(embedding, "float32")

    def contrast(self, images: Tensor, training: bool) -> Tensor:
        views = ops.concatenate([self.view(images, training=True) for _ in range(2)])
        embeddings = self.encoder(views, training=training)
        projections = ops.cast(self.projector(embeddings, training=training), "float32")
        # Every replica's images are negatives for all the others.
        gather = tf.distribute.get_replica_context().all_gather
        first, second = (gather(half, axis=0) for half in ops.split(projections, 2))
        return nt_xent(first, second, self.temperature)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        with tf.GradientTape() as tape:
            loss = self.contrast(keras.utils.unpack_x_y_sample_weight(data)[0], training=True)
        self.descend(tape, loss)
        return self.track(loss=loss)

    def test_step(self, data: Any) -> dict[str, Tensor]:
        images = keras.utils.unpack_x_y_sample_weight(data)[0]
        return self.track(loss=self.contrast(images, training=False))
