"""A round field of view, which looks the same at every angle."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rgkeras.arrays import Tensor


def disc(side: int, radius: float) -> np.ndarray:
    """A (side, side, 1) mask of the pixels within `radius` of the centre."""
    offsets = np.arange(side) - (side - 1) / 2
    return (np.hypot(offsets[:, None], offsets) <= radius)[..., None]


def masked(images: Tensor, mask: np.ndarray) -> Tensor:
    # Flat, because broadcasting along a last axis of one band is several times slower.
    shape = images.shape[1:]
    flat = ops.cast(ops.reshape(images, (-1, int(np.prod(shape)))), "float32")
    return ops.reshape(flat * np.broadcast_to(mask, shape).ravel().astype("float32"), (-1, *shape))


@keras.saving.register_keras_serializable("rgkeras")
class DiscMask(keras.layers.Layer):
    """Black out everything beyond `radius` pixels from the centre of square images."""

    def __init__(self, radius: float, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.radius = radius

    def call(self, images: Tensor) -> Tensor:
        return masked(images, disc(images.shape[1], self.radius))
