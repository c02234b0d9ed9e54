"""An index folder: a copy of its model, and each image's embedding in SQLite."""

import json
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import Rows, Texts
from rgkeras.database import open_database
from rgkeras.errors import InputError
from rgkeras.files import atomic, refuse_foreign_folder
from rgkeras.inference.model import Model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.tables.columns import listed

FORMAT = 1
# The status of an image that is gone or has no pixels now, or that its source now stands for.
RETIRED = "retired"
_FILE = "index.sqlite"
_UNFINISHED = "unfinished-"  # And a source's number: an empty file.
# A source is one state of one DATA: its `fingerprint` changes whenever the pixels might have.
_SCHEMA = """
CREATE TABLE sources (
    source INTEGER PRIMARY KEY, data TEXT, options TEXT, fingerprint TEXT,
    UNIQUE (data, options, fingerprint));
CREATE TABLE images (row INTEGER PRIMARY KEY, id TEXT UNIQUE, source INT, digest BLOB, status TEXT);
CREATE TABLE vectors (row INTEGER PRIMARY KEY, vector BLOB);
CREATE TABLE version (changes INTEGER);
INSERT INTO version VALUES (0)
"""
_EACH = "SELECT value FROM json_each(?)"


class Store:
    """Rows count from 0 with no gaps, and an image keeps its row for good."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _FILE).exists():
            raise InputError(f"{folder} is not an index; make one with `rgkeras index`.")
        self.folder = folder
        self._db = open_database(folder / _FILE, _SCHEMA)

    @classmethod
    def for_model(cls, folder: Path, model: Model) -> Self:
        """The index in this folder, which is made if it is not there."""
        refuse_foreign_folder(folder, _FILE, "an index")
        if not (folder / _FILE).exists():
            with atomic(folder.resolve()) as scratch:
                (scratch / "model").mkdir(parents=True)
                for file in (model.path, RunFolder(model.folder).reference):
                    shutil.copyfile(file, scratch / "model" / file.name)
                open_database(scratch / _FILE, _SCHEMA).close()
        store = cls(folder)
        if store.model.digest != model.digest:
            raise InputError(f"{folder} was made with another model; choose another --out.")
        return store

    @cached_property
    def model(self) -> Model:
        return Model(self.folder / "model")

    def __len__(self) -> int:
        return self._db.execute("SELECT coalesce(max(row) + 1, 0) FROM images").fetchone()[0]

    @property
    def changes(self) -> int:
        return self._db.execute("SELECT changes FROM version").fetchone()[0]

    def source(self, data: str, options: str, fingerprint: str) -> int:
        with self._db:
            return self._db.execute(
                "INSERT INTO sources VALUES (NULL, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET data = data RETURNING source",
                (data, options, fingerprint),
            ).fetchone()[0]

    def inputs(self) -> list[tuple[str, str]]:
        """Each DATA that was indexed, with its options."""
        return self._db.execute("SELECT DISTINCT data, options FROM sources").fetchall()

    def begin(self, source: int) -> None:
        """Until `finish`, the index holds only a part of this source."""
        (self.folder / f"{_UNFINISHED}{source}").touch()

    def finish(self, data: str, options: str) -> None:
        query = "SELECT source FROM sources WHERE data = ? AND options = ?"
        for (source,) in self._db.execute(query, (data, options)).fetchall():
            (self.folder / f"{_UNFINISHED}{source}").unlink(missing_ok=True)

    def require_finished(self) -> None:
        # A source whose images have all passed to another, as when DATA was moved, is no matter.
        query = (
            "SELECT data FROM images JOIN sources USING (source) WHERE source = ? AND status != ?"
        )
        for path in self.folder.glob(f"{_UNFINISHED}*"):
            source = path.name.removeprefix(_UNFINISHED)
            if found := self._db.execute(f"{query} LIMIT 1", (source, RETIRED)).fetchone():
                data = listed(
                    [str(each or "an array") for each in np.ravel(json.loads(found[0]))], 3
                )
                raise InputError(
                    f"{self.folder} holds only a part of {data}; repeat `rgkeras index`."
                )

    def left_behind(self, data: str, options: str, source: int) -> Texts:
        """The ids that were last seen in another state of this DATA than `source`."""
        found = self._db.execute(
            "SELECT id FROM images WHERE status != ? AND source IN "
            "(SELECT source FROM sources WHERE data = ? AND options = ? AND source != ?)",
            (RETIRED, data, options, source),
        )
        return np.array([name for (name,) in found], str)

    def ids_of_digests(self, digests: Collection[bytes]) -> dict[Any, list[Any]]:
        ids = defaultdict(list)
        for digest, name in self._db.execute(
            f"SELECT digest, id FROM images WHERE status != ? AND lower(hex(digest)) IN ({_EACH})",
            (RETIRED, json.dumps([each.hex() for each in digests])),
        ):
            ids[digest].append(name)
        return dict(ids)

    def lookup(self, ids: Sequence[str] | Texts, *columns: str) -> dict[str, tuple[Any, ...]]:
        """These columns of `images` and `sources`, for the ids that are here and not retired."""
        found = self._db.execute(
            f"SELECT id, {', '.join(columns)} FROM images JOIN sources USING (source) "
            f"WHERE status != ? AND id IN ({_EACH})",
            [RETIRED, json.dumps(list(ids))],
        )
        return {name: tuple(values) for name, *values in found}

    def rows(self, ids: Sequence[str] | Texts) -> Rows:
        """-1 for an id that is not here."""
        found = self.lookup(ids, "row")
        return np.array([found.get(name, (-1,))[0] for name in ids], np.intp)

    def ids(self, rows: Rows) -> Texts:
        query = f"SELECT row, id FROM images WHERE row IN ({_EACH})"
        found = dict(self._db.execute(query, [json.dumps(rows.tolist())]))
        return np.array([found[row] for row in rows.tolist()], str)

    def retire(self, ids: Texts, of: Collection[str]) -> int:
        """Keep those of these DATA out of results until they are put again. Returns how many."""
        with self._db:
            return self._db.execute(
                f"UPDATE images SET status = ?1 WHERE status != ?1 AND id IN ({_EACH}) "
                f"AND source IN (SELECT source FROM sources WHERE data IN ({_EACH}))",
                [RETIRED, json.dumps(ids.tolist()), json.dumps(list(of))],
            ).rowcount

    def retired(self) -> Rows:
        found = self._db.execute("SELECT row FROM images WHERE status = ?", [RETIRED])
        return np.array([row for (row,) in found], np.intp)

    def vectors(self, size: int = 16384) -> Iterator[Array]:
        """All of them, in order."""
        cursor = self._db.execute("SELECT vector FROM vectors ORDER BY row")
        while blobs := cursor.fetchmany(size):
            yield _decoded(blobs).reshape(len(blobs), -1)

    def vectors_at(self, rows: Rows) -> Array:
        """Unlike an `Index`'s, they are not read through a map, which would keep them in memory."""
        query = "SELECT vector FROM json_each(?) JOIN vectors ON row = value ORDER BY key"
        blobs = self._db.execute(query, [json.dumps(rows.tolist())]).fetchall()
        return _decoded(blobs).reshape(len(rows), self.model.width)

    def put(self, source: int, images: Sequence[tuple[str, bytes, str, Array | None]]) -> None:
        """Save (id, digest, status, vector), all or none. With no vector, the old one stays."""
        with self._db:
            for name, digest, status, vector in images:
                (row,) = self._db.execute(
                    "INSERT INTO images "
                    "VALUES ((SELECT coalesce(max(row) + 1, 0) FROM images), ?1, ?2, ?3, ?4) "
                    "ON CONFLICT DO UPDATE SET source = ?2, digest = ?3, status = ?4 RETURNING row",
                    (name, source, digest, status),
                ).fetchone()
                if vector is not None:
                    blob = vector.astype("<f2").tobytes()
                    self._db.execute("REPLACE INTO vectors VALUES (?, ?)", (row, blob))
            if any(vector is not None for *_, vector in images):
                self._db.execute("UPDATE version SET changes = changes + 1")


def _decoded(blobs: Sequence[tuple[bytes]]) -> Array:
    return np.frombuffer(b"".join(blob for (blob,) in blobs), "<f2").astype(np.float32)
