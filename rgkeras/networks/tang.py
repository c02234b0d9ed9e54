"""The network of Tang, Scaife & Leahy (2019), as Slijepcevic et al. (2022) ran it in PyTorch."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rgkeras.arrays import Tensor
from rgkeras.networks.batch_norm import BatchNorm
from rgkeras.networks.tiles import by_tiles, tiles_pay


def _torch_initializers(fan_in: int) -> dict[str, keras.Initializer]:
    """PyTorch draws weights and biases alike from ±1/√fan_in."""
    limit = fan_in**-0.5
    names = "kernel_initializer", "bias_initializer"
    return {name: keras.initializers.RandomUniform(-limit, limit) for name in names}


@keras.saving.register_keras_serializable("rgkeras")
class TangStem(layers.Layer):
    """Standardise, pad by a pixel, convolve 11×11 to six channels, ReLU, and max-pool 2×2.

    This is most of the network's arithmetic, so a CPU skips black sky. And six channels leave a
    processor's vector lanes idle, so a tile's columns are taken for channels, and the kernel is
    copied at each column's offset: the same sums, in a shape that runs at full width. Pooling then
    comes before the bias and ReLU, with which it commutes.
    """

    KERNEL, FILTERS = 11, 6
    STEP = KERNEL - 1  # A tile of twice this side gives this many rows and columns of sums.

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
        if not tiles_pay():
            padded = ops.pad(
                (images - self.mean) / self.deviation, [(0, 0), (1, 1), (1, 1), (0, 0)]
            )
            return ops.relu(ops.max_pool(ops.conv(padded, self.kernel), 2, 2) + self.bias)
        _, *size, bands = images.shape
        _, rows, columns, _ = self.compute_output_shape(images.shape)
        needed = [(-(-2 * side // self.STEP) + 1) * self.STEP for side in (rows, columns)]
        ground = _framed(np.full((1, size[0], size[1] * bands), -self.mean), needed, bands)
        lines = _framed(ops.reshape(images, (-1, size[0], size[1] * bands)), needed, bands)
        framed = ops.reshape(lines, (-1, *needed, bands))
        lines = by_tiles(framed, self.STEP, self._of_tiles, ops.cast(ground, self.compute_dtype))
        if lines.shape[1:] != (wanted := (rows, columns * self.FILTERS)):
            lines = lines[:, : wanted[0], : wanted[1]]
        return ops.reshape(lines, (-1, rows, columns, self.FILTERS))

    def _of_tiles(self, tiles: Tensor) -> Tensor:
        pairs = self.STEP // 2
        # Even offsets, then odd ones, so that the two columns of a pooling pair lie side by side.
        offsets = [*range(0, self.STEP, 2), *range(1, self.STEP, 2)]
        shifts = np.stack([np.eye(self.KERNEL, 2 * self.STEP, offset) for offset in offsets])
        shifts = ops.cast(shifts / self.deviation, self.compute_dtype)
        kernel = ops.einsum("yxbf,oxw->ywbof", self.kernel, shifts)
        sums = ops.conv(tiles, ops.reshape(kernel, (self.KERNEL, tiles.shape[-1], -1)))
        pooled = ops.max_pool(ops.reshape(sums, (-1, self.STEP, 2, pairs * self.FILTERS)), 2, 2)
        pooled = ops.reshape(pooled, (-1, pairs, pairs * self.FILTERS))
        return ops.relu(pooled + ops.tile(self.bias, (pairs,)))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        rows, columns = ((side + 3 - self.KERNEL) // 2 for side in input_shape[1:3])
        return input_shape[0], rows, columns, self.FILTERS


def _framed(lines: Tensor, size: Sequence[int], bands: int) -> Tensor:
    """Flat rows, with a black pixel before them and above, and cut or padded to this size."""
    lines = lines[:, : size[0] - 1, : (size[1] - 1) * bands]
    _, rows, width = lines.shape
    return ops.pad(lines, ((0, 0), (1, size[0] - 1 - rows), (bands, (size[1] - 1) * bands - width)))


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
