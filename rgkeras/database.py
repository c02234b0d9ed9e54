"""SQLite files that carry their format version."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rgkeras.errors import InputError, MachineError


class _Connection(sqlite3.Connection):
    """Tells a full disk or a damaged file in one line."""

    path: Path

    __del__ = sqlite3.Connection.close  # It lasts as long as its owner.

    def execute(self, *statement: Any) -> sqlite3.Cursor:
        with _explained(self.path):
            return super().execute(*statement)

    def __exit__(self, *failure: Any) -> Any:
        with _explained(self.path):
            super().__exit__(*failure)
            if failure[1]:
                raise failure[1]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise InputError(f"{path} cannot be used ({error}); restore it from a copy.") from None
        if isinstance(error, sqlite3.OperationalError):
            raise MachineError(
                f"{path} cannot be used just now ({error}); check its disk for room and access, "
                "and repeat the command."
            ) from None
        raise


def open_database(path: Path, *steps: str) -> sqlite3.Connection:
    """Open the file, in the newest format. Any thread may use the connection.

    It keeps SQLite's default journal: a commit is on disk when it returns, also on the network
    file systems of clusters, where write-ahead logging does not work.

    Args:
        steps: The script that makes format 1, then the one that makes format 2 of that, and so on.
    """
    with _explained(path):
        connection = sqlite3.connect(path, timeout=60, check_same_thread=False, factory=_Connection)
        connection.path = path
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if script := "; ".join(steps[found:]):
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {len(steps)}; COMMIT")
    if found > len(steps):
        raise InputError(f"{path} has format {found}, which is too new; upgrade rgkeras.")
    return connection
