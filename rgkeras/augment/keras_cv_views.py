"""Views made by keras-cv's layers. They run in graph mode, but not under XLA.

keras-cv keeps its random state where no checkpoint can reach it. So the draws are made here, and
handed to each layer's `augment_images`: a resumed run then sees the same views as an unbroken one.
"""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops
from keras_cv import layers as cv

from rgkeras.arrays import Tensor
from rgkeras.augment.chain import Chain
from rgkeras.augment.operations import Identity, Operation
from rgkeras.augment.rand_augment import RandAugment
from rgkeras.augment.random_layer import RandomLayer, per_image

RANGE = (0, 255)
BLACK_FILL = {"fill_mode": "constant", "interpolation": "nearest"}


class Drawn(RandomLayer):
    """A keras-cv layer, whose transformations come from one number in (-1, 1) an image."""

    def __init__(self, layer: Any, transformations: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.layer = layer
        self.transformations = transformations

    def augment(self, images: Tensor) -> Tensor:
        drawn = self.transformations(self.uniform((ops.shape(images)[0],), -1, 1))
        changed = self.layer.augment_images(ops.cast(images, "float32"), transformations=drawn)
        return ops.reshape(changed, (-1, *images.shape[1:]))


class _Posterize(Operation):
    """keras-cv's layer keeps one number of bits, so there is one for each."""

    def __init__(self) -> None:
        super().__init__()
        self.choices = [cv.Posterization(RANGE, bits, dtype="float32") for bits in range(4, 8)]

    def apply(self, images: Tensor, strength: Tensor) -> Tensor:
        choice = per_image(ops.floor(4 * ops.abs(strength)))
        for number, layer in enumerate(self.choices):
            images = ops.where(choice == number, layer.augment_image(images), images)
        return images


def _rotation(**settings: str) -> Drawn:
    layer = cv.RandomRotation(0.5, dtype="float32", **settings)
    return Drawn(layer, lambda draw: {"angles": math.pi * draw})


def _brightness(limit: float) -> Drawn:
    layer = cv.RandomBrightness(limit, RANGE, dtype="float32")
    return Drawn(layer, lambda draw: per_image(255 * limit * draw))


def _contrast(factor: Callable[[Tensor], Tensor]) -> Drawn:
    return Drawn(
        cv.RandomContrast(RANGE, 1.0, dtype="float32"), lambda draw: per_image(factor(draw))
    )


def celestial_view(jitter: float) -> keras.Layer:
    """Any rotation, then brightness and contrast within ±`jitter`."""
    steps = [_rotation(), _brightness(jitter), _contrast(lambda draw: 1 + jitter * draw)]
    return Chain(steps)


def weak_view() -> keras.Layer:
    """A mirror and any rotation. The caller adds the mask, which keras-cv does not have."""
    mirror = Drawn(
        cv.RandomFlip("horizontal", dtype="float32"),
        lambda draw: {
            "flip_horizontals": ops.abs(draw)[:, None],
            "flip_verticals": ops.zeros_like(draw)[:, None],
        },
    )
    return Chain([mirror, _rotation(**BLACK_FILL)])


def strong_operations() -> keras.Layer:
    """Two of the paper's operations an image, but never Equalize, which fails in graph mode."""
    shear = cv.RandomShear(0.3, 0.3, dtype="float32", **BLACK_FILL)
    shift = cv.RandomTranslation(0.3, 0.3, dtype="float32", **BLACK_FILL)
    solarize = cv.Solarization(RANGE, dtype="float32")

    def along(axis: str, other: str, none: Callable[[Tensor], Any]) -> Callable[[Tensor], Any]:
        return lambda draw: {axis: 0.27 * draw[:, None], other: none(draw[:, None])}

    def inverted(addition: Tensor, threshold: Tensor) -> dict[str, Tensor]:
        return {"additions": per_image(addition), "thresholds": per_image(threshold)}

    sharpness = cv.RandomSharpness(1.0, RANGE, dtype="float32")
    operations = [
        Drawn(cv.AutoContrast(RANGE, dtype="float32"), lambda draw: None),
        _brightness(0.2),
        _contrast(lambda draw: 0.14 + 0.72 * ops.abs(draw)),
        Identity(),
        Drawn(sharpness, lambda draw: per_image(0.14 + 0.72 * ops.abs(draw))),
        _Posterize(),
        Drawn(shear, along("shear_x", "shear_y", lambda draw: None)),
        Drawn(shear, along("shear_y", "shear_x", lambda draw: None)),
        Drawn(solarize, lambda draw: inverted(0 * draw, 256 - 230 * ops.abs(draw))),
        Drawn(solarize, lambda draw: inverted(99 * draw, 0 * draw + 128)),
        Drawn(shift, along("width_translations", "height_translations", ops.zeros_like)),
        Drawn(shift, along("height_translations", "width_translations", ops.zeros_like)),
    ]
    return RandAugment(2, operations)
