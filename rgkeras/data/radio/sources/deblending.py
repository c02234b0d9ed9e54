"""Islands of emission, parted at their peaks, and each part measured as a Gaussian in pixels."""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.noise import ISLAND_SIGMAS, Layer

PROMINENCE_SIGMAS = 2  # How far a peak must rise above the pass that leads to a higher one.
_WINGS = 0.01  # Of a peak. Below that, its sidelobes would set its shape.
_AROUND = np.array([(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1)])

# `top` is the highest pixel and `offset` the centroid's from it, as (row, column).
GAUSSIAN = np.dtype(
    [
        ("island", np.int64),
        ("top", np.int64, 2),
        ("offset", float, 2),
        ("covariance", float, (2, 2)),
        ("total", float),
        ("peak", float),
        ("noise", float),
    ]
)


def gaussians_of(layer: Layer, rows: Array, columns: Array) -> Array:
    """A `GAUSSIAN` for each believable peak among these pixels, which are in raster order."""
    if not len(rows):
        return np.zeros(0, GAUSSIAN)
    values = layer.values[rows, columns].astype(float)
    bins = rows // layer.per_bin, columns // layer.per_bin
    noise, least = layer.noise[bins].astype(float), layer.least[bins]
    owner = _owners(values, _neighbours(rows, columns), noise, least)
    kept = values[owner] > least[owner]
    tops, part = np.unique(owner[kept], return_inverse=True)

    found = np.zeros(len(tops), GAUSSIAN)
    found["top"] = np.stack([rows[tops], columns[tops]], axis=1)
    found["peak"], found["noise"] = _heights(layer.values, found["top"]), noise[tops]
    offsets = np.stack([rows[kept], columns[kept]], axis=1) - found["top"][part]
    _measure(found, part, offsets, values[kept])
    return found


def _neighbours(rows: Array, columns: Array) -> Array:
    """(pixels, 9): the index of each one around, or its own where that is not among them."""
    stride = columns.max() + 2
    keys = rows * stride + columns
    wanted = (_AROUND @ [stride, 1])[:, None] + keys
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, at, np.arange(len(keys))).T


def _owners(values: Array, neighbours: Array, noise: Array, least: Array) -> Array:
    """The peak that each pixel climbs to, once each lesser peak is given to its neighbour."""
    order = np.argsort(values, kind="stable")  # Ranks break the ties of a rounded image.
    rank = np.argsort(order)
    owner = _roots(order[rank[neighbours].max(axis=1)])

    low, way = np.nonzero(
        (owner[neighbours] != owner[:, None]) & (rank[neighbours] > rank[:, None])
    )
    high = neighbours[low, way]
    passes = np.stack([owner[low], owner[high], low], axis=1)[np.lexsort((-rank[high], -rank[low]))]
    highest = np.unique(passes[:, 0] * len(values) + passes[:, 1], return_index=True)[1]
    parent = np.arange(len(values))
    for one, other, saddle in passes[np.sort(highest)].tolist():
        while parent[one] != one:
            one = parent[one]
        while parent[other] != other:
            other = parent[other]
        lower, higher = (one, other) if rank[one] < rank[other] else (other, one)
        if values[lower] <= max(least[lower], values[saddle] + PROMINENCE_SIGMAS * noise[lower]):
            parent[lower] = higher
    return _roots(parent)[owner]


def _roots(parent: Array) -> Array:
    while ((further := parent[parent]) != parent).any():
        parent = further
    return parent


def _heights(image: Array, tops: Array) -> Array:
    """A peak lies between pixels. A Gaussian through three along each axis gives its height."""
    cross = tops[:, None] + _AROUND[[1, 3, 7, 5]]
    sides = image[tuple(np.moveaxis(cross.clip(0, np.array(image.shape) - 1), -1, 0))]
    top = image[tuple(tops.T)].astype(float)
    before, after = np.split(np.log((sides / top[:, None]).clip(0.2, 0.999)), 2, axis=1)
    return top * np.exp(-((after - before) ** 2 / (8 * (after + before))).sum(axis=1))


def _measure(found: Array, part: Array, offsets: Array, values: Array) -> None:
    """Moments of what lies above the threshold, scaled to those of the whole Gaussian."""
    threshold = np.maximum(ISLAND_SIGMAS * found["noise"], _WINGS * found["peak"])
    weights = np.maximum(values - threshold[part], 0)
    down, across = offsets.T
    terms = 1, down, across, down * down, down * across, down * across, across * across
    total, *sums = (np.bincount(part, weights * term, len(found)) for term in terms)
    means = np.stack(sums, axis=1) / total[:, None]
    centre = means[:, :2]
    covariance = means[:, 2:].reshape(-1, 2, 2) - centre[:, None] * centre[..., None]

    cut = threshold / found["peak"]
    depth = -np.log(cut)
    flux_share = 1 - cut * (1 + depth)
    variance_share = 1 - cut * depth**2 / 2 / flux_share
    found["offset"], found["total"] = centre, total / flux_share
    found["covariance"] = covariance / variance_share[:, None, None]
