"""Everything that a person has decided. A change is on disk before its method returns."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet
from rgkeras.data.labels.names import is_no_label, one_spelling
from rgkeras.data.preparation import Preparation
from rgkeras.database import open_database
from rgkeras.errors import InputError

FILE = "decisions.sqlite"
LABELLING, SKIPPED = 0, 0
DECLINED, APPROVED = 0, 1
LONGEST_NAME = 100

# A task is LABELLING, whose values are classes' numbers or SKIPPED, or else a search's number.
# Decisions are only ever added: an image's last counts, and NULL takes a decision back.
_SCHEMA = """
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
_STEPS = _SCHEMA, _WITH_MARKS
FORMAT = len(_STEPS)


class Conflict(Exception):
    """Another tab changed this first."""


class Decision(NamedTuple):
    value: int
    picked: str


class Tie(NamedTuple):
    """The image that a decision is of. See `rgkeras.labelling.ties`."""

    id: str
    mark: bytes | None


class Decisions:
    def __init__(self, path: Path) -> None:
        self._db = open_database(path, *_STEPS)
        self._source_of: dict[str, str] = {}

    def ties(self) -> list[Tie]:
        return list(map(Tie._make, self._db.execute("SELECT DISTINCT id, mark FROM decisions")))

    def preparation(self) -> Preparation | None:
        stored = self._db.execute("SELECT json FROM preparation").fetchone()
        return stored and Preparation.from_dict(json.loads(stored[0]))

    def retie(self, changes: Mapping[Tie, Tie], preparation: Preparation | None = None) -> None:
        """All at once, so that two images may swap ids."""
        rows = self._db.execute("SELECT turn, id, mark FROM decisions").fetchall()
        ties = {turn: Tie(name, mark) for turn, name, mark in rows}
        moved = [(*changes[t], turn) for turn, t in ties.items() if changes.get(t, t) != t]
        with self._db:
            self._db.executemany("UPDATE decisions SET id = ?, mark = ? WHERE turn = ?", moved)
            if preparation:
                stored = json.dumps(preparation.to_dict())
                self._db.execute("REPLACE INTO preparation (rowid, json) VALUES (1, ?)", [stored])

    def set_aside(self, ties: Collection[Tie]) -> list[str]:
        """Let the decisions of these images, and of no others, not count. Returns the ids."""
        with self._db:
            self._db.execute("UPDATE decisions SET is_aside = 0 WHERE is_aside")
            rows = self._db.execute("SELECT turn, id, mark FROM decisions").fetchall()
            turns = [(turn,) for turn, *tie in rows if Tie(*tie) in ties]
            self._db.executemany("UPDATE decisions SET is_aside = 1 WHERE turn = ?", turns)
        return sorted({tie.id for tie in ties})

    def count_for_sources(self, images: ImageSet) -> None:
        """Let the decisions that were made on components count for their sources here."""
        names = [name for (name,) in self._db.execute("SELECT DISTINCT id FROM decisions")]
        places = images.places_of(np.array(names, str))
        found = (
            (name, str(images.ids[at])) for name, at in zip(names, places, strict=True) if at >= 0
        )
        self._source_of = {name: source for name, source in found if name != source}

    def names(self, kind: str) -> dict[int, str]:
        """Of each `class` or each `search`, by number."""
        return dict(self._db.execute("SELECT number, name FROM names WHERE kind = ?", [kind]))

    def name(self, kind: str, name: str, number: int | None = None, was: str | None = None) -> int:
        """Add a class or a search, or rename the one that has this number and `was` so named."""
        name, others = " ".join(name.split()), self.names(kind)
        if number is not None and others.pop(number, None) != was:
            raise Conflict("That name was changed in another tab; look again.")
        # A table of labels would read some names as blank, and some pairs as one.
        (spelt,) = one_spelling(np.array([name]), others.values())
        if is_no_label(name) or len(name) > LONGEST_NAME:
            raise InputError(
                f"A name needs 1 to {LONGEST_NAME} characters that are not just NA or ?."
            )
        if spelt in others.values():
            raise InputError(f"There is already a {kind} called {spelt}.")
        with self._db:
            query = "REPLACE INTO names VALUES (?, ?, ?) RETURNING number"
            return self._db.execute(query, (number, kind, name)).fetchone()[0]

    def of(self, task: int) -> dict[str, Decision]:
        """The decisions that stand, oldest first.

        Among one source's components, a class outweighs a skip and an approval a refusal. With two
        classes, the source is undecided.
        """
        decided: dict[str, list[Decision]] = {}
        for name, decision in self._as_stored(task).items():
            decided.setdefault(self._source_of.get(name, name), []).append(decision)
        return {
            name: max(each, key=lambda decision: decision.value)
            for name, each in decided.items()
            if len({decision.value for decision in each} - {SKIPPED}) < 2
        }

    def _as_stored(self, task: int) -> dict[str, Decision]:
        latest = self._db.execute(
            "SELECT id, value, picked, max(turn) AS last FROM decisions "
            "WHERE task = ? AND NOT is_aside GROUP BY id ORDER BY last",
            [task],
        )
        return {name: Decision(value, how) for name, value, how, _ in latest if value is not None}

    def decide(
        self,
        task: int,
        name: str,
        value: int | None,
        was: int | None,
        picked: str,
        mark: bytes | None = None,
    ) -> None:
        """`was` is the value that the page showed. An image keeps how it was first picked."""
        values = (SKIPPED, *self.names("class")) if task == LABELLING else (DECLINED, APPROVED)
        if task not in (LABELLING, *self.names("search")) or value not in (None, *values):
            raise InputError("There is no such class or search; reload the page.")
        query = (
            "SELECT value, picked FROM decisions WHERE task = ? AND id = ? AND NOT is_aside "
            "ORDER BY turn DESC"
        )
        now, picked = self._db.execute(query, (task, name)).fetchone() or (None, picked)
        parts = [part for part, source in self._source_of.items() if source == name]
        if parts:
            now, picked = self.of(task).get(name, (None, picked))
        if now not in (was, value):
            raise Conflict(f"{name} was decided in another tab. That stands; look again.")
        with self._db:
            query = "INSERT INTO decisions (task, id, value, picked, mark) VALUES (?, ?, ?, ?, ?)"
            self._db.executemany(query, [(task, part, None, picked, mark) for part in parts])
            self._db.execute(query, (task, name, value, picked, mark))

    def add_upload(self, task: int, name: str, vector: Array, pixels: Array) -> None:
        with self._db:
            row = task, name, vector.astype("<f4").tobytes(), pixels.tobytes()
            self._db.execute("INSERT INTO uploads VALUES (NULL, ?, ?, ?, ?)", row)

    def remove_upload(self, number: int) -> None:
        with self._db:
            self._db.execute("UPDATE uploads SET task = NULL WHERE number = ?", [number])

    def uploads(self, task: int) -> list[tuple[int, str, Array]]:
        rows = self._db.execute("SELECT number, name, vector FROM uploads WHERE task = ?", [task])
        return [(number, name, np.frombuffer(vector, "<f4")) for number, name, vector in rows]

    def uploaded_pixels(self, number: int) -> Array:
        found = self._db.execute("SELECT pixels FROM uploads WHERE number = ?", [number]).fetchone()
        if not found:
            raise InputError("There is no such upload.")
        return np.frombuffer(found[0], np.uint8)
