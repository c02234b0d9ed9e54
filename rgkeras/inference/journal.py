"""Results kept as they come, so that a killed bulk job goes on from where it stopped."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet
from rgkeras.files import hidden_beside, sole_writer
from rgkeras.inference.model import Model


def job_key(model: Model, images: ImageSet, where: str | None = None) -> str:
    """Text that changes if this model's answers for these images might."""
    digest = hashlib.sha256(f"{model.digest}{images.reader.fingerprint()}{where or ''}".encode())
    for chunk in images.chunks(65536):
        digest.update(chunk.rows.tobytes() + "\n".join(chunk.ids.tolist()).encode())
    return digest.hexdigest()


class Journal:
    """An append-only file of entries, each a few arrays. One cut short by a crash is dropped."""

    def __init__(self, path: Path, key: str) -> None:
        self.path = path
        self._header = key.encode()

    def replay(self) -> Iterator[list[Array]]:
        """Yield what was recorded under the same key, and leave the file ready for more."""
        with self.path.open("a+b") as file:
            file.seek(0)
            if file.read(len(self._header)) != self._header:
                file.truncate(0)
                file.write(self._header)
                return
            while True:
                whole = file.tell()
                try:
                    entry = [np.load(file) for _ in range(np.load(file))]
                except EOFError, ValueError, pickle.UnpicklingError:
                    file.truncate(whole)
                    return
                yield entry

    def record(self, entries: Iterable[Sequence[Array]]) -> Iterator[Sequence[Array]]:
        with self.path.open("ab") as file:
            for entry in entries:
                for array in (np.array(len(entry)), *entry):
                    np.save(file, array)
                file.flush()
                yield entry


@contextmanager
def journal_for(out: Path, key: str) -> Iterator[Journal]:
    """A hidden journal beside `out`, which stays only if the block fails with work in it."""
    with sole_writer(hidden_beside(out, "lock"), out):
        try:
            yield Journal(path := hidden_beside(out, "journal"), key)
            path.unlink()
        finally:
            if path.exists() and path.stat().st_size <= len(key):
                path.unlink()
