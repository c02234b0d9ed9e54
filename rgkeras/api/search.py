"""Find the images of an index that are most like some examples."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.data.earth.vector_output import check_georeferenced, with_places, write_layer
from rgkeras.data.idle_options import refuse_any_option
from rgkeras.data.image_set import UNLABELLED, Rows, Texts
from rgkeras.data.inputs import input_files
from rgkeras.data.memory.images import items_of
from rgkeras.data.memory.results import Results
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.source_sets import on_the_map
from rgkeras.data.rasters.formats import VECTOR_SUFFIXES, is_vector
from rgkeras.diagnostics.neighbours import unit
from rgkeras.errors import InputError
from rgkeras.files import PathLike, output, refuse_to_overwrite, refuse_to_replace
from rgkeras.inference.scan import scan_all
from rgkeras.report.gallery import PAGE_SUFFIXES
from rgkeras.search.index import Index
from rgkeras.search.indexing import deleted_rows, reopen_source, rows_of_components
from rgkeras.search.ranking import from_feedback, like
from rgkeras.search.store import Store
from rgkeras.tables.columns import Table, listed
from rgkeras.tables.files import check_table_suffix, write_table

MAX_K = 10_000


class _Queries(NamedTuple):
    """Those that the index holds, with their rows in it, and the rest."""

    ids: Texts
    rows: Rows
    to_read: Data | None


def search(
    index: Index | PathLike,
    data: Data,
    k: int = 10,
    out: PathLike | None = None,
    *,
    unlike: Data | None = None,
    together: bool = False,
    plain: bool = False,
    sheet: PathLike | None = None,
    overwrite: bool = False,
    **options: Unpack[DataOptions],
) -> Results:
    """The `k` best images for each query, as the columns `query`, `rank`, `id` and `score`.

    Args:
        index: The output of `index`.
        data: The queries: any DATA, or ids of the index or of its sources' components. A file of
            that name wins over an id.
        unlike: Examples of what is not wanted, in the same form.
        together: Take all the queries as examples of one thing.
        plain: Order by the cosine alone, with no walk over the neighbours.
        sheet: Where to draw the results, as an HTML page.
        out: A table to write, or for QGIS a .gpkg, .geojson or .shp.

    Returns:
        A dictionary of columns, with `to_pandas` and `to_astropy`.

    Example:
        >>> counts = api.index("mirabest", images, "index")
        >>> api.search("index", images[0], k=3)["rank"].tolist()
        [1, 2, 3]
    """
    if not 1 <= k <= MAX_K:
        raise InputError(f"-k must lie from 1 to {MAX_K:,}; got {k}.")
    if plain and (together or unlike is not None):
        raise InputError("--plain takes each query alone; leave out --together and --not.")
    outputs = [Path(path) for path in (out, sheet) if path]
    for path in outputs:
        refuse_to_overwrite(path, overwrite)
    refuse_to_replace(outputs, ())
    if out is not None:
        check_table_suffix(Path(out), also=VECTOR_SUFFIXES)
    if sheet is not None and Path(sheet).suffix.lower() not in PAGE_SUFFIXES:
        raise InputError(f"{sheet}: --sheet writes a web page; end the name in .html.")
    index = index if isinstance(index, Index) else Index(Store(Path(index)))
    index.store.require_finished()
    given = [_ids_apart(index, each) for each in (data, unlike)]
    if all(each.to_read is None for each in given):
        refuse_any_option(options, "ids of the index")
    (names, wanted), (_, unwanted) = (_examples(index, each, options, outputs) for each in given)
    queries = np.array([listed(names, 3)]) if together else names

    @threadpool_limits.wrap(1)
    def rank() -> list[tuple[Rows, Array]]:
        if together:
            return [from_feedback(index, wanted, unwanted, k)]
        if plain:
            return [like(index, each, k, plain) for each in wanted]
        return [from_feedback(index, each[None], unwanted, k) for each in wanted]

    found = rank()
    while index.hide(deleted_rows(index.store, _ids(index, found))):
        found = rank()
    table = {
        "query": np.repeat(queries, [len(rows) for rows, _ in found]),
        "rank": np.concatenate([np.arange(len(rows)) + 1 for rows, _ in found]),
        "id": _ids(index, found),
        "score": np.concatenate([scores for _, scores in found]),
    }
    if out is not None:
        with output(Path(out), overwrite) as scratch:
            if is_vector(scratch):
                write_layer(scratch, _to_label(table, index.store, out))
            else:
                write_table(scratch, [table])
    if sheet is not None:
        from rgkeras.report.search_sheet import write_sheet

        with output(Path(sheet), overwrite) as scratch:
            write_sheet(scratch, table, index.store)
    return Results(table)


def _ids(index: Index, found: Sequence[tuple[Rows, Array]]) -> Texts:
    return index.store.ids(np.concatenate([rows for rows, _ in found]))


def _to_label(results: Table, store: Store, out: PathLike) -> Iterator[Table]:
    """The results of each DATA in the index, with their places and a blank label."""
    sources = store.lookup(results["id"].tolist(), "data", "options")
    for source in sorted(set(sources.values())):
        images = reopen_source(store, *source)
        check_georeferenced(images.columns, out)
        places = images.places_of(results["id"])
        here = np.array([sources.get(name) == source for name in results["id"].tolist()])
        if (gone := here & (places < 0)).any():
            raise InputError(
                f"{images.name} no longer has {listed(results['id'][gone], 3)}; "
                "repeat `rgkeras index`."
            )
        rows = {name: values[here] for name, values in results.items()}
        rows |= {
            "label": np.full(here.sum(), UNLABELLED),
            "picked": np.full(here.sum(), "searched"),
        }
        yield with_places(rows, images[places[here]].columns)


def _ids_apart(index: Index, data: Data | None) -> _Queries:
    given = items_of(data)
    if all(isinstance(each, str) for each in given):
        names = np.array(given, str)
        rows, is_file = index.store.rows(names), np.array([Path(name).exists() for name in names])
        if (unknown := (rows < 0) & ~is_file).any():
            rows[unknown] = rows_of_components(index.store, names[unknown])
        if (is_id := (rows >= 0) & ~is_file).any():
            return _Queries(names[is_id], rows[is_id], names[~is_id].tolist() or None)
    return _Queries(np.empty(0, str), np.empty(0, np.intp), data)


def _examples(
    index: Index, queries: _Queries, options: DataOptions, outputs: Sequence[Path]
) -> tuple[Texts, Array]:
    """Names and unit vectors. Images with no pixels are left out."""
    model, vectors = index.store.model, index.vectors(queries.rows)
    if queries.to_read is None:
        return queries.ids, vectors
    images = on_the_map(open_data(queries.to_read, model.preparation, **options))
    refuse_to_replace(outputs, input_files(queries.to_read, images))
    scanned = scan_all(model, images)
    if not (seen := scanned.has_pixels).any():
        raise InputError(
            f"{images.name} is {scanned.status[0]}; give an example that shows something."
        )
    names = np.array([*queries.ids, *images.ids[seen]], str)
    return names, np.concatenate([vectors, unit(scanned.embedding[seen])])
