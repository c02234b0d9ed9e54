"""Classify images."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.earth.geojson import check_georeferenced, write_geojson
from rgkeras.data.image_set import ImageSet, Status
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.files import PathLike, refuse_to_overwrite
from rgkeras.inference.cluster import mapper
from rgkeras.inference.journal import job_key, journal_for
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.scan import Scanned, Tally, scan, scan_all
from rgkeras.tables.columns import Table, plain_name
from rgkeras.tables.files import check_table_suffix, write_table


def predict(
    model: Model | PathLike,
    data: Data,
    out: PathLike | None = None,
    *,
    keep_columns: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[DataOptions],
) -> Mapping[str, Any]:
    """One row an image: `id`, `label`, `confidence`, `p_<class>`…, `novelty` and `status`.

    Without `out`, the rows are returned as a mapping of columns. With it they are streamed to that
    file, a killed call resumes, and the counts by `labels` and `statuses` are returned.

    Args:
        out: A .csv, .tsv, .ecsv, .fits, .vot or .geojson file.
        keep_columns: Add DATA's own columns. A catalogue's and a tile's are always added.
        workers: Use so many local processes, in place of this one's threads.
        scheduler: Use the Dask cluster at this address. Its workers must see the same files.
    """
    model = load_model(model)
    model.require_classifier()
    if out is not None:
        refuse_to_overwrite(Path(out), overwrite)
    images = open_data(data, model.preparation, **options)
    if images.notes:
        log.info(images.title)
    keep_columns = keep_columns or images.table is not None or "crs" in images.columns
    if out is None:
        with mapper(workers, scheduler) as spread:
            return _rows(model, images, keep_columns, scan_all(model, images, spread))

    out = Path(out)
    write = write_geojson if out.suffix.lower() == ".geojson" else write_table
    check_georeferenced(images.columns, out) if write is write_geojson else check_table_suffix(out)
    tally, labels = Tally(images.name), Counter[str]()

    def tables(entries: Iterator[Sequence[Array]], done: int) -> Iterator[Table]:
        for scanned in map(Scanned._make, entries):
            rows = _rows(
                model, images[done : (done := done + len(scanned.status))], keep_columns, scanned
            )
            tally.add(scanned.status, scanned.problems)
            labels.update(rows["label"][scanned.status == Status.OK].tolist())
            yield rows

    with journal_for(out, job_key(model, images)) as journal, mapper(workers, scheduler) as spread:

        def resumed() -> Iterator[Table]:
            yield from tables(journal.replay(), 0)
            done = tally.counts.total()
            fresh = (s._replace(embedding=np.empty(0)) for s in scan(model, images, done, spread))
            yield from tables(journal.record(fresh), done)
            tally.report()

        write(out, resumed())
    return {"labels": dict(sorted(labels.items())), "statuses": dict(tally.counts)}


def _rows(model: Model, images: ImageSet, keep: bool, scanned: Scanned) -> Table:
    ours = scanned.columns(model.classes, images.ids)
    taken = {plain_name(name) for name in ours}
    theirs = images.own_columns.items() if keep else ()
    return ours | {f"input_{n}" if plain_name(n) in taken else n: values for n, values in theirs}
