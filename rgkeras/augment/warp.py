"""Nearest-pixel resampling that compiles under XLA, which Keras's own does not."""

import numpy as np
from keras import ops

from rgkeras.arrays import Tensor


def pixel_centres(rows: int, columns: int) -> np.ndarray:
    """The points (x, y, 1) at the centre of each pixel, as (3, rows × columns)."""
    y, x = np.mgrid[:rows, :columns].reshape(2, -1) + 0.5
    return np.stack([x, y, np.ones_like(x)]).astype("float32")


def look_up(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The pixels under (x, y), each (batch, points) and in the image: (batch, points, bands)."""
    _, rows, columns, bands = images.shape
    first_pixel = ops.arange(ops.shape(images)[0], dtype="int32")[:, None] * (rows * columns)
    index = ops.cast(y, "int32") * columns + ops.cast(x, "int32") + first_pixel
    return ops.take(ops.reshape(images, (-1, bands)), index, axis=0)


def look_up_or_black(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`look_up`, for points anywhere. Those outside are clipped onto a black frame."""
    _, rows, columns, _ = images.shape
    framed = ops.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return look_up(framed, ops.clip(x + 1, 0, columns + 1), ops.clip(y + 1, 0, rows + 1))


def warp(images: Tensor, to_x: Tensor, to_y: Tensor) -> Tensor:
    """Pillow's affine transform: each pixel comes from (to_x, to_y) · (x, y, 1), or is black.

    `to_x` and `to_y` are (batch, 3).
    """
    _, rows, columns, bands = images.shape
    centres = pixel_centres(rows, columns)
    pixels = look_up_or_black(images, ops.matmul(to_x, centres), ops.matmul(to_y, centres))
    return ops.reshape(pixels, (-1, rows, columns, bands))
