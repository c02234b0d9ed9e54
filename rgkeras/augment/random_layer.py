"""The base of every augmentation."""

from typing import Any

import keras
from keras import ops

from rgkeras.arrays import Tensor


class RandomLayer(keras.layers.Layer):
    """A layer that changes each image of a batch by its own random draw, in training alone.

    Images are (batch, rows, columns, bands), of any dtype, with values from 0 to 255. They come
    back as float32 in the same range.
    """

    def __init__(self, seed: int | None = None, **kwargs: Any) -> None:
        # Pixel coordinates do not survive half precision, whatever the network uses.
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.seed = seed
        self.generator = keras.random.SeedGenerator(seed)

    def augment(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, images: Tensor, training: bool = True) -> Tensor:
        return ops.cast(self.augment(images) if training else images, "float32")

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """There are no weights; this spares Keras a trial call, which would use up a draw."""

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape

    def uniform(self, shape: tuple[Any, ...], low: float = 0.0, high: float = 1.0) -> Tensor:
        return keras.random.uniform(shape, low, high, dtype="float32", seed=self.generator)

    def sign(self, shape: tuple[Any, ...]) -> Tensor:
        return ops.where(self.uniform(shape) < 0.5, -1.0, 1.0)


def per_image(values: Tensor) -> Tensor:
    """Shape one value an image so that it broadcasts over that image."""
    return ops.reshape(values, (-1, 1, 1, 1))
