"""The examples that were uploaded for a search. They are no part of the archive."""

from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.errors import InputError
from rgkeras.labelling.record.log import Log


class Example(NamedTuple):
    number: int
    name: str
    vector: Array


class Examples:
    def __init__(self, log: Log) -> None:
        self._db = log.db

    def add(self, search: int, name: str, vector: Array, pixels: Array) -> None:
        with self._db:
            row = search, name, vector.astype("<f4").tobytes(), pixels.tobytes()
            self._db.execute("INSERT INTO uploads VALUES (NULL, ?, ?, ?, ?)", row)

    def remove(self, number: int) -> None:
        with self._db:
            self._db.execute("UPDATE uploads SET task = NULL WHERE number = ?", [number])

    def of(self, search: int) -> list[Example]:
        rows = self._db.execute("SELECT number, name, vector FROM uploads WHERE task = ?", [search])
        return [Example(n, name, np.frombuffer(vector, "<f4")) for n, name, vector in rows]

    def pixels(self, number: int) -> Array:
        found = self._db.execute("SELECT pixels FROM uploads WHERE number = ?", [number]).fetchone()
        if not found:
            raise InputError("There is no such upload.")
        return np.frombuffer(found[0], np.uint8)
