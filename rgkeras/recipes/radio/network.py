"""A network on the log-polar grid, which describes a radio source whichever way it faces."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rgkeras.arrays import Tensor
from rgkeras.networks.batch_norm import BatchNorm
from rgkeras.recipes.radio import polar

WIDTH = 64
_SHAPE = (polar.ANGLES, polar.RINGS, 1)


@keras.saving.register_keras_serializable("rgkeras")
class SkippingConv(layers.Conv2D):
    """It skips every other angle in training, as that estimates their mean for half the cost."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        return self.convolve(inputs, self.kernel, training)

    def convolve(self, inputs: Tensor, kernel: Tensor, training: bool) -> Tensor:
        return ops.conv(inputs, kernel, (2 if training else 1, self.strides[1]))


@keras.saving.register_keras_serializable("rgkeras")
class TwoSidedConv(SkippingConv):
    """Of each cell beside the opposite one: a radio galaxy's two sides make sense of each other.

    Half a turn of the output gives what half a turn of the input would, and moves far less data.
    """

    def build(self, input_shape: tuple[int, ...]) -> None:
        super().build((*input_shape[:-1], 2 * input_shape[-1]))
        self.input_spec = None

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        kernels = ops.concatenate(ops.split(self.kernel, 2, axis=2), axis=3)
        own, opposite = ops.split(self.convolve(inputs, kernels, training), 2, axis=3)
        return own + ops.concatenate(ops.split(opposite, 2, axis=1)[::-1], axis=1)


@keras.saving.register_keras_serializable("rgkeras")
class WrapRound(layers.Layer):
    """A border of one cell: round the circle in angle, and of zeros in radius."""

    def call(self, inputs: Tensor) -> Tensor:
        # The gradient of a slice is slow, as it fills a tensor of the whole size.
        first, middle, last = ops.split(inputs, [1, inputs.shape[1] - 1], axis=1)
        wrapped = ops.concatenate([last, first, middle, last, first], axis=1)
        return ops.pad(wrapped, ((0, 0), (0, 0), (1, 1), (0, 0)))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        batch, angles, rings, channels = input_shape
        return batch, angles + 2, rings + 2, channels


def _convolve(x: Tensor, filters: int, strides: Any = 1, kind: type = layers.Conv2D) -> Tensor:
    return layers.ReLU()(BatchNorm()(kind(filters, 3, strides, use_bias=False)(WrapRound()(x))))


def polar_encoder(members: int) -> keras.Model:
    """An ensemble's embeddings, side by side. The mean over angle makes them blind to rotation."""
    cells = keras.Input(_SHAPE)
    # The square root shows faint lobes, and the flux itself the hot spots.
    flux, embeddings = ops.concatenate([cells, ops.sqrt(cells)], axis=-1), []
    for _ in range(members):
        x = _convolve(_convolve(_convolve(flux, 16), 32, strides=2), 32)
        x = _convolve(x, 48, (1, 2), TwoSidedConv)
        x = layers.Flatten()(ops.mean(x, axis=1))
        embeddings.append(layers.Dense(WIDTH, use_bias=False)(x))
    embedding = layers.BatchNormalization(momentum=0.9)(ops.concatenate(embeddings, axis=-1))
    return keras.Model(cells, embedding, name="encoder")


@keras.saving.register_keras_serializable("rgkeras")
class PolarViews(layers.Layer):
    """Each image on the grid, and then its mirror image. To the encoder, all its quarter turns and
    mirrorings give the same two: its stride is two angles, and a quarter turn is six."""

    VIEWS = 2

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, images: Tensor) -> Tensor:
        angles = np.arange(polar.ANGLES)
        cells = ops.take(polar.plain_view(images), np.concatenate([angles, angles[::-1]]), axis=1)
        return ops.reshape(cells, (-1, *_SHAPE))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int | None, ...]:
        return None, *_SHAPE


def embed_views(encoder: keras.Model, cells: Tensor, views: int) -> Tensor:
    """The mean over each image's views, as a unit vector in which every member has equal weight.

    The encoder learns to ignore the outer rings, so it would take stripes or noise for a galaxy.
    The last coordinate sets apart an image that fills those rings; for a real source it is 0.
    """
    members = encoder.output_shape[-1] // WIDTH
    each = ops.cast(encoder(cells, training=False), "float32")
    each = ops.mean(ops.reshape(each, (-1, views, members, WIDTH)), axis=1)
    shape = layers.UnitNormalization(dtype="float32")(each) / members**0.5
    lit = ops.reshape(ops.minimum(10 * cells[:, :, -3:], 1), (-1, views * polar.ANGLES * 3))
    clutter = ops.clip(8 * (ops.mean(lit, axis=1, keepdims=True) - 0.3), 0, 1.2)
    whole = ops.concatenate([ops.reshape(shape, (-1, members * WIDTH)), clutter], axis=1)
    return layers.UnitNormalization(dtype="float32")(whole)
