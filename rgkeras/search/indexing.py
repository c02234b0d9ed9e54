"""Bringing an index up to date with some images, embedding only what is new or has changed."""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.console import progress
from rgkeras.data.image_set import WITHOUT_PIXELS, ImageSet, Pixels, Reader, Rows, Texts, read_rows
from rgkeras.data.open import Data, open_shared
from rgkeras.data.options import DataOptions
from rgkeras.diagnostics.neighbours import unit
from rgkeras.errors import InputError
from rgkeras.inference.model import Model
from rgkeras.inference.scan import CHUNK, Tally
from rgkeras.parallel import Mapper, in_order
from rgkeras.search.store import Store

_LOOKED_UP = 50_000

# Rows, their ids, and for each id that is stored, its digest and whether that may be replaced.
type _Job = tuple[Rows, Texts, Mapping[str, tuple[bytes, bool]]]


def describe_source(data: Data, options: DataOptions) -> tuple[str, str]:
    """DATA and its options as JSON that means the same from any folder. Arrays become null."""

    def located(value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            return str(Path(value).resolve() if Path(value).exists() else value)
        paths = [located(each) for each in value] if isinstance(value, list | tuple) else [None]
        return None if None in paths else paths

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


def digest_of(pixels: Pixels) -> bytes:
    return hashlib.sha256(pixels).digest()[:16]


def update(
    store: Store, images: ImageSet, data: str, options: str, mapper: Mapper = in_order
) -> Counter[str]:
    """Returns how many images were `embedded`, `unchanged`, `removed`, or had no pixels."""
    source = store.source(data, options, images.reader.fingerprint())
    # A shell's pattern gives another list of files whenever one comes or goes.
    kin = [each for each in store.inputs() if not _paths(each[0]).isdisjoint(_paths(data))]
    same = {other for other, _ in kin}
    _retire_components(store, images, same)
    counts = _put(store, images, source, same, mapper)
    for each in kin:
        if len(behind := store.left_behind(*each, source)):
            counts["removed"] += _check_again(store, behind, *each, mapper)
    store.finish(data, options)
    return +counts


def _paths(data: str) -> set[str]:
    """None for arrays, which cannot be told apart, or opened again."""
    paths = set(np.ravel(json.loads(data)).tolist())
    return set() if None in paths else paths


def _what_is_left(store: Store, data: str, options: str) -> ImageSet:
    present = json.loads(data)
    if isinstance(present, list) and len(present) > 1:
        present = list(filter(os.path.exists, present))
    return reopen_source(store, json.dumps(present), options)


def deleted_rows(store: Store, ids: Texts) -> Rows:
    """If one of these images may have lost its file, the rows of all that its DATA has lost."""
    sources: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, source in store.lookup(ids, "data", "options").items():
        sources[source].append(name)
    gone: list[str] = []
    for (data, options), names in sources.items():
        if _may_lack(data, names):  # Listing a whole archive is slow.
            with suppress(InputError):  # An index may be used far from its DATA.
                left = _what_is_left(store, data, options).ids.tolist()
                gone += set(store.left_behind(data, options, 0).tolist()).difference(left)
    return store.rows(gone)


def _may_lack(data: str, ids: Sequence[str]) -> bool:
    paths = list(map(Path, _paths(data)))
    if folders := list(filter(Path.is_dir, paths)):
        files = {name.partition("#x")[0] for name in ids}
        return not all(any((folder / file).exists() for folder in folders) for file in files)
    return len(paths) > 1 and not all(map(Path.exists, paths))


def _check_again(store: Store, ids: Texts, data: str, options: str, mapper: Mapper) -> int:
    """Of images that this command did not meet: they may be gone, or merely not chosen."""
    removed = 0
    with suppress(InputError):  # Nothing can be said of DATA that does not open.
        whole = _what_is_left(store, data, options)
        removed = store.retire(np.setdiff1d(ids, whole.ids.tolist()), [data])
        if len(rest := whole[np.isin(whole.ids.tolist(), ids)]):
            source = store.source(data, options, whole.reader.fingerprint())
            removed += _put(store, rest, source, {data}, mapper, may_begin=False)["removed"]
    return removed


def _put(
    store: Store,
    images: ImageSet,
    source: int,
    same: set[str],
    mapper: Mapper,
    may_begin: bool = True,
) -> Counter[str]:
    """`same` are the DATA whose images these may replace."""
    sources: list[int] = []
    for part in images.chunks(_LOOKED_UP):
        stored = store.lookup(part.ids, "source")
        sources += [stored.get(name, (0,))[0] for name in part.ids.tolist()]
    # Known ids go first, so that a clash of ids is met before anything is added.
    order = np.argsort(np.equal(sources, 0), kind="stable")
    left = images[order[np.not_equal(sources, source)[order]]]
    counts, tally = Counter(unchanged=len(images) - len(left)), Tally(images.name)
    tally.counts["unchanged"] = counts["unchanged"]

    def job(chunk: ImageSet) -> _Job:
        stored = store.lookup(chunk.ids, "digest", "data")
        return (
            chunk.rows,
            chunk.ids,
            {name: (digest, data in same) for name, (digest, data) in stored.items()},
        )

    work = partial(_embed, store.model, images.reader)
    with threadpool_limits(1), progress("Indexing", len(images), counts["unchanged"]) as advance:
        for entries, empty, status, problems in mapper(work, map(job, left.chunks(CHUNK))):
            if may_begin and any(entry[-1] is not None for entry in entries):
                store.begin(source)
            store.put(source, entries)
            tally.add(status, problems)
            counts["removed"] += store.retire(empty, same) if len(empty) else 0
            counts.update("unchanged" if entry[-1] is None else "embedded" for entry in entries)
            counts.update(status[np.isin(status, WITHOUT_PIXELS)].tolist())
            advance(len(status))
    tally.report()
    return counts


def _retire_components(store: Store, images: ImageSet, same: set[str]) -> None:
    """An index that was made of a catalogue's rows would otherwise show one source many times."""
    if (members := images.members) is None or not len(store):
        return
    places = images.member_places()
    is_part = (places >= 0) & (members.ids != images.ids[places])
    store.retire(members.ids[is_part | ~members.is_real], same)


def _embed(
    model: Model, reader: Reader, job: _Job
) -> tuple[list[Any], Texts, Texts, Sequence[str]]:
    """Entries for `Store.put`, the ids with no pixels, every image's status, and the problems."""
    rows, ids, earlier = job
    prepared, entries, fresh = read_rows(reader, rows, model.preparation), [], []
    for at in np.flatnonzero(prepared.has_pixels):
        name, digest = str(ids[at]), digest_of(prepared.pixels[at])
        old_digest, may_replace = earlier.get(name, (None, True))
        if digest != old_digest and not may_replace:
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
    return entries, ids[~prepared.has_pixels], prepared.status, prepared.problems
