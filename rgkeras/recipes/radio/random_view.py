"""Views of a radio source as another survey, distance or viewing angle might show it."""

import math
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.augment.random_layer import RandomLayer
from rgkeras.recipes.radio import polar
from rgkeras.recipes.radio.recipe import RadioViews

_NEAR = np.exp(-((polar.RADII / 40) ** 4))  # Beyond this, emission is more often a neighbour's.


@keras.saving.register_keras_serializable("rgkeras")
class RandomRadioView(RandomLayer):
    """A one-band image on the log-polar grid, turned and mirrored, with its peak scaled to 1.

    Every change of shape only moves the grid, so the image is resampled once.

    Args:
        strengths: Changes to the fields of `RadioViews`, which says what each does.
    """

    def __init__(self, strengths: Mapping[str, float] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.most = RadioViews(**strengths or {})

    def call(self, images: Tensor, training: bool = True) -> Tensor:
        if not training:
            return polar.plain_view(images)
        draws = (ops.shape(images)[0], 1)
        (x, y), (across, up) = self._grid(draws), self._towards_emission(images, draws)
        cells = polar.cell_means(images, x + across, y + up)
        return polar.by_central_peak(self._relight(polar.by_central_peak(self._blur(cells))))

    def _grid(self, draws: tuple[Any, ...]) -> tuple[Tensor, Tensor]:
        size, ratio, bend, turn = (
            self.uniform(draws, -most, most)
            for most in (self.most.angular_size, self.most.axis_ratio, self.most.bend, math.pi)
        )
        along, across = ops.exp(size + ratio), ops.exp(size - ratio) * self.sign(draws)
        errors = keras.random.normal((2, *draws), 0, self.most.position_error, seed=self.generator)
        x, y = polar.POINTS
        terms = np.stack([x, y, x**2 / (np.abs(x) + 10), np.ones_like(x)])

        def coordinate(of_x: Tensor, of_y: Tensor) -> Tensor:
            shift = of_x * errors[0] + of_y * errors[1]
            return ops.matmul(ops.concatenate([of_x, of_y, of_y * bend, shift], axis=1), terms)

        cos, sin = ops.cos(turn), ops.sin(turn)
        return coordinate(along * cos, -across * sin), coordinate(along * sin, across * cos)

    def _towards_emission(self, images: Tensor, draws: tuple[Any, ...]) -> tuple[Tensor, ...]:
        """For a share of the views, some or all of the way to a bright part, as catalogues err."""
        if not self.most.wrong_centre:
            return 0.0, 0.0
        near = polar.cell_means(images, *polar.CENTRES[:, None]) * _NEAR
        near = ops.reshape(near, (-1, polar.ANGLES * polar.RINGS))
        chosen = ops.argmax(near * self.uniform(ops.shape(near), 0.5, 1), axis=1)
        way = ops.minimum(self.uniform(draws, 0, 1.5), 1) * self._some(
            draws, self.most.wrong_centre
        )
        return tuple(way * ops.take(each, chosen)[:, None] for each in polar.CENTRES)

    def _some(self, draws: tuple[Any, ...], share: float) -> Tensor:
        return ops.cast(self.uniform(draws) < share, "float32")

    def _blur(self, cells: Tensor) -> Tensor:
        """A quarter of the views stay sharp, a quarter get the whole blur, and the rest a blend."""
        if not self.most.beam:
            return cells
        flat = ops.reshape(cells, (-1, polar.ANGLES * polar.RINGS))
        share = ops.clip(self.uniform((ops.shape(cells)[0], 1), -0.5, 1.5), 0, 1)
        flat += share * (ops.matmul(flat, polar.gaussian_blur(self.most.beam)) - flat)
        return ops.reshape(flat, (-1, *cells.shape[1:]))

    def _relight(self, cells: Tensor) -> Tensor:
        draws = (ops.shape(cells)[0], 1, 1, 1)

        def facing() -> Tensor:
            """0 in a random direction, down to -2 opposite it."""
            return ops.cos(polar.DIRECTIONS - self.uniform(draws, 0, 2 * math.pi)) - 1

        dimming = self.uniform(draws, 0, self.most.beaming) * facing() / 2
        cells *= ops.exp(dimming * (polar.RADII / (polar.RADII + 5)))
        cells = ops.where(cells > self.uniform(draws, 0, self.most.noise_cut), cells, 0)
        cells **= ops.exp(self.uniform(draws, -self.most.flux_stretch, self.most.flux_stretch))

        brightness = ops.exp(self.uniform(draws, -3, 1.5))
        brightness *= self._some(draws, self.most.neighbours)
        radial = (polar.RADII / self.uniform(draws, 30, 60) - 1) ** 2
        # Tails are cut off: numbers that small are slow to compute with, and a survey has none.
        return cells + brightness * ops.relu(1 + 20 * facing()) * ops.relu(1 - 25 * radial)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], polar.ANGLES, polar.RINGS, 1
