"""Which components are one galaxy.

A network gives each nearby pair its odds against chance, which the field's own density sets. Groups
then grow from the surest links. After each round a second network weighs the links again, seeing
the groups' shapes and their other neighbours. Neither network has seen a label.
"""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.data.radio.sources.linking.growth import first_links, grow
from rgkeras.data.radio.sources.linking.networks import shipped_linker
from rgkeras.data.radio.sources.linking.patches import patches_of
from rgkeras.data.radio.sources.linking.rarity import rarity
from rgkeras.data.radio.sources.linking.sidelobes import doubt_sidelobes, take_in

LIKELY = 0.3  # The logarithm of the odds that a link needs.


def join(components: Components, least: float = LIKELY) -> Joined:
    """The same in any row order. A link needs log odds of `least`. Any field may be NaN."""
    total = len(components)
    source, certainty, is_real = np.arange(total), np.ones(total), np.ones(total, bool)
    order = _own_order(components)
    if len(order):
        linker, patches = shipped_linker(), patches_of(components[order])
        links = first_links(patches, components.island[order], linker, rarity(patches, linker))
        held, spurious = doubt_sidelobes(patches, links, components.sidelobe[order])
        group, sureness = grow(patches, links.take(~held), linker, least)
        group = take_in(patches, group, links.take(held))
        # A group of sidelobes alone is no source.
        real = np.bincount(group, ~spurious)[group] > 0
        source[order] = total + np.where(real, group, np.arange(len(order)))
        certainty[order], is_real[order] = sureness[group], real
    return Joined(np.unique(source, return_inverse=True)[1], certainty, is_real)


def _own_order(components: Components) -> Array:
    """The rows that have a position, sorted by their values, which then settle every tie."""
    rows = np.flatnonzero(np.isfinite(components.ra) & np.isfinite(components.dec))
    keys = (components.major, components.peak, components.flux, components.ra, components.dec)
    return rows[np.lexsort([key[rows] for key in keys])]
