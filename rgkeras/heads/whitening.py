"""Turning a backbone's features into an embedding whose neighbours are of one class."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.heads.ridge import Linear

_IMAGES_PER_DIRECTION = 4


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
    covariance = sample.T @ sample / len(sample)
    with threadpool_limits(1):  # Its threads wait on each other, and crawl on a busy machine.
        variances, directions = np.linalg.eigh(covariance)
    variances, directions = variances[::-1][:width], directions[:, ::-1][:, :width]
    # A few images cannot measure many directions: the lesser ones are all scaled alike.
    floor = max(variances[: len(sample) // _IMAGES_PER_DIRECTION + 1][-1], 1e-6)
    kernel = scale[:, None] * directions / np.maximum(variances, floor) ** 0.25
    return Linear(kernel.astype(np.float32), (-mean @ kernel).astype(np.float32))
