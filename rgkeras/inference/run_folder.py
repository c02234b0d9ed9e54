"""The folder that training writes and everything else reads."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.errors import InputError
from rgkeras.files import refuse_foreign_folder, sole_writer, write_json

FORMAT = 1

# Each measure of a stage of training, as (epoch, value) pairs.
History = dict[str, list[tuple[int, float]]]


def check_format(stored: dict[str, Any], source: Path) -> None:
    if stored.get("format") != FORMAT:
        raise InputError(
            f"{source} has format {stored.get('format')}, and this rgkeras reads format {FORMAT}; "
            "upgrade rgkeras."
        )


@dataclass(frozen=True)
class RunFolder:
    """`recipe.json` is written first and `metrics.json` last: a run that has both is finished."""

    path: Path

    @property
    def keras_model(self) -> Path:
        return self.path / "model.keras"

    @property
    def onnx_model(self) -> Path:
        return self.path / "model.onnx"

    @property
    def reference(self) -> Path:
        return self.path / "reference.npz"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def is_started(self) -> bool:
        return (self.path / "recipe.json").exists()

    @property
    def is_finished(self) -> bool:
        return (self.path / "metrics.json").exists()

    def record(self) -> dict[str, Any]:
        return self._read("recipe.json")

    def metrics(self) -> dict[str, Any]:
        return self._read("metrics.json")

    def checkpoint(self, stage: str) -> Path:
        return self.checkpoints / f"{stage}.npz"

    def history(self, stage: str) -> History:
        with np.load(self.checkpoint(stage)) as stored:
            return json.loads(stored["history"].item())

    def write_record(self, record: dict[str, Any]) -> None:
        write_json(self.path / "recipe.json", {"format": FORMAT, **record})

    def finish(self, metrics: dict[str, Any]) -> None:
        write_json(self.path / "metrics.json", {"format": FORMAT, **metrics})

    def require_finished(self) -> None:
        if not self.is_started:
            raise InputError(f"{self.path} is not a run folder; give the --out of a finished run.")
        if not self.is_finished:
            raise InputError(f"{self.path} is unfinished; repeat the command that started it.")

    def refuse_if_foreign(self) -> None:
        refuse_foreign_folder(self.path, "recipe.json", "a run folder")

    @contextmanager
    def claim(self, record: dict[str, Any]) -> Iterator[None]:
        """Be the folder's only writer, provided that any work in it has the same `identity`."""
        self.refuse_if_foreign()
        with sole_writer(self.path / ".lock", self.path):
            if self.is_finished or any(self.checkpoints.glob("[!.]*")):
                self._require_same(json.loads(json.dumps(record["identity"])))
            else:
                self.write_record(record)
            yield

    def _require_same(self, identity: dict[str, Any]) -> None:
        earlier = self.record()["identity"]
        differences = [key for key in identity | earlier if identity.get(key) != earlier.get(key)]
        if differences:
            named = ["recipe"] if "recipe" in differences else differences
            raise InputError(
                f"{self.path} holds a run that differs in {', '.join(named)}; "
                "choose another --out, or delete that folder."
            )

    def _read(self, name: str) -> dict[str, Any]:
        try:
            stored = json.loads((self.path / name).read_text(encoding="utf-8"))
        except ValueError as error:
            raise InputError(f"{self.path / name} is damaged ({error}); train again.") from None
        check_format(stored, self.path / name)
        return stored
