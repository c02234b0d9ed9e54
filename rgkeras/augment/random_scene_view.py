"""Views of the ground from above, for any number of bands."""

import math
from typing import Any

import keras
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.augment.random_layer import RandomLayer, per_image


@keras.saving.register_keras_serializable("rgkeras")
class RandomSceneView(RandomLayer):
    """A crop in any of the square's eight orientations, under another light.

    Args:
        size: Side of the view, in pixels.
        crop: The least and greatest share of the image's side that a view covers.
        jitter: How much brightness, contrast, saturation and the balance of bands may change.
        grey: The share of views in which every band is the mean of all.
    """

    def __init__(
        self,
        size: int,
        crop: tuple[float, float] = (0.3, 0.8),
        jitter: float = 0.4,
        grey: float = 0.2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.crop = tuple(crop)
        self.jitter = jitter
        self.grey = grey

    def augment(self, images: Tensor) -> Tensor:
        draws, bands = (ops.shape(images)[0], 1), images.shape[-1]
        share = ops.exp(self.uniform(draws, *map(math.log, self.crop)))
        aspect = ops.exp(self.uniform(draws, -0.15, 0.15))
        views = ops.cast(images, "float32")
        # Resampling is separable: two matrix products, each along the rows of a transposed image.
        for stretch in (aspect, 1 / aspect):
            _, rows, columns, _ = views.shape
            weights = self._resampling(ops.minimum(share * stretch, 1), rows)
            views = ops.matmul(weights, ops.reshape(views, (-1, rows, columns * bands)))
            views = ops.swapaxes(ops.reshape(views, (-1, self.size, columns, bands)), 1, 2)
        views = ops.where(per_image(self.sign(draws)) > 0, views, ops.swapaxes(views, 1, 2))
        return self._relight(views) if self.jitter or self.grey else views

    def _resampling(self, share: Tensor, length: int) -> Tensor:
        """(batch, size, length) weights that pick a random stretch, forwards or backwards."""
        draws = ops.shape(share)
        span = share * length
        centre = span / 2 + (length - span) * self.uniform(draws) - 0.5
        steps = (ops.arange(self.size, dtype="float32") + 0.5) / self.size - 0.5
        points = centre + self.sign(draws) * span * steps
        support = ops.maximum(span / self.size, 1)[..., None]
        distances = ops.abs(points[..., None] - ops.arange(length, dtype="float32"))
        weights = ops.relu(support - distances)
        return weights / ops.sum(weights, axis=-1, keepdims=True)

    def _relight(self, views: Tensor) -> Tensor:
        """All changes of colour fold into one matrix and one offset an image."""
        batch, bands = ops.shape(views)[0], views.shape[-1]
        brightness, contrast, saturation = (
            1 + self.jitter * self.uniform((batch, 1, 1), -1, 1) for _ in range(3)
        )
        balance = 1 + self.jitter / 3 * self.uniform((batch, 1, bands), -1, 1)
        saturation = ops.where(self.uniform((batch, 1, 1)) < self.grey, 0.0, saturation)
        mixing = saturation * ops.eye(bands) + (1 - saturation) / bands
        mixing = mixing * brightness * contrast * ops.swapaxes(balance, 1, 2)

        level = ops.mean(ops.reshape(views, (batch, -1)), axis=1, keepdims=True)
        lit = ops.matmul(ops.reshape(views, (batch, -1, bands)), mixing)
        lit = ops.reshape(lit, (batch, -1)) + level * (brightness * (1 - contrast))[:, 0]
        return ops.reshape(ops.clip(lit, 0, 255), (-1, self.size, self.size, bands))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self.size, self.size, input_shape[-1]
