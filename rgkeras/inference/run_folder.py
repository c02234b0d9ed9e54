"""The folder that training writes and everything else reads."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.errors import InputError
from rgkeras.files import clear_litter, refuse_foreign_folder, sole_writer, write_json

FORMAT = 4

# Each measure of a stage of training, as (epoch, value) pairs.
History = dict[str, list[tuple[int, float]]]


def check_format(stored: dict[str, Any], source: Path) -> None:
    if stored.get("format") not in range(1, FORMAT + 1):
        raise InputError(
            f"{source} has format {stored.get('format')}, and this rgkeras reads format {FORMAT} "
            "and earlier; upgrade rgkeras."
        )


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); {remedy}.") from None
    check_format(stored, path)
    return stored


class RunFolder:
    """`recipe.json` is written first and `metrics.json` last: a run that has both is finished."""

    def __init__(self, path: Path) -> None:
        self.path, self.report = path, path / "report.html"
        self.keras_model, self.onnx_model = path / "model.keras", path / "model.onnx"
        self.reference = path / "reference.npz"
        # Only in an export whose graph answers otherwise than the one that made its reference.
        self.reference_model = path / "reference.onnx"
        self.origin = path / "origin.json"  # Only in an export, which lacks the two records.
        self.tensorboard, self.checkpoints = path / "tensorboard", path / "checkpoints"

    @property
    def is_started(self) -> bool:
        return (self.path / "recipe.json").exists()

    @property
    def is_finished(self) -> bool:
        return (self.path / "metrics.json").exists()

    @property
    def model_files(self) -> list[Path]:
        """Those without which the run is of no use."""
        records = (self.path / name for name in ("recipe.json", "metrics.json"))
        return [self.keras_model, self.onnx_model, self.reference, self.origin, *records]

    def record(self) -> dict[str, Any]:
        return read_json(self.path / "recipe.json", "train again")

    def metrics(self) -> dict[str, Any]:
        return read_json(self.path / "metrics.json", "train again")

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
            clear_litter(self.checkpoints)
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
