"""What the linker sees. Every length is in beams, and every flux is a ratio or in σ."""

from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.linking.patches import Patches, offsets


class Links(NamedTuple):
    """Pairs of patches, and the logarithm of the odds that each is within one galaxy."""

    bright: Array
    faint: Array
    odds: Array

    def take(self, rows: Array | slice) -> Links:
        return Links(self.bright[rows], self.faint[rows], self.odds[rows])


def pair_features(bright: Patches, faint: Patches) -> Array:
    """How far apart, how bright and how large two patches are, and how each points at the other."""
    east, north = offsets(bright.place, faint.place)
    beam = (bright.beam + faint.beam) / 2
    apart = np.maximum(np.hypot(east, north) / beam, 1)
    twice = 2 * np.arctan2(east, north).astype(np.float32)
    cos, sin = np.cos(twice), np.sin(twice)
    # One noise for both: in training, two that differed would give a chance pair away.
    columns = [np.log(apart), np.log(faint.flux / faint.noise), np.log(bright.flux / faint.flux)]
    columns.append(np.log(bright.peak / faint.peak))
    lengths, skews = [], []
    for patch in (bright, faint):
        east_east, north_north, east_north = patch.shape.T / beam**2
        mean, half = (east_east + north_north) / 2, (north_north - east_east) / 2
        along, skew = half * cos + east_north * sin, east_north * cos - half * sin
        stretch = np.hypot(along, skew)
        columns += [np.log1p(np.maximum(mean + each, 0)) for each in (stretch, -stretch, along)]
        columns += [along / (stretch + 0.1), np.abs(skew) / (mean + 0.3), patch.has_shape]
        columns.append(np.log(patch.flux / patch.peak))
        lengths.append(np.sqrt(1 + np.maximum(mean + along, 0)))
        skews.append(skew / (stretch + 0.1))
    columns += [np.log(apart / sum(lengths)), skews[0] * skews[1]]
    return np.stack(columns, axis=1, dtype=np.float32)


def gap(one: Patches, other: Patches) -> Array:
    """Their distance, over the sum of their full widths along it, as the beam shows them."""
    east, north = offsets(one.place, other.place)
    squared = east**2 + north**2 + 1e-9
    weights = np.column_stack([east**2, north**2, 2 * east * north]) / squared[:, None]
    widths = (np.sqrt(p.beam**2 + np.abs((p.shape * weights).sum(axis=1))) for p in (one, other))
    return np.sqrt(squared) / sum(widths)


def rivals(links: Links, total: int) -> Array:
    """For each of so many patches, its best link and its second best, or −1."""
    ends = np.concatenate([links.bright, links.faint])
    link = np.tile(np.arange(len(links.odds)), 2)
    order = np.lexsort((link, -links.odds[link], ends))
    ends, link = ends[order], link[order]
    position = np.arange(len(ends)) - np.searchsorted(ends, ends)
    best = np.full((total, 2), -1)
    best[ends[position < 2], position[position < 2]] = link[position < 2]
    return best


def group_features(groups: Patches, links: Links, best: Array, rows: Array) -> Array:
    """Of these links: the pair, and each end's best other partner, such as a core's other lobe."""
    bright, faint = groups[links.bright[rows]], groups[links.faint[rows]]
    columns, thirds = [_bounded(links.odds[rows])], []
    for end, here, there in ((links.bright, bright, faint), (links.faint, faint, bright)):
        first, second = best[end[rows]].T
        rival = np.where(first == rows, second, first)
        exists = rival >= 0
        third = np.where(exists, links.bright[rival] + links.faint[rival] - end[rows], end[rows])
        arm = np.array(offsets(here.place, there.place))
        other_arm = np.array(offsets(here.place, groups.place[third]))
        length, other_length = (np.hypot(*each) + 0.1 * here.beam for each in (arm, other_arm))
        turn = np.arctan2(
            np.abs(arm[0] * other_arm[1] - arm[1] * other_arm[0]), -(arm * other_arm).sum(axis=0)
        )
        of_third = [
            _bounded(links.odds[rival]) + 4,
            np.cos(turn),
            np.exp(-3 * turn),
            np.log(other_length / length),
            np.log(groups.flux[third] / there.flux),
            np.log(groups.flux[third] / groups.peak[third]),
        ]
        columns += [np.log(here.count), exists, *(exists * each for each in of_third)]
        thirds.append(third)
    columns.append(thirds[0] == thirds[1])
    return np.hstack([pair_features(bright, faint), np.stack(columns, axis=1, dtype=np.float32)])


def _bounded(odds: Array) -> Array:
    return np.clip(odds, -4, 6)
