"""Augmentations one after another."""

from collections.abc import Sequence
from typing import Any

import keras

from rgkeras.arrays import Tensor


class Chain(keras.layers.Layer):
    """`keras.Sequential`, but taking any dtype and keeping to float32 under mixed precision."""

    def __init__(self, steps: Sequence[keras.Layer], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.steps = list(steps)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """Each step builds itself when first called."""

    def call(self, images: Tensor, training: bool = True) -> Tensor:
        for step in self.steps:
            images = step(images, training=training)
        return images
