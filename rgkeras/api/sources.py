"""Find radio sources, and say which components each is made of."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from rgkeras.console import log
from rgkeras.data.image_set import SOURCE_COLUMNS, ImageSet, Rows, for_members
from rgkeras.data.inputs import input_files
from rgkeras.data.memory.results import Results, as_given
from rgkeras.data.open import Data, open_sources
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.files import PathLike, output, refuse_to_overwrite, refuse_to_replace
from rgkeras.inference.cluster import mapper
from rgkeras.report import ds9
from rgkeras.tables.about import About
from rgkeras.tables.columns import Table, beside
from rgkeras.tables.files import check_table_suffix, write_table

_CHUNK = 20_000


def sources(
    data: Data,
    out: PathLike | None = None,
    *,
    components: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[DataOptions],
) -> Any:
    """The radio sources in mosaics, or in a source finder's catalogue. No model is needed.

    A row has `source`, `source_ra`, `source_dec`, `source_size`, `source_flux`, `source_snr`,
    `components` and `join_certainty`.

    Args:
        data: A catalogue; or FITS images of any size, or their folder.
        out: A .csv, .tsv, .ecsv, .fits or .vot table, or a .reg file of DS9 regions.
        components: A row for each component, in the input's order: its `id`, its source's columns
            and its own. A sidelobe's `source` is blank.
        workers: Search mosaics on so many local processes, in place of this one's threads.
        scheduler: Use the Dask cluster at this address. Its workers must see the same files.

    Returns:
        Without `out`, the rows, in the kind of object that `predict` would give. With it, the
        counts of `sources`, of those `joined` from several components, of `components`, of
        `sidelobes` and of the `rows` written.

    Example:
        >>> table = api.sources("mosaic.fits").to_astropy()
        >>> table["source_size"].unit
        Unit("arcsec")
    """
    if out is not None:
        refuse_to_overwrite(Path(out), overwrite)
        check_table_suffix(Path(out), also=(ds9.SUFFIX,))
        if components and Path(out).suffix.lower() == ds9.SUFFIX:
            raise InputError(f"{out} shows sources and components alike; leave out --components.")
    with mapper(workers, scheduler) as spread:
        found = open_sources(data, spread, options)
    log.info(found.title)
    members, places = found.members, found.member_places()
    assert members is not None
    is_shown = (places >= 0) | ~members.is_real
    if members.is_listed.any():
        is_shown &= members.is_listed
    shown = np.flatnonzero(is_shown) if components else np.arange(len(found))

    def tables(size: int) -> Iterator[Table]:
        for rows in (shown[start : start + size] for start in range(0, len(shown) or 1, size)):
            if components:
                yield _component_rows(found, rows, places[rows])
            else:
                yield {name: found.columns[name][rows] for name in SOURCE_COLUMNS}

    about = About(["id", *SOURCE_COLUMNS, *([] if members.is_listed.any() else members.table)])
    if out is None:
        return as_given(data, Results(next(tables(len(shown) or 1)), about))
    refuse_to_replace([out := Path(out)], input_files(data, found))
    if out.suffix.lower() == ds9.SUFFIX:
        shown = ds9.check_regions(out, found)
    with output(out, overwrite) as scratch:
        if out.suffix.lower() == ds9.SUFFIX:
            ds9.write_regions(scratch, found)
        else:
            write_table(scratch, tables(_CHUNK), about)
    return {
        "sources": len(found),
        "joined": int(np.sum(found.columns["components"] > 1)),
        "components": int(found.columns["components"].sum()),
        "sidelobes": int(np.sum(is_shown & ~members.is_real)),
        "rows": len(shown),
    }


def _component_rows(found: ImageSet, rows: Rows, places: Rows) -> Table:
    assert found.members is not None
    ours = {"id": found.members.ids[rows]}
    ours |= {name: for_members(found.columns[name], places) for name in SOURCE_COLUMNS}
    return beside(ours, {name: values[rows] for name, values in found.members.table.items()})
