"""The sources of a catalogue or of some mosaics, with the components that make them up."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import Members, Rows
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.catalogues.reading import Catalogue
from rgkeras.data.radio.sources.cache import found_components, joined_components
from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.data.radio.sources.names import component_names, position_names
from rgkeras.data.radio.sources.summary import Summary, summarise
from rgkeras.parallel import Mapper
from rgkeras.tables.columns import Table, with_unit


@dataclass(frozen=True, eq=False)
class Survey:
    """Sources, in the order of their first components. A sidelobe has a place among them too.

    Attributes:
        level: Radio Galaxy Zoo's outermost contour, or NaN.
        is_host: Whether the position was given as the host galaxy's.
        members, components: Both have a value a component.
    """

    summary: Summary
    level: Array
    is_host: Array
    members: Members
    components: Components

    def __len__(self) -> int:
        return len(self.level)

    def columns(self, rows: Rows) -> Table:
        """`SOURCE_COLUMNS` of these sources. Each has the id of its brightest component."""
        whole = Summary(*(each[rows] for each in self.summary))
        return {
            "source": self.members.ids[whole.brightest],
            "source_ra": whole.ra,
            "source_dec": whole.dec,
            "source_size": whole.size,
            "source_flux": whole.flux,
            "source_snr": whole.snr,
            "components": whole.count,
            "join_certainty": whole.certainty,
        }


def catalogued(catalogue: Catalogue, options: DataOptions) -> Survey:
    """Rows joined by the catalogue's association, or else by their likeness; or each by itself."""
    count, parts = len(catalogue.ids), catalogue.components
    joined = Joined(np.arange(count), np.full(count, np.nan), np.ones(count, bool))
    if catalogue.groups is not None and options.get("rows_are") != "sources":
        joined = joined._replace(source=catalogue.groups)
    elif parts is not None:
        joined = joined_components(parts)
    joined = _in_order(joined)
    components = _as_components(catalogue) if parts is None else parts
    summary = summarise(components, joined)
    # A column of sizes may tell of more than one Gaussian's width does.
    np.fmax.at(summary.size, joined.source, catalogue.size)
    # In a table that `sources` wrote, a position is the middle of the emission.
    lists_hosts = parts is None and "source_ra" not in catalogue.table
    return Survey(
        summary,
        catalogue.level[summary.brightest],
        (summary.count == 1) & lists_hosts,
        Members(
            catalogue.ids, catalogue.table, joined.source, np.ones(count, bool), joined.is_real
        ),
        components,
    )


def searched(paths: Sequence[Path], options: DataOptions, mapper: Mapper) -> Survey:
    """What is found in these mosaics, less sidelobes and noise."""
    found = found_components(paths, options, mapper)
    joined = joined_components(found)
    found, joined = found[joined.is_real], Joined(*(each[joined.is_real] for each in joined))
    joined = _in_order(joined)
    summary = summarise(found, joined)
    ids = position_names(summary.ra, summary.dec)
    names = component_names(ids, joined.source, found.flux)
    members = Members(names, _measures(found), joined.source, ~joined.is_real, joined.is_real)
    return Survey(summary, np.full(len(ids), np.nan), np.zeros(len(ids), bool), members, found)


def _in_order(joined: Joined) -> Joined:
    _, first, source = np.unique(joined.source, return_index=True, return_inverse=True)
    return joined._replace(source=np.argsort(np.argsort(first))[source])


def _as_components(catalogue: Catalogue) -> Components:
    """Rows that have only a position and perhaps a size, as discs."""
    unknown = np.broadcast_to(np.nan, len(catalogue.ids))
    arrays = {each.name: unknown for each in fields(Components) if each.name != "flux_unit"}
    return replace(
        Components(flux_unit="", **arrays),
        ra=catalogue.ra,
        dec=catalogue.dec,
        major=catalogue.size,
        minor=catalogue.size,
        island=np.broadcast_to(-1, len(unknown)),
    )


def _measures(found: Components) -> Table:
    brightness = found.flux_unit and f"{found.flux_unit}/beam"
    units = {"ra": "deg", "dec": "deg", "flux": found.flux_unit}
    units |= {"peak": brightness, "noise": brightness, "major": "arcsec", "minor": "arcsec"}
    units |= {"angle": "deg", "beam": "arcsec", "island": ""}
    return {name: with_unit(getattr(found, name), unit) for name, unit in units.items()}
