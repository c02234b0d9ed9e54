"""The weak view of Slijepcevic et al. (2022)."""

import math
from typing import Any

import keras
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.augment.disc_mask import disc, masked
from rgkeras.augment.random_layer import RandomLayer
from rgkeras.augment.warp import look_up, pixel_centres


@keras.saving.register_keras_serializable("rgkeras")
class RandomOrientation(RandomLayer):
    """Mirror half of the images, turn each by any angle, and black out all but a central disc.

    Outside training it only applies the disc, so that a network sees the same field as it learnt.

    Args:
        radius: Of the disc, in pixels. By default, and at most, the largest that fits the image.
    """

    def __init__(self, radius: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.radius = radius

    def call(self, images: Tensor, training: bool = True) -> Tensor:
        if training:
            return super().call(images)
        side = images.shape[1]
        return masked(images, disc(side, self._radius(side)))

    def augment(self, images: Tensor) -> Tensor:
        draws = (ops.shape(images)[0],)
        return self.orient(images, self.uniform(draws, 0, 2 * math.pi), self.sign(draws))

    def orient(self, images: Tensor, angle: Tensor, handedness: Tensor) -> Tensor:
        """Mirror where `handedness` is -1, then turn anticlockwise by `angle` radians."""
        _, side, width, bands = images.shape
        if side != width:
            raise ValueError(f"`images` must be square; got {side} × {width}.")
        # Only the square about the disc is resampled: half the pixels, at the paper's radius.
        margin = max(0, int(side / 2 - self._radius(side)))
        box = side - 2 * margin
        inside = disc(box, self._radius(side))
        offsets = pixel_centres(box, box)
        offsets[:2] = (offsets[:2] - box / 2) * inside.ravel()

        cos, sin, centre = ops.cos(angle), ops.sin(angle), ops.full_like(angle, side / 2)
        x = ops.matmul(ops.stack([handedness * cos, -handedness * sin, centre], axis=1), offsets)
        y = ops.matmul(ops.stack([sin, cos, centre], axis=1), offsets)
        turned = masked(ops.reshape(look_up(images, x, y), (-1, box, box, bands)), inside)
        rows = ops.reshape(turned, (-1, box, box * bands))
        padded = ops.pad(rows, ((0, 0), (margin, margin), (margin * bands, margin * bands)))
        return ops.reshape(padded, (-1, side, side, bands))

    def _radius(self, side: int) -> float:
        return min(self.radius or side, (side - 1) / 2)
