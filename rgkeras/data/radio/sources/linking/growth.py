"""From pairs to groups, a round at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from rgkeras.arrays import Array, linked_groups
from rgkeras.data.radio.sources.linking.features import Links, group_features, pair_features, rivals
from rgkeras.data.radio.sources.linking.neighbours import (
    BLOCK,
    are_blended,
    distance,
    near_pairs,
    share_island,
)
from rgkeras.data.radio.sources.linking.networks import Linker
from rgkeras.data.radio.sources.linking.patches import Patches

# Logarithms of odds.
HOPELESS, SURE, SAME_ISLAND, CERTAIN = -2.5, 4.0, 4.0, 30.0
ROUNDS = 12
# Arcseconds: the beam that the networks mostly learnt at, and the size beyond which galaxies thin
# out as its inverse square.
_LEARNT_BEAM, _USUAL_SIZE = 5.4, 60

# Training's view of a round: the groups, their links, and a row of each group.
type Watch = Callable[[Patches, Links, Array], None]


def _blocks(total: int) -> Iterator[Array]:
    return (np.arange(start, min(start + BLOCK, total)) for start in range(0, total, BLOCK))


def first_links(patches: Patches, island: Array, linker: Linker, prior: float = 0) -> Links:
    """Between components. `prior` is added to the log odds of those that share no island."""
    bright, faint, strangers = near_pairs(patches, island)
    odds = np.where(share_island(island, bright, faint), SAME_ISLAND, prior) - np.log(strangers)
    for rows in _blocks(len(odds)):
        odds[rows] += linker.pairs(pair_features(patches[bright[rows]], patches[faint[rows]]))
    odds -= _too_wide(distance(patches, bright, faint), patches.beam[faint])
    odds[are_blended(patches, bright, faint)] = CERTAIN
    return Links(bright, faint, odds).take(odds > HOPELESS)


def _too_wide(apart: Array, beam: Array) -> Array:
    """The networks count in beams, but a wider beam makes no galaxy larger on the sky."""
    as_learnt = np.maximum(apart * _LEARNT_BEAM / beam, _USUAL_SIZE)
    return 2 * np.log(np.maximum(apart / as_learnt, 1))


def grow(
    patches: Patches, links: Links, linker: Linker, least: float, watch: Watch | None = None
) -> tuple[Array, Array]:
    """Each patch's group, and for each group the chance that it is right."""
    from scipy.special import log_expit

    group, doubt = np.arange(len(patches)), np.zeros(len(patches))
    for rounds_left in reversed(range(ROUNDS)):
        if not len(links.odds):
            break
        # Only groups with a link still open are measured. Each goes by its first patch's row.
        names, ends = np.unique([group[links.bright], group[links.faint]], return_inverse=True)
        members = np.flatnonzero(np.isin(group, names))
        member_of = np.searchsorted(names, group[members])
        groups = patches[members].merged(member_of)
        between = _best_between(groups, ends, links.odds)
        if watch:
            watch(groups, between, names)
        between = _weighed(groups, between, linker)
        taken = _chosen(between, len(groups), least, hurry=rounds_left < 3)
        both = np.column_stack([between.bright, between.faint])

        merged = linked_groups(both[taken], len(groups))
        group[members] = names[np.unique(merged, return_index=True)[1]][merged][member_of]
        # Where nothing in a web of links has merged, another round would change nothing.
        web = linked_groups(both, len(groups))
        is_open = np.isin(web, web[between.bright[taken]]) & (rounds_left > 0)
        links = links.take(is_open[ends[0]] & (merged[ends[0]] != merged[ends[1]]))

        np.add.at(doubt, names[between.bright[taken]], -log_expit(between.odds[taken]))
        refused = between.take(~is_open[between.bright] & ~taken)
        for end in (refused.bright, refused.faint):
            np.add.at(doubt, names[end], -log_expit(-refused.odds))
    return group, np.exp(-np.bincount(group, doubt))


def _best_between(groups: Patches, ends: Array, odds: Array) -> Links:
    """One link for each two groups, with the odds of their likeliest pair of components."""
    low, high = np.sort(ends, axis=0)
    keys, link = np.unique(low * len(groups) + high, return_inverse=True)
    best = np.full(len(keys), -np.inf)
    np.maximum.at(best, link, odds)
    low, high = np.divmod(keys, len(groups))
    swap = groups.flux[high] > groups.flux[low]
    return Links(np.where(swap, high, low), np.where(swap, low, high), best)


def _weighed(groups: Patches, links: Links, linker: Linker) -> Links:
    best, odds = rivals(links, len(groups)), links.odds.copy()
    for rows in _blocks(len(odds)):
        odds[rows] += linker.groups(group_features(groups, links, best, rows))
    return links._replace(odds=odds)


def _chosen(links: Links, total: int, least: float, hurry: bool) -> Array:
    """Links that are the best of both their ends, so that no chain forms without being weighed."""
    best, link = rivals(links, total)[:, 0], np.arange(len(links.odds))
    of_bright, of_faint = best[links.bright] == link, best[links.faint] == link
    enough = (of_bright & of_faint) | ((of_bright | of_faint) & (hurry | (links.odds > SURE)))
    return enough & (links.odds > least)
