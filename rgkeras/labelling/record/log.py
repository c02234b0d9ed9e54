"""The log on disk: who did what and when, and what that replaced. Acts are only ever added."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rgkeras.data.preparation import Preparation
from rgkeras.database import open_database

FILE = "decisions.sqlite"
# A search's task is its number, which is positive. In the two tasks of naming, an id is the number
# of a class or a search, and its value is the name.
LABELLING, CLASSES, SEARCHES = 0, -1, -2
SKIPPED = DECLINED = 0
APPROVED = 1

_FIRST = """
CREATE TABLE names (number INTEGER PRIMARY KEY, kind TEXT, name TEXT);
CREATE TABLE decisions (
    turn INTEGER PRIMARY KEY, task INTEGER, id TEXT, value INTEGER, picked TEXT,
    time TEXT DEFAULT CURRENT_TIMESTAMP);
CREATE INDEX by_image ON decisions (task, id);
CREATE TABLE uploads (number INTEGER PRIMARY KEY, task INTEGER, name TEXT, vector BLOB, pixels BLOB)
"""
# See `ties`. Marks compare only under one preparation.
_WITH_MARKS = """
ALTER TABLE decisions ADD COLUMN mark BLOB;
ALTER TABLE decisions ADD COLUMN is_aside INTEGER DEFAULT 0;
CREATE TABLE preparation (json TEXT)
"""
# Each earlier decision becomes an act of nobody's, and the names become act 0.
_WITH_ACTS = f"""
CREATE TABLE acts (
    act INTEGER PRIMARY KEY, who TEXT DEFAULT '', tab TEXT DEFAULT '',
    time TEXT DEFAULT CURRENT_TIMESTAMP, what TEXT DEFAULT '', undoes INTEGER);
CREATE TABLE changes (
    turn INTEGER PRIMARY KEY, act INTEGER, task INTEGER, id TEXT, mark BLOB, value, was,
    picked TEXT DEFAULT '');
INSERT INTO acts (act, time) VALUES (0, '');
INSERT INTO acts (act, time) SELECT turn, time FROM decisions;
INSERT INTO changes
    SELECT turn, turn, task, id, mark, value, lag(value) OVER (PARTITION BY task, id ORDER BY turn),
    picked FROM decisions;
INSERT INTO changes (act, task, id, value)
    SELECT 0, iif(kind = 'class', {CLASSES}, {SEARCHES}), number, name FROM names ORDER BY number;
DROP TABLE decisions;
DROP TABLE names
"""
_STEPS = _FIRST, _WITH_MARKS, _WITH_ACTS
FORMAT = len(_STEPS)


class Author(NamedTuple):
    """A person's name, and the browser's tab that they work in."""

    who: str = ""
    tab: str = ""


class Tie(NamedTuple):
    """The image that a decision is of. See `rgkeras.labelling.record.ties`."""

    id: str
    mark: bytes | None = None


class Change(NamedTuple):
    """A `value` of None takes a decision or a name away. `was` is the value before."""

    task: int
    tie: Tie
    value: Any
    was: Any
    picked: str = ""


class Act(NamedTuple):
    """What one key or click did. `time` is in UTC, and `undoes` is another act's number."""

    number: int
    author: Author
    time: str
    what: str
    undoes: int | None
    changes: Sequence[Change]


class Log:
    def __init__(self, path: Path) -> None:
        self.db = open_database(path, *_STEPS)

    def acts(self) -> list[Act]:
        changes = defaultdict(list)
        for act, task, name, mark, *rest in self.db.execute(
            "SELECT act, task, id, mark, value, was, picked FROM changes ORDER BY turn"
        ):
            changes[act].append(Change(task, Tie(name, mark), *rest))
        rows = self.db.execute("SELECT act, who, tab, time, what, undoes FROM acts ORDER BY act")
        return [
            Act(number, Author(who, tab), time, what, undoes, changes[number])
            for number, who, tab, time, what, undoes in rows
        ]

    def append(
        self, author: Author, what: str, changes: Sequence[Change], undoes: int | None = None
    ) -> Act:
        """It is on disk, whole, when this returns."""
        with self.db:
            number, time = self.db.execute(
                "INSERT INTO acts (who, tab, what, undoes) VALUES (?, ?, ?, ?) RETURNING act, time",
                (*author, what, undoes),
            ).fetchone()
            self.db.executemany(
                "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                [(number, task, *tie, *rest) for task, tie, *rest in changes],
            )
        return Act(number, author, time, what, undoes, changes)

    def ties(self) -> list[Tie]:
        rows = self.db.execute("SELECT DISTINCT id, mark FROM changes WHERE task >= 0")
        return list(map(Tie._make, rows))

    def preparation(self) -> Preparation | None:
        stored = self.db.execute("SELECT json FROM preparation").fetchone()
        return stored and Preparation.from_dict(json.loads(stored[0]))

    def retie(self, changes: Mapping[Tie, Tie], preparation: Preparation | None = None) -> None:
        """All at once, so that two images may swap ids."""
        rows = self.db.execute("SELECT turn, id, mark FROM changes WHERE task >= 0").fetchall()
        ties = {turn: Tie(name, mark) for turn, name, mark in rows}
        moved = [(*changes[t], turn) for turn, t in ties.items() if changes.get(t, t) != t]
        with self.db:
            self.db.executemany("UPDATE changes SET id = ?, mark = ? WHERE turn = ?", moved)
            if preparation:
                stored = json.dumps(preparation.to_dict())
                self.db.execute("REPLACE INTO preparation (rowid, json) VALUES (1, ?)", [stored])
