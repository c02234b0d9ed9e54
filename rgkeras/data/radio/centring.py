"""Whether a position has a source of its own, and where that source's host is likeliest to lie.

Both take a square field about the position, with its noise set to zero. Lengths are in its pixels,
of which a beam has about three. `benchmarks/sources/train_centring.py` makes the weights.
"""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array

WEIGHTS = Path(__file__).with_name("centring.npz")

_OWN_BEAMS = 4.5  # Emission this near is the position's own.
_USUAL_RADIUS, _PEAKS, _MOST_PIXELS = 55, 6, 400
_BALANCED = 0.3  # Emission that is no more lopsided than this about a host confirms it.
_AROUND = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]).T[..., None]
_FIRST, _SECOND = np.triu_indices(4, 1)


class Emission(NamedTuple):
    """Lit pixels, less noise's specks. Places are rows + 1j × columns from the middle."""

    places: Array
    values: Array
    is_peak: Array

    @classmethod
    def of(cls, field: Array) -> Emission:
        side, flat = len(field), field.ravel()
        lit = np.flatnonzero(flat[side + 1 : -side - 1] > 0) + side + 1
        around = flat[lit + side * _AROUND[0] + _AROUND[1]]
        is_solid = (around > 0).sum(axis=0) >= 5
        lit, around = lit[is_solid], around[:, is_solid]
        places = (lit // side + 1j * (lit % side) - (1 + 1j) * (side - 1) / 2).astype(np.complex64)
        is_peak = (flat[lit] > around[:4].max(axis=0)) & (flat[lit] >= around[4:].max(axis=0))
        return cls(places, flat[lit].astype(np.float32), is_peak)


def pixels_at(places: Array, side: int) -> Array:
    return np.rint(np.stack([places.real, places.imag]) + (side - 1) / 2).astype(int)


def has_own_emission(field: Array, size: float, least: float, beam: float) -> bool:
    """Something at the position or within the source's `size`; or else a lobe on either side.

    Something is a pixel above `least`, or a patch of a few beams.
    """
    middle, near = len(field) // 2, round(3 * beam)
    if (
        field[max(middle - near, 0) : middle + near, max(middle - near, 0) : middle + near].max()
        > least
    ):
        return True
    places, values, _ = Emission.of(field)
    distances = np.abs(places)
    own = values[distances < np.fmax(0.6 * size + beam, _OWN_BEAMS * beam)]
    if (own > least).any() or len(own) > 2 * beam**2:
        return True
    if size >= 0:
        return False
    # Wedges of 45°, which overlap. A lobe is resolved: it has more flux than a beam of its peak.
    angles = np.angle(places) - np.radians(np.arange(0, 360, 15))[:, None]
    wedges = (np.cos(angles) > math.cos(math.pi / 8)) * values * (distances < len(field) / 2)
    flux, peak = wedges.sum(axis=1), wedges.max(axis=1, initial=0)
    arms = wedges @ distances / np.maximum(flux, 1e-30)
    is_lobe = (flux > 1.6 * beam**2 * peak) & (peak > least)
    is_pair = is_lobe & np.roll(is_lobe, 12) & (arms < 2 * np.roll(arms, 12))
    return bool((is_pair & np.roll(is_pair, 12)).any())


def host_offset(field: Array, size: float, is_host: bool) -> Array:
    """Whole (rows, columns) from the middle to the mean of the candidates, each by its chance.

    The likeliest alone would sit on a peak, and pass a hot spot off as a core. A position that is
    given as the host's stands unless it is clearly wrong.
    """
    if (found := candidates(field, size, is_host)) is None:
        return np.zeros(2, int)
    places, features = found
    scores = np.tanh(features @ _weights()["hidden"]) @ _weights()["output"]
    chances = np.exp(scores - scores.max())
    chances /= chances.sum()
    offset = 0 if is_host and chances[np.abs(places) < 2].sum() > 0.5 else chances @ places
    return np.rint([offset.real, offset.imag]).astype(int)


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return dict(stored)


def candidates(field: Array, size: float, is_host: bool) -> tuple[Array, Array] | None:
    """The middle, the centroid, the peaks and the points between them, with features of each.

    None if there is nothing to choose from, or no reason to doubt the middle.
    """
    places, values, is_peak = Emission.of(field)
    radius = min(0.6 * size + 6, _USUAL_RADIUS) if size >= 0 else _USUAL_RADIUS
    nearness = np.exp(-(np.minimum(np.abs(places) / radius, 2) ** 4))
    strength, some = values * nearness, np.flatnonzero(nearness > 0.02)
    if not len(some := some[:: len(some) // _MOST_PIXELS + 1]):
        return None
    weights = np.stack([strength, np.sqrt(values) * nearness, nearness], axis=1)[some]
    weights /= weights.sum(axis=0)
    centroid = places[some] @ weights[:, 1]
    if is_host and abs(centroid) < _BALANCED * (np.abs(places[some]) @ weights[:, 1]):
        return None
    peaks = np.flatnonzero(is_peak & (nearness > 0.05))
    peaks = peaks[np.argsort(-strength[peaks])[:_PEAKS]]
    first, second = (peaks[each[len(peaks) > _SECOND]] for each in (_FIRST, _SECOND))
    found = np.concatenate([[0, centroid], places[peaks], (places[first] + places[second]) / 2])

    offsets = places[some] - found.astype(np.complex64)[:, None]
    spread, distances = np.abs(offsets[1]) @ weights[:, 1] + 1, np.abs(offsets) + 0.5
    ways, top = offsets / (distances + 1), strength.max()
    at = pixels_at(found, len(field)).clip(3, len(field) - 4)
    here = field[*at] / top
    ring = field[*(at[:, None] + 3 * _AROUND)] / top / (here + 0.05)
    return found, np.column_stack(
        [
            np.repeat(np.eye(4), [1, 1, len(peaks), len(first)], axis=0),
            # How lopsided, long and wide the emission is about each.
            *(np.abs(each @ weights) for each in (ways, offsets / spread, ways * ways)),
            distances @ weights[:, :2] / spread,
            *(
                np.sqrt(np.exp(-(np.minimum(distances / r, 5) ** 2)) @ weights[:, 0])
                for r in (3, 7)
            ),
            # How bright and how sharp the emission is there, or the fainter peak of the pair.
            *np.minimum([np.sqrt(here), ring.mean(axis=0), ring.max(axis=0)], 2),
            np.sqrt(np.concatenate([[0, 0], strength[peaks], strength[second]]) / top),
            *(np.abs(found) / spread, np.log1p(np.abs(found)) / 2),
            np.tile([np.log(spread) / 2, is_host], (len(found), 1)),
        ]
    )
