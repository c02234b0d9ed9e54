"""Augmentations one after another."""

from collections.abc import Sequence
from typing import Any, Self

import keras

from rgkeras.arrays import Tensor


@keras.saving.register_keras_serializable("rgkeras")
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

    def get_config(self) -> dict[str, Any]:
        steps = keras.saving.serialize_keras_object(list(self.steps))
        return {"name": self.name, "steps": steps}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))
