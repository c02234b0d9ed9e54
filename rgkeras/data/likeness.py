"""Telling copies of an image, though they be turned, mirrored or saved again."""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels

_WAVES, _NEIGHBOURS = 5, 8
_COPY = 0.04  # Copies differ by less than this part of what distinct images do.


def fingerprints(pixels: Pixels) -> Array:
    """A few numbers an image: its bands' means, and the strengths of its longest waves."""
    side = pixels.shape[1]
    waves = np.cos(np.pi / side * np.outer(range(_WAVES), np.arange(side) + 0.5), dtype="f") / side
    columns = np.tensordot(pixels, waves, (1, 1))  # (images, columns, bands, waves)
    strengths = np.abs(waves @ columns.mean(axis=2))
    across = strengths.swapaxes(1, 2)
    # A quarter turn swaps the two of each pair, so they are put in order.
    ordered = np.where(np.tri(_WAVES), np.maximum(strengths, across), np.minimum(strengths, across))
    return np.hstack([columns[..., 0].sum(axis=1) / side, ordered.reshape(len(pixels), -1)])


def pairs_of_copies(prints: Array) -> Array:
    """(pairs, 2) rows of `fingerprints`. Chains of those join all the copies of an image."""
    from scipy.spatial import KDTree

    distinct, first, kind = np.unique(
        prints.round(3), axis=0, return_index=True, return_inverse=True
    )
    pairs = [np.column_stack([first[kind], np.arange(len(prints))])]
    if len(distinct) > _NEIGHBOURS:
        apart, rows = KDTree(distinct).query(distinct, _NEIGHBOURS + 1, eps=1)
        one, turn = np.nonzero(apart <= _COPY * apart[:, -1:])
        pairs.append(first[np.column_stack([one, rows[one, turn]])])
    return np.concatenate(pairs)
