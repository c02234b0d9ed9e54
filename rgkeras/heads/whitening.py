"""Turning a backbone's features into an embedding whose neighbours are of one class."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.heads.ridge import Linear

_IMAGES_PER_DIRECTION = 4
_MOST_POWER, _HALFWAY_LABELS = 0.5, 300  # A power of 0.5 whitens fully.
_FAINTEST = 1e-3  # Of the largest variance. Directions below it hold little but noise.


def fit_whitening(
    features: Array, widths: Sequence[int], weights: Sequence[float], width: int
) -> Linear:
    """Centre, keep the principal directions, and take the square root of their spreads.

    Full whitening would make noise as loud as signal; none leaves a few directions to decide
    every neighbour.

    Args:
        features: (images, features).
        widths: How many features each block, of one kind, has.
        weights: The spread that each block is first scaled to.
        width: The most directions to keep.
    """
    sample = features.astype(float)
    mean = sample.mean(axis=0)
    spreads = np.sqrt(np.add.reduceat(sample.var(axis=0), np.cumsum([0, *widths[:-1]])))
    scale = np.repeat(np.divide(weights, np.where(spreads > 1e-6, spreads, np.inf)), widths)
    sample = (sample - mean) * scale
    variances, directions = _principal(sample, width)
    # A few images cannot measure many directions: the lesser ones are all scaled alike.
    floor = max(variances[: len(sample) // _IMAGES_PER_DIRECTION + 1][-1], 1e-6)
    kernel = scale[:, None] * directions / np.maximum(variances, floor) ** 0.25
    return Linear(kernel.astype(np.float32), (-mean @ kernel).astype(np.float32))


def whitening_for(labels: int, embeddings: Array) -> Linear:
    """A few labels can be trusted only with the main directions. Many can use the fainter ones, so
    these are made louder as the labels grow. With none, the embeddings are only turned."""
    variances, directions = _principal(embeddings.astype(float), embeddings.shape[1])
    power = _MOST_POWER * labels / (labels + _HALFWAY_LABELS)
    kernel = directions / (variances / variances[0] + _FAINTEST) ** power
    return Linear(kernel.astype(np.float32), np.zeros(len(kernel), np.float32))


def _principal(sample: Array, most: int) -> tuple[Array, Array]:
    """The mean squares along the principal directions, largest first, and those as columns."""
    moments = sample.T @ sample / len(sample)
    with threadpool_limits(1):  # Its threads wait on each other, and crawl on a busy machine.
        variances, directions = np.linalg.eigh(moments)
    return variances[::-1][:most], directions[:, ::-1][:, :most]
