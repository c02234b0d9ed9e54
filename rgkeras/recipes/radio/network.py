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
        return ops.conv(inputs, self.kernel, (2 if training else 1, self.strides[1]))


def _convolve(x: Tensor, filters: int, strides: Any = 1, kind: type = layers.Conv2D) -> Tensor:
    """3×3, wrapping round in angle."""
    x = layers.ZeroPadding2D((0, 1))(layers.Concatenate(axis=1)([x[:, -1:], x, x[:, :1]]))
    return layers.ReLU()(BatchNorm()(kind(filters, 3, strides, use_bias=False)(x)))


def _beside_opposite(x: Tensor) -> Tensor:
    """A radio galaxy has two sides, and each makes sense of the other."""
    half = x.shape[1] // 2
    return layers.Concatenate()([x, layers.Concatenate(axis=1)([x[:, half:], x[:, :half]])])


def polar_encoder(members: int) -> keras.Model:
    """An ensemble's embeddings, side by side. The mean over angle makes them blind to rotation."""
    cells = keras.Input(_SHAPE)
    # The square root shows faint lobes, and the flux itself the hot spots.
    flux, embeddings = ops.concatenate([cells, ops.sqrt(cells)], axis=-1), []
    for _ in range(members):
        x = _convolve(_convolve(_convolve(flux, 16), 32, strides=2), 32)
        x = _convolve(_beside_opposite(x), 48, (1, 2), SkippingConv)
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
