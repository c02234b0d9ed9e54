"""Measuring rasters' values, stretching them to 0–255, and comparing others with them."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.image_set import Pixels, Rows
from rgkeras.data.preparation import BandStatistics

Values = NDArray[np.float32]

_CLIPPED_PERCENT = 0.1
_MID_GREY = 0.4  # The median of a typical photograph.
_BANDS_IN_ORDER_CHECK = 24


def measure(
    samples: Sequence[Values], names: Sequence[str], colour: Sequence[int], eight_bit: bool
) -> BandStatistics:
    """Statistics of (pixels, bands) samples, one an image. `colour` lists the colour bands."""
    pixels = np.concatenate(samples).astype(float)
    black, median, white = np.percentile(pixels, [_CLIPPED_PERCENT, 50, 100 - _CLIPPED_PERCENT], 0)
    span, middle = white - black, median - black
    if colour := list(colour):
        # Each colour's own black point takes away the haze; one gain and one curve keep the hues.
        span[colour], middle[colour] = span[colour].max(), middle[colour].mean()
    span[span == 0] = 1
    gamma = np.log(_MID_GREY) / np.log(np.clip(middle / span, 0.05, _MID_GREY))
    if eight_bit:
        black[:], span[:], gamma[:] = 0, 255, 1
    levels = np.array([np.abs(sample).mean(axis=0) for sample in samples])
    compressed = _compress(pixels, levels.max(axis=0))
    return BandStatistics(
        names=tuple(names),
        black=tuple(black.tolist()),
        white=tuple((black + span).tolist()),
        gamma=tuple(gamma.tolist()),
        dimmest=tuple(levels.min(axis=0).tolist()),
        brightest=tuple(levels.max(axis=0).tolist()),
        mean=tuple(compressed.mean(axis=0).tolist()),
        covariance=tuple(map(tuple, _covariance(compressed).tolist())),
        eight_bit=eight_bit,
    )


def stretch(values: Values, names: Sequence[str], statistics: BandStatistics) -> Pixels:
    """Map the bands with these names to 0–255."""
    index = [statistics.names.index(name) for name in names]
    black, white, gamma = (
        np.array(each, np.float32)[index]
        for each in (statistics.black, statistics.white, statistics.gamma)
    )
    unit = np.clip((values - black) / (white - black), 0, 1)
    return np.rint(255 * unit**gamma).astype(np.uint8)


def level_error(pixels: Values, index: list[int], statistics: BandStatistics) -> float:
    """How many times brighter than the brightest training image, or dimmer than the dimmest.

    Too bright counts in any one band; too dim only overall, since water is black in the infrared.
    """
    levels = np.abs(pixels).mean(axis=0, dtype=float)
    dimmest, brightest = np.take(statistics.dimmest, index), np.take(statistics.brightest, index)
    too_bright = levels / np.where(brightest > 0, brightest, np.inf)
    return float(max(too_bright.max(), dimmest.sum() / max(levels.sum(), 1e-30)))


def distance(pixels: Values, index: list[int], statistics: BandStatistics) -> float:
    """The median pixel's squared Mahalanobis distance, a band. In training it is about 1."""
    expected, precision = _gaussian(statistics, tuple(index))
    offsets = _compress(pixels.astype(float), np.array(statistics.brightest)) - expected
    return float(np.median(((offsets @ precision) * offsets).sum(axis=1))) / len(index)


def reordering_gain(pixels: Values, index: list[int], statistics: BandStatistics) -> float:
    """How many times closer to the training pixels these would be, with bands in another order.

    Bands are strongly correlated, each pair in its own way, so a wrong order puts pixels far from
    the training distribution (in mean squared Mahalanobis distance), and swapping bands brings them
    back. Land cover that the model has never seen is far too, but no swap helps it: its gain stays
    near or below 1.
    """
    if len(index) < 2:
        return 0.0
    every = -(-len(index) // _BANDS_IN_ORDER_CHECK)
    compressed = _compress(pixels[:, ::every].astype(float), np.array(statistics.brightest))
    mean, covariance = compressed.mean(axis=0), _covariance(compressed)
    expected, precision = _gaussian(statistics, tuple(index[::every]))

    def distances(orders: Rows) -> NDArray[np.float64]:
        offset = mean[orders] - expected
        spread = np.einsum("oij,ij->o", covariance[orders[:, :, None], orders[:, None]], precision)
        return spread + ((offset @ precision) * offset).sum(axis=1) + 1e-9

    order = np.arange(len(mean))
    as_given = best = distances(order[None])[0]
    swaps = _swaps(len(order))
    while (found := distances(order[swaps])).min() < best:
        order, best = order[swaps[found.argmin()]], found.min()
    return float(as_given / (best if best < as_given else found.min()))


def _compress(pixels: NDArray[np.float64], brightest: NDArray[np.float64]) -> NDArray[np.float64]:
    """Nearly a logarithm, so that ratios of bands count and illumination does not."""
    return np.arcsinh(pixels / (brightest.mean() / 200 or 1))


def _covariance(pixels: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.atleast_2d(np.cov(pixels, rowvar=False, bias=True))


@cache
def _gaussian(
    statistics: BandStatistics, index: tuple[int, ...]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    covariance = np.array(statistics.covariance)[np.ix_(index, index)]
    return np.take(statistics.mean, index), np.linalg.inv(covariance + 1e-5 * np.eye(len(index)))


@cache
def _swaps(count: int) -> Rows:
    """Every order that exchanges two bands."""
    pairs = list(combinations(range(count), 2))
    orders = np.tile(np.arange(count), (len(pairs), 1))
    for order, (first, second) in zip(orders, pairs, strict=True):
        order[[first, second]] = second, first
    return orders
