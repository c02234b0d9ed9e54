"""Sidelobes keep company with bright sources as lobes do, so the networks cannot tell them apart.

Nor can a catalogue's flag, which is high on faint parts of real lobes too. But those touch the
rest of their galaxy, or lie within it.
"""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.linking.features import Links, gap
from rgkeras.data.radio.sources.linking.patches import Patches

SUSPECT, PROBABLE = 0.1, 0.5  # Of a catalogue's own chance of a sidelobe.
FAINT, CONTRAST = 12.0, 100.0  # A sidelobe's peak: under so many σ, and so far below its parent's.
BROAD = 2.5  # Flux over peak. Most sidelobes are narrower.
WITHIN, TOUCHING, NEAR = 0.6, 2.0, 5.0  # Of `gap`.


def doubt_sidelobes(patches: Patches, links: Links, flag: Array) -> tuple[Array, Array]:
    """Which links reach too far for a suspect, and which components are sidelobes if left alone."""
    bright, faint, odds = links
    narrow = patches.flux < BROAD * patches.peak
    outshone = np.zeros(len(patches), bool)
    outshone[faint[(odds > 0) & (patches.peak[bright] > CONTRAST * patches.peak[faint])]] = True
    outshone &= narrow & (patches.peak < FAINT * patches.noise)
    reach = np.where(outshone | (flag > SUSPECT), np.where(narrow, TOUCHING, NEAR), np.inf)
    reach = np.minimum(reach[bright], reach[faint])
    held = np.isfinite(reach)
    held[held] = gap(patches[bright[held]], patches[faint[held]]) > reach[held]
    return held, (flag > PROBABLE) | (outshone & np.isnan(flag))


def take_in(patches: Patches, group: Array, held: Links) -> Array:
    """Put each lone suspect in a group that it lies within, such as a faint core between lobes."""
    count = np.bincount(group)
    held = held.take(np.argsort(-held.odds, kind="stable")[: np.count_nonzero(held.odds > 0)])
    ends = np.column_stack([held.bright, held.faint])
    lone, host = ends.ravel(), group[ends[:, ::-1].ravel()]
    possible = (count[group[lone]] == 1) & (count[host] > 1)
    lone, host = lone[possible], host[possible]
    if not len(lone):
        return group
    members = np.flatnonzero(np.isin(group, host))
    names, member_of = np.unique(group[members], return_inverse=True)
    bodies = patches[members].merged(member_of)[np.searchsorted(names, host)]
    within = gap(bodies, patches[lone]) < WITHIN
    lone, likeliest = np.unique(lone[within], return_index=True)
    group = group.copy()
    group[lone] = host[within][likeliest]
    return group
