"""Which components are near enough to weigh, and how often chance alone puts them so near."""

from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.linking.patches import FAINTEST, Patches

REACH = 60  # Beams. A larger source is joined only through components between its ends.
NEAREST = 6
BLOCK = 50_000  # Rows or pairs at a time, to bound the memory.
RING = (20, 60)  # Beams: beyond most of a galaxy's own components, yet within a small field.
# Components a square beam in a shallow survey, and the power of flux by which they thin out.
SPARSEST, COUNT_SLOPE = 2e-4, -0.7
SKY_COUNT = 90 / 3600**2  # Above 1 mJy at 1.4 GHz, a square arcsecond. Lower frequencies have more.
COMPACT, OWN_POINTS = 1.5, 3  # Flux over peak; and how many such one galaxy often has.


class Pairs(NamedTuple):
    """Two rows, and how many strangers as bright as the fainter are expected as near."""

    bright: Array
    faint: Array
    strangers: Array


def density(patches: Patches) -> Array:
    """Around each component, how many a square arcsecond are at least as bright.

    A few rows, or a selection from a survey, cannot show how crowded their sky is. So the answer
    is never below that of a shallow survey, of the sky's known counts, or of the points nearby.
    """
    from scipy.spatial import KDTree

    above_limit = np.maximum(patches.flux / patches.noise / FAINTEST, 1)
    least = np.maximum(SPARSEST, _crowding(patches)) * above_limit**COUNT_SLOPE / patches.beam**2
    least = np.maximum(least, SKY_COUNT * (1000 * patches.jansky) ** COUNT_SLOPE)
    if len(patches) < 16:
        return least
    step = max(1, min(len(patches) // 2000, 32))
    probes, beam = patches.place[::step], patches.beam[::step]
    tree = KDTree(patches.place, balanced_tree=False)
    inner, outer = (tree.query_ball_point(probes, r * beam, return_length=True) for r in RING)
    seen = (outer - inner) / (np.pi * (RING[1] ** 2 - RING[0] ** 2) * beam**2)
    tree = KDTree(probes)
    around = np.sort(seen[tree.query(probes, min(32, len(probes)))[1]], axis=1)
    # The fullest rings are left out, since they may lie within one large galaxy.
    usual = around[:, around.shape[1] // 4 : -around.shape[1] // 4].mean(axis=1)
    share = 1 - np.searchsorted(np.sort(patches.flux), patches.flux) / len(patches)
    return np.maximum(least, usual[tree.query(patches.place)[1]] * share)


def _crowding(patches: Patches) -> Array:
    """Point sources a square beam, in a field that is too small to hold the ring."""
    from scipy.spatial import KDTree

    points = patches[np.flatnonzero(patches.flux < COMPACT * patches.peak)]
    if len(points) <= OWN_POINTS or len(patches) > BLOCK:
        return np.zeros(len(patches))
    apart, near = KDTree(points.place).query(patches.place, min(16, len(points)))
    peaks = points.peak[near] * (apart < REACH * patches.beam[:, None])
    counted = (peaks > peaks.max(axis=1, keepdims=True) / 100)[..., None]  # The rest may be spokes.
    offsets = (points.place[near] - patches.place[:, None]) / patches.beam[:, None, None]
    count = np.maximum(counted.sum(axis=1, keepdims=True), 1)
    offsets -= (offsets * counted).sum(axis=1, keepdims=True) / count
    # A square field has six times the mean square of the distances from its middle. So few points
    # tell their density poorly, and this is a floor, so the area is taken as half as large again.
    area = 9 * (offsets**2 * counted / count).sum(axis=(1, 2))
    return (count.ravel() - OWN_POINTS) / np.maximum(area, np.pi * RING[0] ** 2)


def near_pairs(patches: Patches, island: Array) -> Pairs:
    """Each component with its nearest, among all, among the brightest quarter, and so on.

    So the pairs are few in any crowd, and faint strangers do not hide one lobe from the other.
    """
    from scipy.spatial import KDTree

    total, crowd = len(patches), density(patches)
    by_flux = np.argsort(-patches.flux, kind="stable")
    rank = np.argsort(by_flux)
    found, kept = [], total
    while kept:
        rows = np.sort(by_flux[:kept])
        tree = KDTree(patches.place[rows], balanced_tree=False)
        for start in range(0, kept, BLOCK):
            block = rows[start : start + BLOCK]
            reach = REACH * patches.beam[block]
            apart, other = tree.query(
                patches.place[block], NEAREST + 1, distance_upper_bound=reach.max()
            )
            row, column = np.nonzero(apart < reach[:, None])
            one, other, apart = block[row], rows[other[row, column]], apart[row, column]
            swap = rank[one] > rank[other]
            bright, faint = np.where(swap, other, one), np.where(swap, one, other)
            wanted = (np.pi * apart**2 * crowd[faint] < 1) | share_island(island, bright, faint)
            found.append((bright * total + faint)[wanted & (bright != faint)])
        kept = kept // 4 if kept > NEAREST else 0
    bright, faint = np.divmod(np.unique(np.concatenate(found)), total)
    squared = distance(patches, bright, faint) ** 2 + patches.beam[faint] ** 2
    return Pairs(bright, faint, np.pi * squared * crowd[faint])


def distance(patches: Patches, one: Array, other: Array) -> Array:
    return np.sqrt(sum((axis[one] - axis[other]) ** 2 for axis in patches.place.T))


def are_blended(patches: Patches, one: Array, other: Array) -> Array:
    """Within a beam, where the survey cannot show two galaxies."""
    return distance(patches, one, other) < patches.beam[other]


def share_island(island: Array, one: Array, other: Array) -> Array:
    return (island[one] >= 0) & (island[one] == island[other])
