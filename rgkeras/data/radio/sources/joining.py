"""Which components are one galaxy.

A network gives each nearby pair its odds against chance, which the field's own density sets. Groups
then grow from the surest links. After each round a second network weighs the links again, seeing
the groups' shapes and their other neighbours. Neither network has seen a label.
"""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.data.radio.sources.linking.growth import first_links, grow
from rgkeras.data.radio.sources.linking.networks import Linker, shipped_linker
from rgkeras.data.radio.sources.linking.patches import patches_of

LIKELY = 0.7  # The logarithm of the odds that a link needs.
SIDELOBE = 0.5


def join(components: Components, linker: Linker | None = None, least: float = LIKELY) -> Joined:
    """The same in any row order. A link needs log odds of `least`. Any field may be NaN."""
    total = len(components)
    source, certainty = np.arange(total), np.ones(total)
    order = _own_order(components)
    if len(order):
        linker, island = linker or shipped_linker(), components.island[order]
        patches = patches_of(components[order])
        group, sureness = grow(patches, first_links(patches, island, linker), linker, least)
        source[order], certainty[order] = total + group, sureness[group]
    source = np.unique(source, return_inverse=True)[1]
    alone = np.bincount(source)[source] == 1
    return Joined(source, certainty, ~(alone & (components.sidelobe > SIDELOBE)))


def _own_order(components: Components) -> Array:
    """The rows that have a position, sorted by their values, which then settle every tie."""
    rows = np.flatnonzero(np.isfinite(components.ra) & np.isfinite(components.dec))
    keys = (components.major, components.peak, components.flux, components.ra, components.dec)
    return rows[np.lexsort([key[rows] for key in keys])]
