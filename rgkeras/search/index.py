"""Nearest neighbours in a store: exact for a small one, and approximate for a large one."""

from contextlib import ExitStack, suppress
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from rgkeras.arrays import Array
from rgkeras.data.image_set import Rows
from rgkeras.errors import InputError
from rgkeras.files import atomic
from rgkeras.heads.cells import Cells
from rgkeras.search.store import Store

EXACT_UP_TO = 30_000
_CELLS_SEARCHED = 24


class Index:
    """A large index is kept in files beside the store, which are made again when that changes."""

    def __init__(self, store: Store, exact: bool = False) -> None:
        if len(retired := store.retired()) == len(store):
            raise InputError(f"{store.folder} holds no image; index some that are not blank.")
        self.store, self.has_clusters = store, store.model.geometry == "clusters"
        self._file: Path | None = None
        if exact or len(store) <= EXACT_UP_TO:
            vectors, rows = np.concatenate(list(store.vectors())), np.arange(len(store))
            self._cells = Cells(vectors[:1], np.array([0, len(rows)]), rows, vectors)
        else:
            self._cells, self._file = _stored_cells(store), _cell_files(store)[-1]
        self._is_live = np.ones(len(store), bool)
        self.hide(retired)
        self._places = np.empty(len(store), np.intp)
        self._places[self._cells.rows] = np.arange(len(store))

    def __len__(self) -> int:
        return len(self._places)

    @property
    def total(self) -> int:
        """How many images a search can return."""
        return int(self._is_live.sum())

    def hide(self, rows: Rows) -> bool:
        """Keep these out of results. False if they were so already."""
        were_live, self._is_live[rows] = self._is_live[rows].any(), False
        return bool(were_live)

    def nearest(self, query: Array, count: int) -> Rows:
        """Best first. An approximate index may find fewer than many thousands."""
        cells, query = self._cells, query.astype(np.float32)
        near = cells.near(query, _CELLS_SEARCHED)
        distances = -np.concatenate([cells.vectors[each] @ query for each in near])
        rows = np.concatenate([cells.rows[each] for each in near])
        rows, distances = rows[live := self._is_live[rows]], distances[live]
        if not len(rows):  # The nearest cells hold only images that are gone.
            return rows
        best = np.argpartition(distances, min(count, len(distances)) - 1)[:count]
        return rows[best][np.lexsort((rows[best], distances[best]))]

    def vectors(self, rows: Rows) -> Array:
        return self._cells.vectors[self._places[rows]]

    def release(self) -> None:
        """Map the vectors anew, as the pages that searches have touched count as memory in use."""
        if self._file:
            with suppress(OSError):  # Another command has brought the index up to date.
                self._cells = self._cells._replace(vectors=np.asarray(np.load(self._file, "r")))


def _cell_files(store: Store) -> list[Path]:
    return [store.folder / f"cells-{store.changes}.{name}.npy" for name in Cells._fields]


def _stored_cells(store: Store) -> Cells:
    paths = _cell_files(store)
    with suppress(OSError, ValueError, EOFError):  # Missing or damaged.
        return Cells(*(np.asarray(np.load(path, "r")) for path in paths))
    for stale in store.folder.glob("cells-*"):
        stale.unlink(missing_ok=True)
    with ExitStack() as stack:
        *small, large = (stack.enter_context(atomic(path)) for path in paths)
        shape = len(store), store.model.width
        cells = Cells.of(store.vectors, _FileOfRows(large, shape), round(shape[0] ** 0.5))
        for path, values in zip(small, cells, strict=False):
            np.save(path, values)
    return _stored_cells(store)


class _FileOfRows:
    """A .npy file to fill. It is mapped only while it is written to, so it may outgrow memory."""

    def __init__(self, path: Path, shape: tuple[int, int]) -> None:
        self._path, self._length = path, shape[0]
        # Written out first, as a full disk kills a process that writes through a map.
        array = open_memmap(path, "w+", "f", shape)
        with path.open("r+b") as file:
            file.seek(array.offset)
            file.writelines(repeat(bytes(array.strides[0]), len(array)))

    def __len__(self) -> int:
        return self._length

    def __setitem__(self, rows: Rows, vectors: Array) -> None:
        open_memmap(self._path)[rows] = vectors
