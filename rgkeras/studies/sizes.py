"""Angular sizes, for cutting a pool as the paper cuts Radio Galaxy Zoo."""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Pixels
from rgkeras.data.preparation import FIRST

_ENCLOSED = 0.9


def angular_sizes(images: ImageSet) -> Array:
    """In arcseconds: the catalogue's, or else measured."""
    if "size" in images.columns:
        return images.columns["size"]
    return np.concatenate([measured_sizes(part.read(FIRST).pixels) for part in images.chunks(256)])


def measured_sizes(pixels: Pixels) -> Array:
    """The diameter of the central circle that holds nine tenths of the flux."""
    assert FIRST.pixel_scale
    radii = np.hypot(*(np.indices(FIRST.shape[:2]) - (FIRST.size - 1) / 2)).ravel()
    outwards = np.argsort(radii)[: np.sum(radii < FIRST.size / 2)]
    flux = pixels.reshape(len(pixels), -1)[:, outwards].cumsum(axis=1, dtype=np.int32)
    reached = np.argmax(flux >= _ENCLOSED * flux[:, -1:], axis=1)
    return 2 * FIRST.pixel_scale * radii[outwards][reached]
