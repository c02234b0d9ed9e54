"""A folder for each model that is trained from the page, and the commands that fill it."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from rgkeras.files import fingerprint, write_json
from rgkeras.inference.run_folder import RunFolder
from rgkeras.labelling.finish.job import Command
from rgkeras.labelling.finish.subject import Subject
from rgkeras.tables.columns import Table
from rgkeras.tables.files import read_table, write_table

_PREDICTIONS = "predictions.csv", "regions.reg", "map.tif", "map.qml"


class Attempt:
    """All that is known of it is read from its files, whoever ran the commands."""

    def __init__(self, folder: Path, subject: Subject) -> None:
        self.folder, self._subject, self._data = folder, subject, subject.data or []
        self.run, self.audit = RunFolder(folder / "run"), folder / f"audit-{subject.key[:6]}"
        self.labels, self.answers = folder / "labels.csv", folder / "answers.csv"
        self._record = folder / "labels.json"

    @classmethod
    def numbered(cls, stem: Path, subject: Subject) -> tuple[list[Self], Self]:
        """Those that have started, in order, and one that has not."""
        found = (path.parents[1] for path in stem.parent.glob(f"{stem.name}-*/run/recipe.json"))
        ends = (path.name.removeprefix(f"{stem.name}-") for path in found)
        numbers = sorted(int(end) for end in ends if end.isdecimal())
        *started, fresh = (
            cls(stem.with_name(f"{stem.name}-{number}"), subject)
            for number in (*numbers, max(numbers, default=0) + 1)
        )
        return started, fresh

    def has_labels(self, table: Table) -> bool:
        return self.labels.exists() and self._recorded().get("key") == _key(table)

    def set_labels(self, table: Table, names: Mapping[int, str]) -> None:
        if not self.has_labels(table):
            write_table(self.labels, [table])
            write_json(self._record, {"key": _key(table), "names": list(names.items())})

    @property
    def names(self) -> dict[int, str]:
        """What the model calls each value, though the class may have been renamed since."""
        return dict(self._recorded().get("names", ()))

    def _recorded(self) -> dict[str, Any]:
        return json.loads(self._record.read_bytes()) if self._record.exists() else {}

    def commands_left(self) -> list[Command]:
        """To train and to predict."""
        subject, folder = self._subject, self.folder
        regions = ["--regions", folder / "regions.reg"] if subject.has_sky_positions else []
        train = [
            "train",
            *self._data,
            *subject.start,
            "--labels",
            self.labels,
            "--out",
            self.run.path,
        ]
        predictions = folder / ("map.tif" if subject.is_map else "predictions.csv")
        predict = ["predict", self.run.path, *self._data, "--out", predictions, "--overwrite"]
        predict += [] if subject.is_map else ["--keep-columns", *regions]
        steps = (train, not self.run.is_finished), (predict, not predictions.exists())
        return [list(map(str, words)) for words, is_needed in steps if is_needed]

    def audit_command(self, size: int) -> Command:
        """To draw it, or else to score the answers."""
        asked = ["--labels", self.answers] if self.audited_ids else ["--audit", size]
        return list(map(str, ["diagnose", self.run.path, *self._data, "--out", self.audit, *asked]))

    @cached_property
    def audited_ids(self) -> list[str]:
        table = self.audit / "audit.csv"
        return read_table(table, as_text=True)["id"].tolist() if table.exists() else []

    def files(self) -> dict[str, Path]:
        """Those that there are to read or download."""
        files = {"report.html": self.run.report, "audit.html": self.audit / "report.html"}
        files |= {name: self.folder / name for name in _PREDICTIONS}
        return {name: path for name, path in files.items() if path.exists()}


def _key(table: Table) -> str:
    return fingerprint([], sorted(zip(table["id"].tolist(), table["label"].tolist(), strict=True)))
