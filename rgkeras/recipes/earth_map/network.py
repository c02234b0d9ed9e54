"""A pixel, described by the nested squares around it.

The network is fully convolutional. It answers for every pixel that is `MARGIN` or more from its
input's edge: for one, or for a window of them. Channels come first, as that is twice as fast on
ONNX Runtime: an image's row of outputs has the first class of all its pixels, then the second.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.recipes.earth_map.covers import Covers
from rgkeras.recipes.earth_map.recipe import MARGIN, SQUARES

_UNLIKELIEST = -20.0  # Smaller shares would be subnormal numbers, which are slow.


@keras.saving.register_keras_serializable("rgkeras")
class Surroundings(keras.Layer):
    """From uint8 (images, rows, columns, bands) to (images, features, pixels).

    The features are unit vectors, one after another: the pixel's own colour; and for each square
    but the smallest, the square roots of its rough and smooth shares, and of the share that each
    kind of cover has. A pixel of zeros is missing, and counts in no square.

    Args:
        colours: How many components of the bands describe a pixel. The first is its brightness.
        covers: How many kinds of cover there are.
    """

    def __init__(self, colours: int, covers: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.colours, self.covers = colours, covers
        self.colour = keras.layers.Conv2D(colours, 1, dtype="float32")
        self.shade = keras.layers.Conv2D(2, 1, dtype="float32")
        self.cover = keras.layers.Conv2D(covers, 1, dtype="float32")
        self.roughness = keras.layers.Conv2D(1, 1, use_bias=False, dtype="float32")

    @classmethod
    def of(cls, covers: Covers) -> Surroundings:
        layer = cls(len(covers.colour.bias), len(covers.cover.bias), name="surroundings")
        layer.build((None, None, None, len(covers.roughness)))
        for part, (kernel, bias) in zip(
            (layer.colour, layer.shade, layer.cover), covers[:3], strict=True
        ):
            part.set_weights([kernel[None, None], bias])
        layer.roughness.set_weights([covers.roughness[None, None]])
        return layer

    def build(self, shape: tuple[int | None, ...]) -> None:
        for layer in (self.colour, self.shade, self.cover, self.roughness):
            layer.build(shape)

    def compute_output_spec(self, image: Tensor) -> Tensor:
        width = 2 + self.colours + (len(SQUARES) - 1) * (2 + self.covers)
        return keras.KerasTensor((None, width, None))

    def call(self, image: Tensor) -> Tensor:
        image = ops.cast(ops.transpose(image, (0, 3, 1, 2)), "float32")
        brightest = _greatest(image)
        closed = -_greatest(-brightest)  # Thin shadows are filled.
        pixels = _inner(image, 2)
        present = ops.clip(pixels[:, :1], 0, 1)

        near = _sums(_inner(ops.concatenate([present, pixels], 1), MARGIN - 3), 1)
        colour = _on_pixels(self.colour, near[:, 1:] / ops.clip(near[:, :1], 1, 9))
        own = ops.concatenate([_on_pixels(self.shade, _inner(closed, MARGIN - 2)), colour], 1)
        parts = [own / ops.sqrt(ops.sum(own * own, 1, keepdims=True))]

        steps = _on_pixels(self.roughness, _inner(brightest, 1) - pixels)
        rough = present * ops.clip(ops.abs(steps), 0, 1)
        scores = _on_pixels(self.cover, closed)
        shares = ops.exp(ops.maximum(scores - ops.max(scores, 1, keepdims=True), _UNLIKELIEST))
        shares *= present / ops.sum(shares, 1, keepdims=True)
        sums = _sums(ops.concatenate([rough, present - rough, shares], 1), 1)
        for side in SQUARES[1:]:
            sums = _sums(sums, side // 3)
            square = _inner(sums, (SQUARES[-1] - side) // 2)
            parts.append(ops.sqrt(square / ops.clip(square[:, :1] + square[:, 1:2], 1, side**2)))
        features = ops.concatenate(parts, 1)
        return ops.reshape(features, (ops.shape(features)[0], features.shape[1], -1))


@keras.saving.register_keras_serializable("rgkeras")
class DistanceHead(keras.Layer):
    """From those features to probabilities. Logits are linear in distances to labelled pixels."""

    def __init__(self, anchors: int, classes: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.anchors, self.classes = anchors, classes

    def build(self, shape: tuple[int, ...]) -> None:
        self.to_squares = self.add_weight((self.anchors, shape[1]), "zeros")
        self.offset = self.add_weight((), "zeros")
        self.to_logits = self.add_weight((self.classes, self.anchors), "zeros")
        self.bias = self.add_weight((self.classes, 1), "zeros")

    def compute_output_spec(self, features: Tensor) -> Tensor:
        return keras.KerasTensor((None, self.classes, None))

    def call(self, features: Tensor) -> Tensor:
        distances = ops.sqrt(ops.matmul(self.to_squares, features) + self.offset)
        logits = ops.matmul(self.to_logits, distances) + self.bias
        odds = ops.exp(logits - ops.max(logits, 1, keepdims=True))
        return odds / ops.sum(odds, 1, keepdims=True)


def _on_pixels(operation: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """TensorFlow needs channels last. In ONNX these transpositions cancel."""
    return ops.transpose(operation(ops.transpose(images, (0, 2, 3, 1))), (0, 3, 1, 2))


def _greatest(images: Tensor) -> Tensor:
    return _on_pixels(lambda each: ops.max_pool(each, 3, 1), images)


def _sums(images: Tensor, apart: int) -> Tensor:
    """Of nine pixels. Over squares that are a side apart, they make one three times as wide."""
    ones = np.ones((3, 3, images.shape[1], 1), "float32")
    return _on_pixels(lambda each: ops.depthwise_conv(each, ones, dilation_rate=apart), images)


def _inner(images: Tensor, margin: int) -> Tensor:
    return images[:, :, margin:-margin, margin:-margin] if margin else images
