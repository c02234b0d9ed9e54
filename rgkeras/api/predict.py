"""Classify images."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack, overload

from rgkeras.console import log
from rgkeras.data.columns import Table, plain_name
from rgkeras.data.geojson import check_georeferenced, write_geojson
from rgkeras.data.image_set import ImageSet, Status
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.data.tables import check_table_suffix, write_table
from rgkeras.diagnostics.metrics import Array
from rgkeras.files import PathLike, refuse_to_overwrite
from rgkeras.inference.cluster import mapper
from rgkeras.inference.journal import job_key, journal_for
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.rows import prediction_rows
from rgkeras.inference.scan import Tally, scan, scan_all

Counts = dict[str, dict[str, int]]


@overload
def predict(
    model: Model | PathLike,
    data: Data,
    out: None = None,
    *,
    keep_columns: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[DataOptions],
) -> Table: ...
@overload
def predict(
    model: Model | PathLike,
    data: Data,
    out: PathLike,
    *,
    keep_columns: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[DataOptions],
) -> Counts: ...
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
) -> Table | Counts:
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
            whole = scan_all(model, images, spread)
        return _rows(model, images, keep_columns, whole.probabilities, whole.novelty, whole.status)

    out = Path(out)
    write = write_geojson if out.suffix.lower() == ".geojson" else write_table
    check_georeferenced(images.columns, out) if write is write_geojson else check_table_suffix(out)
    tally, labels = Tally(images.name), Tally(images.name)

    def tables(entries: Iterator[Sequence[Array]], done: int) -> Iterator[Table]:
        for probabilities, novelty, status, problems in entries:
            chunk = images[done : (done := done + len(status))]
            rows = _rows(model, chunk, keep_columns, probabilities, novelty, status)
            tally.add(status, problems)
            labels.add(rows["label"][status == Status.OK], ())
            yield rows

    with journal_for(out, job_key(model, images)) as journal, mapper(workers, scheduler) as spread:

        def resumed() -> Iterator[Table]:
            yield from tables(journal.replay(), 0)
            done = tally.counts.total()
            fresh = (
                (s.probabilities, s.novelty, s.status, s.problems)
                for s in scan(model, images, done, spread)
            )
            yield from tables(journal.record(fresh), done)
            tally.report()

        write(out, resumed())
    return {"labels": dict(sorted(labels.counts.items())), "statuses": dict(tally.counts)}


def _rows(
    model: Model, images: ImageSet, keep: bool, probabilities: Array, novelty: Array, status: Array
) -> Table:
    ours = prediction_rows(model.classes, images.ids, probabilities, novelty, status)
    taken = {plain_name(name) for name in ours}
    theirs = images.own_columns.items() if keep else ()
    return ours | {f"input_{n}" if plain_name(n) in taken else n: values for n, values in theirs}
