"""The images that the page may show: those of DATA that are in the index, and no others."""

import threading
from collections.abc import Collection, Iterable

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Rows, Status, Texts
from rgkeras.errors import InputError
from rgkeras.labelling.record.ties import marks_of
from rgkeras.search.index import Index

_LOOKED_UP = 50_000


class Archive:
    """An image's place is its position among the `images`. Any thread may ask.

    Attributes:
        usable: The places of those that a model could label, and so of no point source.
    """

    def __init__(self, images: ImageSet, index: Index) -> None:
        self.index, self.model = index, index.store.model
        self._store, self._lock = index.store, threading.Lock()
        rows, is_usable = np.concatenate([*map(self._indexed, images.chunks(_LOOKED_UP))]).T
        is_here = rows >= 0
        self.images = images if is_here.all() else images[is_here]
        self.rows, self.usable = rows[is_here], np.flatnonzero(is_usable[is_here])
        self._order = np.argsort(self.images.ids)
        self._place_of_row = np.full(len(index), -1)
        self._place_of_row[self.rows] = np.arange(len(self.rows))

    def _indexed(self, images: ImageSet) -> Rows:
        stored = self._store.lookup(ids := images.ids.tolist(), "row", "status")
        found = (stored.get(name, (-1, "")) for name in ids)
        return np.array([(row, status == Status.OK) for row, status in found], np.intp)

    def __len__(self) -> int:
        return len(self.images)

    def ids(self, places: Rows) -> list[str]:
        return self.images.ids[places].tolist()

    def places(self, ids: Iterable[str]) -> Rows:
        """-1 for an id that is not here."""
        names: Texts = np.array(list(ids), str)
        known = self.images.ids
        at = np.searchsorted(known, names.astype(known.dtype), sorter=self._order)
        places = self._order[np.minimum(at, len(self) - 1)]
        return np.where(known[places] == names, places, -1)

    def places_of_rows(self, rows: Rows) -> Rows:
        """Of those of the index's rows that are here."""
        places = self._place_of_row[rows]
        return places[places >= 0]

    def select(self, ids: Collection[str]) -> ImageSet:
        if ((places := self.places(ids)) < 0).any():
            raise InputError(f"The archive has no image {[*ids][places.argmin()]}.")
        return self.images[places]

    def marks(self, ids: Collection[str]) -> dict[str, bytes]:
        images = self.select(ids)
        with self._lock:
            return marks_of(images, self._store)

    def vectors(self, places: Rows) -> Array:
        with self._lock:
            return self._store.vectors_at(self.rows[places])

    def sample(self, count: int, seed: int, without: Collection[str]) -> Rows:
        """Of the usable images, in random order."""
        size = min(count + len(without), len(self.usable))
        drawn = np.random.default_rng(seed).choice(self.usable, size, replace=False)
        return drawn[~np.isin(drawn, self.places(without))][:count]
