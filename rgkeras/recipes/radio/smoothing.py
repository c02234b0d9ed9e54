"""Labelled sources as a survey with a wider beam would show them, at the same pixels a beam."""

import numpy as np
from scipy import ndimage

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels
from rgkeras.recipes.radio.polar import SIDE

_WIDER = 2.8
_BEAM = 1.27  # Standard deviation, in pixels.
_LEAST_RADIUS = 10 / SIDE  # A smaller source would have no shape left.
_FAINTEST = 0.02


def are_large(images: Pixels) -> Array:
    """By the mean distance of their emission from the centre."""
    side = images.shape[1]
    radii = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)).ravel() / side
    nearness = np.exp(-((radii / 0.37) ** 4))
    light = np.sqrt(images.reshape(len(images), -1), dtype=np.float32)
    return light @ (nearness * radii) > _LEAST_RADIUS * (light @ nearness)


def smoothed(images: Pixels) -> Pixels:
    copies, middle = np.empty_like(images), (images.shape[1] - 1) / 2
    for image, copy in zip(images[..., 0], copies[..., 0], strict=True):
        wide = ndimage.gaussian_filter(image, _BEAM * (_WIDER**2 - 1) ** 0.5, output=np.float32)
        wide = ndimage.affine_transform(wide, np.eye(2) * _WIDER, middle * (1 - _WIDER), order=1)
        copy[:] = 255 * wide * (wide > _FAINTEST * wide.max()) / (wide.max() or 1)
    return copies
