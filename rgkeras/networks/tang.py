"""The network of Tang, Scaife & Leahy (2019), as Slijepcevic et al. (2022) ran it in PyTorch."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.lib.stride_tricks import sliding_window_view

from rgkeras.arrays import Array, Tensor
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

    Args:
        field: The rows and columns of a whole image. A smaller one then stands for the centre of
            an image that is otherwise black, and costs only its own share of the arithmetic.
    """

    KERNEL, FILTERS = 11, 6

    def __init__(
        self,
        mean: float = 0.0,
        deviation: float = 1.0,
        field: tuple[int, int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.mean = mean
        self.deviation = deviation
        self.field = field

    def build(self, input_shape: tuple[int, ...]) -> None:
        shape = (self.KERNEL, self.KERNEL, input_shape[-1], self.FILTERS)
        kernel, bias = _torch_initializers(int(np.prod(shape[:3]))).values()
        self.kernel = self.add_weight(shape, kernel, name="kernel")
        self.bias = self.add_weight((self.FILTERS,), bias, name="bias")

    def call(self, images: Tensor) -> Tensor:
        _, *size, bands = images.shape
        _, rows, columns, _ = self.compute_output_shape(images.shape)
        field = self.field or size
        if min(spare := np.subtract(field, size)) < 0:
            raise ValueError(f"`images` must fit in {tuple(field)} pixels; got {tuple(size)}.")
        corner = 1 + spare // 2
        # Only the outputs from `first` up to `last` see any of `images`.
        first = np.maximum((corner - self.KERNEL + 1) // 2, 0)
        last = np.minimum((corner + size + 1) // 2, (rows, columns))
        inside = np.pad(np.ones((*field, bands)), ((1, 1), (1, 1), (0, 0)))
        black = -self.mean * inside[2 * first[0] :, 2 * first[1] :]
        sums = self._pooled_sums(images, black, corner - 2 * first, (last - first).tolist())

        # Rows stay flat, because broadcasting along six channels is several times slower.
        offsets = ops.tile(self.bias, (columns,))
        if any(last - first < (rows, columns)):
            sums = _placed(sums, first * (1, self.FILTERS), (rows, columns * self.FILTERS))
            unseen = np.ones((rows, columns, 1), bool)
            unseen[first[0] : last[0], first[1] : last[1]] = False
            offsets += ops.reshape(ops.where(unseen, self._black_sums(field), 0), (rows, -1))
        return ops.reshape(ops.relu(sums + offsets), (-1, rows, columns, self.FILTERS))

    def _pooled_sums(
        self, images: Tensor, ground: Array, corner: Array, outputs: list[int]
    ) -> Tensor:
        """So many rows and columns of them, for `images` added to `ground` at `corner`."""
        (_, rows, columns, bands), (out_rows, out_columns) = images.shape, outputs
        # A wider fold multiplies more zeros, which pays only on the wide lanes of 16-bit hardware.
        fold, stride = (2, 2) if self.compute_dtype == "float32" else (8, 1)
        pairs = fold * stride // 2
        taps = -(-(self.KERNEL + 2 * pairs - 1) // fold)
        blocks = -(-out_columns // pairs)
        height, width = 2 * out_rows + self.KERNEL - 1, ((blocks - 1) * stride + taps) * fold

        ground = np.pad(ground, ((0, 0), (0, width), (0, 0)))[:height, :width].reshape(height, -1)
        lines = ops.reshape(images, (-1, rows, columns * bands))
        lines = _placed(lines, corner * (1, bands), ground.shape)
        lines += ops.cast(ground, self.compute_dtype)
        folded = ops.reshape(lines, (-1, height, width // fold, fold * bands))

        # Even offsets, then odd ones, so that the two columns of a pooling pair lie side by side.
        offsets = [*range(0, 2 * pairs, 2), *range(1, 2 * pairs, 2)]
        shifts = np.stack([np.eye(self.KERNEL, taps * fold, offset) for offset in offsets])
        shifts = ops.cast(shifts / self.deviation, self.compute_dtype)
        kernel = ops.einsum("yxbf,oxw->ywbof", self.kernel, shifts)
        kernel = ops.reshape(kernel, (self.KERNEL, taps, fold * bands, -1))

        sums = ops.conv(folded, kernel, (1, stride))
        sums = ops.reshape(sums, (-1, 2 * out_rows, 2 * blocks, pairs * self.FILTERS))
        lines = ops.reshape(ops.max_pool(sums, 2, 2), (-1, out_rows, blocks * pairs * self.FILTERS))
        return ops.slice(lines, (0, 0, 0), (-1, out_rows, out_columns * self.FILTERS))

    def _black_sums(self, field: Sequence[int]) -> Tensor:
        """Pooled, for a black image. They vary only where the kernel overlaps the padding."""
        down, across = (
            ops.cast(sliding_window_view(np.pad(np.ones(side), 1), self.KERNEL), self.compute_dtype)
            for side in field
        )
        sums = ops.einsum("ry,cx,yxf->rcf", down, across, ops.sum(self.kernel, axis=2))
        return ops.max_pool(sums[None] * (-self.mean / self.deviation), 2, 2)[0]

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        rows, columns = ((side + 3 - self.KERNEL) // 2 for side in self.field or input_shape[1:3])
        return input_shape[0], rows, columns, self.FILTERS


def _placed(lines: Tensor, corner: Array, shape: tuple[int, ...]) -> Tensor:
    """(batch, rows, columns) put at `corner` among zeros of this shape."""
    after = np.subtract(shape, corner) - tuple(lines.shape[1:])
    return ops.pad(lines, [(0, 0), *zip(corner.tolist(), after.tolist(), strict=True)])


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
    """The five convolutions. At 150 pixels they give the 256 features of the Fréchet distance.

    An image smaller than `shape` stands for the centre of one that is otherwise black.
    """
    images = keras.Input((None, None, shape[2]))
    x = TangStem(mean, deviation, shape[:2])(images)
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
