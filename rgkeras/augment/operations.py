"""The thirteen strong operations of Slijepcevic et al. (2022, Table 3), as Pillow does them."""

import keras
import numpy as np
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.augment.random_layer import RandomLayer, per_image
from rgkeras.augment.warp import warp

serializable = keras.saving.register_keras_serializable("rgkeras")

LUMA = np.array([0.299, 0.587, 0.114], "float32")


class Operation(RandomLayer):
    """One operation, at a strength from 0.1 to 0.9 and in a direction drawn for each image."""

    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        """`images` hold whole numbers as float32. The sign of `strength` is the direction."""
        raise NotImplementedError

    def augment(self, images: Tensor) -> Tensor:
        draws = (ops.shape(images)[0],)
        strength = self.sign(draws) * ops.floor(self.uniform(draws, 1, 10)) / 10
        return self.apply(ops.round(ops.cast(images, "float32")), strength)


def _enhance(images: Tensor, plain: Tensor, strength: Tensor) -> Tensor:
    """Keep only part of the images' difference from a plain version of them."""
    factor = per_image(0.05 + 0.9 * ops.abs(strength))
    return ops.floor(plain + factor * (images - plain))


def _solarize(images: Tensor, threshold: Tensor) -> Tensor:
    return ops.where(images >= threshold, 255 - images, images)


def _affine(images: Tensor, entry: tuple[int, int], value: Tensor) -> Tensor:
    """Warp by the identity matrix with `value` at one entry."""
    place = np.zeros((2, 3), "float32")
    place[entry] = 1
    matrices = np.eye(2, 3, dtype="float32") + value[:, None, None] * place
    return warp(images, matrices[:, 0], matrices[:, 1])


def _whole(values: Tensor) -> Tensor:
    """Round towards zero. The nudge keeps 0.3 × 150 from becoming 44 in float32."""
    return ops.trunc(values * (1 + 1e-6))


@serializable
class Identity(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return images


@serializable
class AutoContrast(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        low = ops.min(images, axis=(1, 2), keepdims=True)
        span = ops.max(images, axis=(1, 2), keepdims=True) - low
        low, span = ops.where(span > 0, low, 0.0), ops.where(span > 0, span, 255.0)
        return ops.floor((images - low) * 255 / span)


@serializable
class Brightness(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return _enhance(images, 0.0, strength)


@serializable
class Contrast(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        means = ops.mean(images, axis=(1, 2))
        grey = ops.sum(means * LUMA, axis=1) if images.shape[-1] == 3 else ops.mean(means, axis=1)
        return _enhance(images, per_image(ops.floor(grey + 0.5)), strength)


@serializable
class Sharpness(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        rows = images[:, :-2] + images[:, 1:-1] + images[:, 2:]
        box = rows[:, :, :-2] + rows[:, :, 1:-1] + rows[:, :, 2:]
        centre = images[:, 1:-1, 1:-1]
        change = ops.floor((box + 4 * centre) / 13 + 0.5) - centre
        smooth = images + ops.pad(change, ((0, 0), (1, 1), (1, 1), (0, 0)))
        return _enhance(images, smooth, strength)


@serializable
class Equalize(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        batch, (_, rows, columns, bands) = ops.shape(images)[0], images.shape
        # Each band of each image has its own 256 bins in one long histogram.
        first_bin = 256 * ops.reshape(ops.arange(batch * bands, dtype="int32"), (-1, 1, 1, bands))
        bins = ops.cast(images, "int32") + first_bin
        flat = ops.reshape(bins, (-1,))
        counts = ops.segment_sum(ops.ones_like(flat), flat, num_segments=256 * batch * bands)
        counts = ops.reshape(counts, (-1, 256))
        below = ops.cumsum(counts, axis=1) - counts
        step = ops.max(ops.where(below < rows * columns, below, 0), axis=1, keepdims=True) // 255
        table = ops.minimum((below + step // 2) // ops.maximum(step, 1), 255)
        table = ops.where(step > 0, table, ops.arange(256, dtype="int32"))
        return ops.take(ops.cast(table, "float32"), bins)


@serializable
class Posterize(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        level = per_image(ops.round(ops.power(2.0, 4 - _whole(4 * ops.abs(strength)))))
        return ops.floor(images / level) * level


@serializable
class Solarize(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return _solarize(images, per_image(256 - _whole(256 * ops.abs(strength))))


@serializable
class SolarizeAdd(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return _solarize(ops.clip(images + per_image(_whole(110 * strength)), 0, 255), 128.0)


@serializable
class ShearX(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return _affine(images, (0, 1), 0.3 * strength)


@serializable
class ShearY(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return _affine(images, (1, 0), 0.3 * strength)


@serializable
class TranslateX(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return _affine(images, (0, 2), _whole(0.3 * images.shape[2] * strength))


@serializable
class TranslateY(Operation):
    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        return _affine(images, (1, 2), _whole(0.3 * images.shape[1] * strength))


OPERATIONS: tuple[type[Operation], ...] = (
    AutoContrast,
    Brightness,
    Contrast,
    Identity,
    Sharpness,
    Equalize,
    Posterize,
    ShearX,
    ShearY,
    Solarize,
    SolarizeAdd,
    TranslateX,
    TranslateY,
)
