"""Nearest neighbours in a store: exact for a small one, and approximate for a large one."""

from contextlib import suppress
from typing import Any

import numpy as np

from rgkeras.data.image_set import Rows
from rgkeras.diagnostics.metrics import Array
from rgkeras.errors import InputError
from rgkeras.files import atomic
from rgkeras.search.store import Store

EXACT_UP_TO = 30_000
_CELLS_SEARCHED, _TRAINING_PER_CELL = 24, 40


class Index:
    """A large index is kept in a file beside the store, which is made again when that changes."""

    def __init__(self, store: Store, exact: bool = False) -> None:
        import faiss

        if not len(store):
            raise InputError(f"{store.folder} holds no image; index some that are not blank.")
        self.store = store
        # A pretrained backbone parts its classes into clusters. The other featurisers do not.
        self.has_clusters = store.model.metadata["recipe"] == "earth"
        self._width = store.model.reference.embeddings.shape[1]
        if exact or len(store) <= EXACT_UP_TO:
            self._faiss = self._filled(faiss.IndexFlatIP(self._width))
        else:
            self._faiss = self._approximate()
            self._faiss.nprobe = _CELLS_SEARCHED
            self._faiss.make_direct_map()

    def __len__(self) -> int:
        return self._faiss.ntotal

    def nearest(self, query: Array, count: int) -> Rows:
        """Best first. An approximate index may find fewer than many thousands."""
        rows = self._faiss.search(query[None].astype(np.float32), min(count, len(self)))[1][0]
        return rows[rows >= 0]

    def vectors(self, rows: Rows) -> Array:
        return self._faiss.reconstruct_batch(rows)

    def _filled(self, index: Any) -> Any:
        for vectors in self.store.vectors():
            index.add(vectors)
        return index

    def _approximate(self) -> Any:
        import faiss

        store = self.store
        path = store.folder / f"cells-{store.changes}.faiss"
        with suppress(RuntimeError):  # Missing or damaged.
            return faiss.read_index(str(path))
        cells = round(len(store) ** 0.5)
        layout = f"IVF{cells},SQfp16"
        index: Any = faiss.index_factory(self._width, layout, faiss.METRIC_INNER_PRODUCT)
        index.by_residual = False
        step = len(store) // (cells * _TRAINING_PER_CELL)
        index.train(np.concatenate([vectors[::step].copy() for vectors in store.vectors()]))
        self._filled(index)
        for stale in store.folder.glob("cells-*.faiss"):
            stale.unlink(missing_ok=True)
        with atomic(path) as scratch:
            faiss.write_index(index, str(scratch))
        return index
