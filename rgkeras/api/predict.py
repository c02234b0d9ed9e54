"""Classify images, or the radio sources in a catalogue or a mosaic."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from rgkeras.console import log
from rgkeras.data.earth.vector_output import check_georeferenced, write_layer
from rgkeras.data.image_set import ImageSet, Status
from rgkeras.data.inputs import input_files
from rgkeras.data.memory.results import Results, as_given, as_map
from rgkeras.data.memory.scenes import XARRAY
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.data.rasters.formats import MAP_SUFFIXES, VECTOR_SUFFIXES, is_vector
from rgkeras.errors import InputError
from rgkeras.files import PathLike, atomic, output, refuse_to_overwrite, refuse_to_replace
from rgkeras.in_memory import is_a
from rgkeras.inference.answers import Answers
from rgkeras.inference.cluster import mapper
from rgkeras.inference.journal import job_key, journal_for
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.result_rows import ResultRows
from rgkeras.inference.scan import Scanned, Tally, resumed_scan
from rgkeras.report import ds9
from rgkeras.report.gallery import PAGE_SUFFIXES, write_gallery
from rgkeras.tables.about import About, Meaning
from rgkeras.tables.columns import Column, Table
from rgkeras.tables.files import check_table_suffix, write_table


def predict(
    model: Model | PathLike,
    data: Data,
    out: PathLike | None = None,
    *,
    per_source: bool = False,
    regions: PathLike | None = None,
    gallery: PathLike | None = None,
    keep_columns: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[DataOptions],
) -> Any:
    """One row an image: `id`, `label`, `confidence`, `p_<class>`…, `novelty` and `status`.

    Radio sources add the columns of `sources`. A mosaic gives a row a source. A catalogue keeps its
    rows, each with its source's answer; a sidelobe's is `blank`. Rows are streamed to `out`, and a
    killed call resumes.

    Args:
        out: A .csv, .tsv, .ecsv, .fits, .vot or .reg file; or for QGIS, a .gpkg, .geojson or .shp.
            A .tif is a map on the scene's grid, and the counts are then of "pixels".
        per_source: A row for each source, and not for each row of a catalogue.
        regions: Also write DS9 regions to this .reg file.
        gallery: Also write an .html page of the least sure answers.
        keep_columns: Add DATA's own columns. A catalogue's rows and tiles always have theirs.
            A source gets those of its brightest component.
        workers: Use so many local processes, in place of this one's threads.
        scheduler: Use the Dask cluster at this address. Its workers must see the same files.

    Returns:
        Without `out`, the rows: as a DataFrame, an astropy table or an xarray Dataset if DATA was
        one, and else as a dictionary of columns with `to_pandas`, `to_astropy` and `to_geopandas`.
        An xarray gets the whole map from a model of pixels.
        With `out`, the counts by `labels` and `statuses`; `counted` says what they count, and
        `rows` is the table's length.

    Example:
        >>> rows = api.predict("mirabest", images)
        >>> list(rows)
        ['id', 'label', 'confidence', 'p_FRI', 'p_FRII', 'novelty', 'status']
    """
    model = load_model(model)
    model.require_classifier()
    out, regions, gallery = (
        each if each is None else Path(each) for each in (out, regions, gallery)
    )
    outputs = _checked_outputs(out, regions, gallery, overwrite)
    images = open_data(data, model.preparation, **options)
    if images.notes:
        log.info(images.title)
    refuse_to_replace(outputs, input_files(data, images))
    is_map = (
        out.suffix.lower() in MAP_SUFFIXES if out else images.is_of_points and is_a(data, *XARRAY)
    )
    if is_map:
        from rgkeras.inference.maps.output import maps_in_memory, write_scene_map

        if regions or gallery or per_source or keep_columns:
            raise InputError(
                f"{out or 'The result'} is a map, which has no rows; ask for those in another call."
            )
        with mapper(workers, scheduler) as spread:
            if out:
                return write_scene_map(out, model, images, options.get("where"), spread, overwrite)
            return as_map(data, maps_in_memory(model, images, options.get("where"), spread))
    if images.is_of_points:
        log.info(
            f"These rows are a sample of {len(images):,} pixels; --out map.tif gives them all."
        )
    region_files = [path for path in outputs if path.suffix.lower() == ds9.SUFFIX]
    for path in region_files:
        ds9.check_regions(path, images)
    if out and is_vector(out):
        check_georeferenced(images.columns, out)

    if per_source and images.members is None and model.preparation.kind != "radio":
        raise InputError(f"{images.name} has no radio sources; leave out --per-source.")

    rows = ResultRows(images, model.classes, per_source, keep_columns or is_a(data, *XARRAY))
    about = About(rows.ours, model.name, model.digest)
    needs_all = rows.lists_members or region_files or gallery
    answers = Answers(len(images) if needs_all else 0, model.classes)
    tally, labels = Tally(images.name), Counter[str]()

    def noted(chunks: Iterable[Scanned]) -> Iterator[Scanned]:
        for scanned in chunks:
            tally.add(scanned.status, scanned.problems)
            likeliest = scanned.probabilities[scanned.status == Status.OK].argmax(axis=1)
            labels.update(model.classes[at] for at in likeliest.tolist())
            if needs_all:
                answers.add(scanned)
            yield scanned
        tally.report()

    with ExitStack() as stack:
        # The journal outlives the table, so that a failure in a later output costs no work.
        journal = stack.enter_context(journal_for(out, job_key(model, images))) if out else None
        spread = stack.enter_context(mapper(workers, scheduler))
        tables = rows.tables(noted(resumed_scan(model, images, journal, spread)), answers)
        if out is None:
            parts = list(tables)
        else:
            with atomic(out, overwrite) as scratch:
                _write(scratch, tables, images, answers, about)
        if regions:
            with output(regions, overwrite) as scratch:
                ds9.write_regions(scratch, images, answers)
        if gallery:
            with output(gallery, overwrite) as scratch:
                write_gallery(scratch, images, model, answers)
    if out is None:
        whole = {name: _joined([part[name] for part in parts]) for name in parts[0]}
        return as_given(data, Results(whole | {"label": model.typed(whole["label"])}, about))
    counts = {"labels": dict(sorted(labels.items())), "statuses": dict(tally.counts)}
    return counts | {"counted": images.noun, "rows": len(rows)}


def _joined(parts: list[Column]) -> Column:
    return Meaning.of(parts[0]).attached_to(np.concatenate(parts))


def _write(
    path: Path, tables: Iterable[Table], images: ImageSet, answers: Answers, about: About
) -> None:
    if path.suffix.lower() == ds9.SUFFIX:
        for _ in tables:  # They fill the answers.
            pass
        ds9.write_regions(path, images, answers)
    elif is_vector(path):
        write_layer(path, tables)
    else:
        write_table(path, tables, about)


def _checked_outputs(
    out: Path | None, regions: Path | None, gallery: Path | None, overwrite: bool
) -> list[Path]:
    if out:
        check_table_suffix(out, also=(*MAP_SUFFIXES, *VECTOR_SUFFIXES, ds9.SUFFIX))
    if regions and regions.suffix.lower() != ds9.SUFFIX:
        raise InputError(f"{regions}: --regions writes DS9's format; end the name in .reg.")
    if gallery and gallery.suffix.lower() not in PAGE_SUFFIXES:
        raise InputError(f"{gallery}: --gallery writes a web page; end the name in .html.")
    given = {"--out": out, "--regions": regions, "--gallery": gallery}
    for option, path in given.items():
        if path:
            refuse_to_overwrite(path, overwrite, option)
    return [path for path in given.values() if path]
