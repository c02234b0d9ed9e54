"""One list of components from mosaics that may overlap."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.radio.sources.components import JANSKYS, Components
from rgkeras.data.sky import ARCSECOND, unit_vectors


class Sighted(NamedTuple):
    """One mosaic's components, and how far each lies from its edge, in arcseconds."""

    components: Components
    margins: Array


def margins(places: Array, shape: tuple[int, ...], covered: Array, cell: int) -> Array:
    """Pixels from each (row, column) to the image's side, or to a blank cell if that is nearer."""
    to_side = np.minimum(places + 1, shape - places).min(axis=1)
    covered = covered[: max(shape[0] // cell, 1), : max(shape[1] // cell, 1)]
    if covered.all():
        return to_side
    cells = ndimage.distance_transform_edt(covered)
    to_blank = ndimage.map_coordinates(cells, places.T / cell - 0.5, order=1, mode="nearest")
    return np.minimum(to_side, cell * (to_blank - 0.5))


def each_once(mosaics: Sequence[Sighted]) -> Components:
    """A component seen twice is kept from the mosaic in which its island is farthest inside."""
    if len(mosaics) == 1:
        return mosaics[0].components
    found = _together([each.components for each in mosaics])
    mosaic = np.repeat(np.arange(len(mosaics)), [len(each.components) for each in mosaics])
    depth = np.full(len(found), np.inf)
    np.minimum.at(depth, found.island, np.concatenate([each.margins for each in mosaics]))
    rank = np.argsort(np.lexsort((mosaic, -depth[found.island])))

    pairs = _coinciding(found)
    pairs = pairs[mosaic[pairs[:, 0]] != mosaic[pairs[:, 1]]]
    pairs = np.take_along_axis(pairs, np.argsort(rank[pairs], axis=1), axis=1)
    kept = np.ones(len(found), bool)
    for better, worse in pairs[np.argsort(rank[pairs[:, 0]])].tolist():
        kept[worse] &= not kept[better]
    return found[kept]


def _together(parts: list[Components]) -> Components:
    """In one unit, and with each island's number its own."""
    units = list(dict.fromkeys(part.flux_unit for part in parts))
    if is_mixed := len(units) > 1 and "" in units:
        log.warning("Only some of the images state their unit in BUNIT; fluxes are as they were.")
    start, renumbered = 0, []
    for part in parts:
        scale = JANSKYS[part.flux_unit] / JANSKYS[units[0]] if "" not in units else 1
        fluxes = {name: scale * getattr(part, name) for name in ("flux", "peak", "noise")}
        island = start + np.unique(part.island, return_inverse=True)[1]
        renumbered.append(replace(part, island=island, **fluxes))
        start += len(set(part.island))
    names = (each.name for each in fields(Components) if each.name != "flux_unit")
    columns = {name: np.concatenate([getattr(part, name) for part in renumbered]) for name in names}
    return Components(**columns, flux_unit="" if is_mixed else units[0])


def _coinciding(found: Components) -> Array:
    """Pairs of which one lies within the other's half-power radius, or within a beam."""
    from scipy.spatial import KDTree

    places = unit_vectors(found.ra, found.dec)
    radii = np.maximum(np.hypot(found.major, found.beam) / 2, found.beam) * ARCSECOND
    near = KDTree(places).query_ball_point(places, radii)
    pairs = [(one, other) for one, others in enumerate(near) for other in others if other != one]
    return np.array(pairs, int).reshape(-1, 2)
