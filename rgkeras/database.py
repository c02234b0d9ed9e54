"""SQLite files that carry their format version."""

import sqlite3
from pathlib import Path

from rgkeras.errors import InputError


class _Connection(sqlite3.Connection):
    __del__ = sqlite3.Connection.close  # It lasts as long as its owner.


def open_database(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """Open the file, making its tables if it is new. Any thread may use the connection.

    It keeps SQLite's default journal: a commit is on disk when it returns, also on the network
    file systems of clusters, where write-ahead logging does not work.
    """
    try:
        connection = sqlite3.connect(path, timeout=60, check_same_thread=False, factory=_Connection)
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if not found:
            connection.executescript(f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} cannot be used ({error}); restore it from a copy.") from None
    if found > version:
        raise InputError(f"{path} has format {found}, which is too new; upgrade rgkeras.")
    return connection
