"""How much rarer true pairs are in this catalogue than in the one that the linker learnt from.

A deep survey is mostly of single star-forming galaxies, and some source finders have already joined
the easy pairs. A catalogue shows this itself, when it is laid over a shifted copy.
"""

from dataclasses import replace

import numpy as np

from rgkeras.data.radio.sources.linking.growth import first_links
from rgkeras.data.radio.sources.linking.neighbours import REACH, distance
from rgkeras.data.radio.sources.linking.networks import Linker
from rgkeras.data.radio.sources.linking.patches import Patches

FEWEST, MOST = 200, 50_000  # Rows.
CHANGES = np.linspace(-4, 0, 81)
PRIOR_WIDTH = 1.0
AS_TRAINED = -0.7  # Most parts of the training catalogue give more than this.
PARTED = 2.0  # Beams. The copy has pairs closer than this, which no source finder would part.


def rarity(patches: Patches, linker: Linker) -> float:
    """What to add to each link's log odds, which is never above zero. Rows go by declination."""
    from scipy.special import expit

    if len(patches) < FEWEST:
        return 0.0
    total = min(len(patches), MOST)
    both = patches[np.tile(np.arange(total) + (len(patches) - total) // 2, 2)]
    is_copy = np.arange(2 * total) >= total
    ra = np.arctan2(both.place[:, 1], both.place[:, 0])
    east = np.column_stack([-np.sin(ra), np.cos(ra), np.zeros(len(ra))])
    shift = 2 * REACH * np.median(both.beam) * is_copy
    both = replace(both, place=both.place + shift[:, None] * east)

    bright, faint, odds = first_links(both, np.full(len(both), -1), linker)
    counted = distance(both, bright, faint) > PARTED * both.beam[faint]
    within = is_copy[bright] == is_copy[faint]
    bins = np.linspace(-3, 7, 41)
    same, across = (np.histogram(odds[counted & kind], bins)[0] for kind in (within, ~within))
    # A pair that is one galaxy with chance p is within one copy with chance (1 + p) / 2. Where the
    # copy falls off the field's edge, some share of strangers is within one copy too.
    p = expit((bins[1:] + bins[:-1]) / 2 + CHANGES[:, None])
    p = p + (1 - p) * np.linspace(0, 0.98, 50)[:, None, None]
    fit = (np.log1p(p) @ same + np.log1p(-p) @ across).max(axis=0) / 2  # Each pair is here twice.
    best = CHANGES[np.argmax(fit - (CHANGES / PRIOR_WIDTH) ** 2 / 2)]
    return min(float(best) - AS_TRAINED, 0.0)
