"""Bringing an index up to date with some images, embedding only what is new or has changed."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.console import progress
from rgkeras.data.image_set import WITHOUT_PIXELS, ImageSet, Reader, Rows, Texts, read_rows
from rgkeras.data.open import Data, open_shared
from rgkeras.data.options import DataOptions
from rgkeras.diagnostics.neighbours import unit
from rgkeras.errors import InputError
from rgkeras.inference.model import Model
from rgkeras.inference.scan import CHUNK, Tally
from rgkeras.parallel import Mapper, in_order
from rgkeras.search.store import Store

_LOOKED_UP = 50_000


def describe_source(data: Data, options: DataOptions) -> tuple[str, str]:
    """DATA and its options as JSON that means the same from any folder. Arrays become null."""

    def located(value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            return str(Path(value).resolve() if Path(value).exists() else value)
        return [located(each) for each in value] if isinstance(value, list | tuple) else None

    # Which rows were chosen is no part of where an image comes from.
    kept = {
        key: value
        for key, value in options.items()
        if key not in ("where", "classes") and (value or value is False)
    }
    kept |= {key: located(kept[key]) for key in ("image", "manual_dir") if key in kept}
    return json.dumps(located(data)), json.dumps(kept, sort_keys=True)


def reopen_source(store: Store, data: str, options: str) -> ImageSet:
    if not (where := json.loads(data)) or None in np.ravel(where):
        raise InputError(f"{store.folder} was made from arrays, so it cannot show its images.")
    return open_shared(where, None, store.model.preparation, json.loads(options))


def rows_of_components(store: Store, ids: Texts) -> Rows:
    """The rows of the sources that have these components, by the indexed catalogues; else -1."""
    rows = np.full(len(ids), -1)
    for data, options in store.inputs():
        if "image" in json.loads(options) and (rows < 0).any():
            with suppress(InputError):  # The catalogue may have moved since.
                images = reopen_source(store, data, options)
                here = (places := images.places_of(ids)) >= 0
                rows[here] = np.maximum(rows[here], store.rows(images.ids[places[here]]))
    return rows


def update(
    store: Store, images: ImageSet, data: str, options: str, mapper: Mapper = in_order
) -> Counter[str]:
    """Returns how many images were `embedded`, `unchanged`, or of a status with no pixels."""
    source = store.source(data, options, images.reader.fingerprint())
    _retire_components(store, images, source)
    is_done = []
    for part in images.chunks(_LOOKED_UP):
        stored = store.lookup(part.ids, "source")
        is_done += [stored.get(name) == (source,) for name in part.ids.tolist()]
    left = images[~np.array(is_done, bool)]
    counts, tally = Counter(unchanged=sum(is_done)), Tally(images.name)
    tally.counts["unchanged"] = counts["unchanged"]

    jobs = (
        (chunk.rows, chunk.ids, store.lookup(chunk.ids, "digest", "data"))
        for chunk in left.chunks(CHUNK)
    )
    with threadpool_limits(1), progress("Indexing", len(images), sum(is_done)) as advance:
        for entries, status, problems in mapper(
            partial(_embed, store.model, images.reader, data), jobs
        ):
            store.put(source, entries)
            tally.add(status, problems)
            counts.update("unchanged" if entry[-1] is None else "embedded" for entry in entries)
            counts.update(status[np.isin(status, WITHOUT_PIXELS)].tolist())
            advance(len(status))
    tally.report()
    return +counts


def _retire_components(store: Store, images: ImageSet, source: int) -> None:
    """An index that was made of a catalogue's rows would otherwise show one source many times."""
    if (members := images.members) is None or not len(store):
        return
    places = images.member_places()
    is_part = (places >= 0) & (members.ids != images.ids[places])
    store.retire(members.ids[is_part | ~members.is_real].tolist(), source)


def _embed(
    model: Model, reader: Reader, data: str, job: tuple[Rows, Texts, Mapping[str, Any]]
) -> tuple[list[Any], Texts, Sequence[str]]:
    """Entries for `Store.put`, and then every image's status and the problems."""
    rows, ids, earlier = job
    prepared, entries, fresh = read_rows(reader, rows, model.preparation), [], []
    for at in np.flatnonzero(prepared.has_pixels):
        name, digest = str(ids[at]), hashlib.sha256(prepared.pixels[at]).digest()[:16]
        old_digest, old_data = earlier.get(name, (None, data))
        if digest != old_digest and (
            old_data != data or (old_digest and data.startswith(("null", "[null")))
        ):
            raise InputError(
                f"{model.folder.parent} already has another image called {name}; index a folder "
                "that holds both sets, so that their ids differ."
            )
        entries.append([name, digest, str(prepared.status[at]), None])
        fresh += [(at, entries[-1])] if digest != old_digest else []
    if fresh:
        vectors = unit(model.run(prepared.pixels[[at for at, _ in fresh]]).embedding)
        for (_, entry), vector in zip(fresh, vectors, strict=True):
            entry[-1] = vector
    return entries, prepared.status, prepared.problems
