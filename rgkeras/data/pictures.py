"""Ordinary 8-bit pictures, grey or colour, as a model takes them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rgkeras.data.image_set import Pixels
from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError


def prepare_picture(picture: Pixels, preparation: Preparation) -> Pixels:
    """Fit a (rows, columns) or (rows, columns, 1 or 3) uint8 picture to `preparation.shape`.

    Radio pictures are cropped, or padded with zeros, about the centre. Earth pictures are resized
    with an antialiasing filter. A picture that fits already is returned as it is.
    """
    picture = np.atleast_3d(picture)
    bands, size = len(preparation.bands), preparation.size
    if picture.shape[2] != bands:
        if {picture.shape[2], bands} != {1, 3}:
            raise InputError(
                f"The model needs the bands {', '.join(preparation.bands)}, "
                f"but the images have {picture.shape[2]}."
            )
        image = Image.fromarray(picture[..., 0] if bands == 3 else picture)
        picture = np.atleast_3d(np.asarray(image.convert("RGB" if bands == 3 else "L")))
    return crop_or_pad(picture, size) if preparation.kind == "radio" else resize(picture, size)


def crop_or_pad(image: NDArray[Any], size: int) -> NDArray[Any]:
    """The central `size` rows and columns; zeros beyond the image. Pixel n // 2 is the centre."""
    if image.shape[:2] == (size, size):
        return image
    fitted = np.zeros((size, size, *image.shape[2:]), image.dtype)
    shifts = [side // 2 - size // 2 for side in image.shape[:2]]
    rows, columns = (slice(max(shift, 0), shift + size) for shift in shifts)
    kept = image[rows, columns]
    top, left = (max(-shift, 0) for shift in shifts)
    fitted[top : top + kept.shape[0], left : left + kept.shape[1]] = kept
    return fitted


def resize(image: Pixels, size: int) -> Pixels:
    """Resize (rows, columns, bands) to a square, bicubic and antialiased."""
    if image.shape[:2] == (size, size):
        return image
    planes = [image] if image.shape[2] == 3 else np.moveaxis(image, 2, 0)
    return np.dstack(
        [Image.fromarray(plane).resize((size, size), Image.Resampling.BICUBIC) for plane in planes]
    )
