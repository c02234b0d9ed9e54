"""Embed an archive for search."""

from pathlib import Path
from typing import Unpack

from rgkeras.console import log
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.files import PathLike, sole_writer
from rgkeras.inference.cluster import mapper
from rgkeras.inference.model import Model, load_model
from rgkeras.search.index import Index
from rgkeras.search.indexing import describe_source, update
from rgkeras.search.store import Store


def index(
    model: Model | PathLike,
    data: Data,
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[DataOptions],
) -> dict[str, int]:
    """Add DATA to the index folder `out`. Images that are there already are not embedded again.

    Args:
        workers, scheduler: As for `predict`.

    Returns:
        How many were `embedded`, `unchanged`, `removed` or without pixels, and the index's `total`.

    Example:
        >>> api.index("mirabest", images, "index")["total"] == len(images)
        True
    """
    model = load_model(model)
    images = open_data(data, model.preparation, **options)
    if images.notes:
        log.info(images.title)
    store = Store.for_model(Path(out), model)
    with sole_writer(store.folder / ".lock", store.folder), mapper(workers, scheduler) as spread:
        counts = update(store, images, *describe_source(data, options), spread)
        return {**counts, "total": Index(store).total}
