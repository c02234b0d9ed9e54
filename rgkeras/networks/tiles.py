"""Work on overlapping tiles of images, done only once for all the tiles that are black.

A radio cutout is clipped at its noise, so about four tiles in five are.
"""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from rgkeras.arrays import Tensor

_BATCH_STEP = 128


def tiles_pay() -> bool:
    """How many are lit varies from batch to batch, and a GPU's compiler wants fixed shapes."""
    if keras.backend.backend() != "tensorflow":
        return False
    import tensorflow as tf

    return not tf.config.list_logical_devices("GPU")


def by_tiles(images: Tensor, step: int, work: Callable[[Tensor], Tensor], ground: Tensor) -> Tensor:
    """The results of `work` on tiles of `images + ground`, laid side by side as the tiles are.

    Rows are flat throughout, as (batch, rows, columns × bands). No gradient reaches a black tile.

    Args:
        images: With a multiple of `step` rows and of `step` columns.
        step: Pixels from one tile to the next. A tile's side is twice that.
        work: From a batch of tiles to a batch of smaller images.
        ground: Of the shape of one image.
    """
    _, rows, columns, bands = images.shape
    down, across = rows // step, columns // step
    # A black image goes first, and is worked on whole. Its tiles stand in for the others'.
    lines = ops.pad(ops.reshape(images, (-1, rows, columns * bands)), ((1, 0), (0, 0), (0, 0)))
    is_worked = _rounded_up(ops.reshape(_are_lit_or_first(lines, down, across), (-1,)))
    worked = ops.cast(ops.nonzero(is_worked)[0], "int32")

    # A tile is gathered in pieces, two to each of its rows.
    pieces = np.arange(rows * across, dtype="int32").reshape(rows, across)
    corners, tile = pieces[:-step:step, :-1].ravel(), pieces[: 2 * step, :2].ravel()
    starts = worked // len(corners) * pieces.size + ops.take(corners, worked % len(corners))
    tiles = ops.take(ops.reshape(lines + ground, (-1, step * bands)), starts[:, None] + tile, 0)
    results = work(ops.reshape(tiles, (-1, 2 * step, 2 * step * bands)))

    own = ops.reshape(ops.cumsum(ops.cast(is_worked, "int32")) - 1, (-1, len(corners)))
    is_worked = ops.reshape(is_worked, (-1, len(corners)))
    which = ops.where(is_worked, own, np.arange(len(corners), dtype="int32"))[1:]
    _, height, width = results.shape
    first_rows = ops.reshape(which * height, (-1, down - 1, 1, across - 1))
    laid = ops.take(
        ops.reshape(results, (-1, width)), first_rows + np.arange(height, dtype="int32")[:, None], 0
    )
    return ops.reshape(laid, (-1, (down - 1) * height, (across - 1) * width))


def _are_lit_or_first(lines: Tensor, down: int, across: int) -> Tensor:
    _, rows, columns = lines.shape
    peaks = ops.max(ops.reshape(ops.abs(lines), (-1, rows // down, columns)), axis=1)
    peaks = ops.max(ops.reshape(peaks, (-1, down, across, columns // across)), 3, keepdims=True)
    is_first = ops.arange(ops.shape(lines)[0])[:, None, None, None] == 0
    return ops.logical_or(ops.max_pool(peaks, 2, 1) > 0, is_first)


def _rounded_up(is_chosen: Tensor) -> Tensor:
    """With a few more chosen. The kernels are compiled anew for each size of batch."""
    ones = ops.cast(is_chosen, "int32")
    spare = _BATCH_STEP - ops.sum(ones) % _BATCH_STEP
    return ops.logical_or(is_chosen, ops.cumsum(1 - ones) <= spare)
