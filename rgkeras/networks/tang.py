"""The network of Tang, Scaife & Leahy (2019), as Slijepcevic et al. (2022) ran it in PyTorch."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rgkeras.arrays import Tensor
from rgkeras.networks.batch_norm import BatchNorm


def _torch_initializers(fan_in: int) -> dict[str, keras.Initializer]:
    """PyTorch draws weights and biases alike from ±1/√fan_in."""
    limit = fan_in**-0.5
    names = "kernel_initializer", "bias_initializer"
    return {name: keras.initializers.RandomUniform(-limit, limit) for name in names}


@keras.saving.register_keras_serializable("rgkeras")
class TangStem(layers.Layer):
    """Standardise, pad by a pixel, convolve 11×11 to six channels, ReLU, and max-pool 2×2.

    This is most of the network's arithmetic, and six channels leave a processor's vector lanes
    idle. So neighbouring columns are folded into channels, and the kernel is copied at each
    column's offset: the same sums, in a shape that runs at full width. Pooling then comes before
    the bias and ReLU, with which it commutes.
    """

    KERNEL, FILTERS = 11, 6

    def __init__(self, mean: float = 0.0, deviation: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = mean
        self.deviation = deviation

    def build(self, input_shape: tuple[int, ...]) -> None:
        shape = (self.KERNEL, self.KERNEL, input_shape[-1], self.FILTERS)
        kernel, bias = _torch_initializers(int(np.prod(shape[:3]))).values()
        self.kernel = self.add_weight(shape, kernel, name="kernel")
        self.bias = self.add_weight((self.FILTERS,), bias, name="bias")

    def call(self, images: Tensor) -> Tensor:
        _, rows, columns, bands = images.shape
        _, out_rows, out_columns, _ = self.compute_output_shape(images.shape)
        # A wider fold multiplies more zeros, which pays only on the wide lanes of 16-bit hardware.
        fold = 4 if self.compute_dtype == "float32" else 8
        pairs = fold // 2
        taps = -(-(self.KERNEL + fold - 1) // fold)
        blocks = -(-out_columns // pairs)
        width = (blocks + taps - 1) * fold

        lines = ops.reshape(images, (-1, rows, columns * bands)) - self.mean
        lines = ops.pad(lines, ((0, 0), (1, 1), (bands, (width - columns - 1) * bands)))
        folded = ops.reshape(lines, (-1, rows + 2, width // fold, fold * bands))

        # Even offsets, then odd ones, so that the two columns of a pooling pair lie side by side.
        offsets = [*range(0, fold, 2), *range(1, fold, 2)]
        shifts = np.stack([np.eye(self.KERNEL, taps * fold, offset) for offset in offsets])
        shifts = ops.cast(shifts / self.deviation, self.compute_dtype)
        kernel = ops.einsum("yxbf,oxw->ywbof", self.kernel, shifts)
        kernel = ops.reshape(kernel, (self.KERNEL, taps, fold * bands, fold * self.FILTERS))

        sums = ops.conv(folded, kernel)
        sums = ops.reshape(sums, (-1, sums.shape[1], 2 * blocks, pairs * self.FILTERS))
        pooled = ops.relu(ops.max_pool(sums, 2, 2) + ops.tile(self.bias, (pairs,)))
        lines = ops.reshape(pooled, (-1, out_rows, blocks * pairs * self.FILTERS))
        lines = ops.slice(lines, (0, 0, 0), (-1, out_rows, out_columns * self.FILTERS))
        return ops.reshape(lines, (-1, out_rows, out_columns, self.FILTERS))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        batch, rows, columns, _ = input_shape
        return batch, (rows + 3 - self.KERNEL) // 2, (columns + 3 - self.KERNEL) // 2, self.FILTERS


def _convolve(x: Tensor, filters: int, size: int, stride: int = 1) -> Tensor:
    initializers = _torch_initializers(size * size * x.shape[-1])
    if size == 3:
        x = layers.Conv2D(filters, size, stride, padding="same", **initializers)(x)
    else:
        x = layers.Conv2D(filters, size, stride, **initializers)(layers.ZeroPadding2D(1)(x))
    return BatchNorm()(x)


def tang_encoder(
    shape: tuple[int, int, int] = (150, 150, 1), mean: float = 0.0, deviation: float = 255.0
) -> keras.Model:
    """The five convolutions. At 150 pixels they give the 256 features of the Fréchet distance."""
    images = keras.Input(shape)
    x = TangStem(mean, deviation)(images)
    x = layers.MaxPooling2D(3, 2)(_convolve(x, 16, 5, stride=2))
    for filters in (24, 24, 16):
        x = _convolve(layers.ReLU()(x), filters, 3)
    x = layers.ReLU()(layers.MaxPooling2D(5, 4)(x))
    return keras.Model(images, layers.Flatten()(x), name="encoder")


def tang_head(features: int, classes: int) -> keras.Model:
    embedding = x = keras.Input((features,))
    for _ in range(3):
        x = layers.Dense(256, "relu", **_torch_initializers(x.shape[-1]))(x)
        x = layers.Dropout(0.5)(x)
    logits = layers.Dense(classes, dtype="float32", **_torch_initializers(256))(x)
    return keras.Model(embedding, logits, name="head")
