"""From the command to the page, and from the page's decisions to the next command."""

import hashlib
import html
import os
import shlex
import sys
import tempfile
import webbrowser
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rgkeras.console import console
from rgkeras.data.open import Data
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.files import write_text
from rgkeras.inference.model import Model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.labelling.decisions import APPROVED, DECLINED, LABELLING, Decisions
from rgkeras.tables.files import write_table


def open_in_browser(link: str, folder: Path) -> None:
    """Through a private file, since other users of the machine can read a command's arguments."""
    if console.is_terminal and (sys.platform == "darwin" or os.environ.get("DISPLAY")):
        page = folder / ".open.html"
        page.touch(0o600)
        page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">')
        webbrowser.open(page.resolve().as_uri())


@dataclass(frozen=True)
class Handover:
    """`arguments` are those that `train` needs for the same images and featuriser."""

    folder: Path
    arguments: list[str]

    @classmethod
    def of(cls, data: Data, options: DataOptions, folder: Path, model: Model) -> Self:
        paths = data if isinstance(data, list) else [data]
        arguments = [str(each) if isinstance(each, str | os.PathLike) else "DATA" for each in paths]
        for key, value in options.items():
            flag = f"--{key.replace('_', '-')}"
            if isinstance(value, bool):
                arguments.append(flag if value else f"--no-{flag[2:]}")
            else:
                arguments += [word for each in _typed(key, value) for word in (flag, each)]
        if not model.classes and RunFolder(model.folder).is_finished:
            arguments += ["--from", str(model.folder)]
        return cls(folder, arguments)

    def save(self, decisions: Decisions, task: int) -> dict[str, str]:
        """Write a task's table where `train` can read it, under a name that its content decides."""
        names = decisions.names("class")
        if task != LABELLING:
            sought = decisions.names("search").get(task, "")
            names = {APPROVED: sought, DECLINED: f"not {sought}"}
        rows = [
            (n, names[d.value], d.picked) for n, d in decisions.of(task).items() if d.value in names
        ]
        if not rows:
            raise InputError("There is nothing to download yet.")
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "table.csv")
            write_table(path, [dict(zip(("id", "label", "picked"), np.array(rows).T, strict=True))])
            text = path.read_text(encoding="utf-8")
        digest = hashlib.sha256(text.encode()).hexdigest()[:6]
        path = self.folder / f"{'labels' if task == LABELLING else 'found'}-{digest}.csv"
        if not path.exists():
            write_text(path, text)
        run = self.folder / f"run-{digest}"
        command = ["rgkeras", "train", *self.arguments, "--labels", str(path), "--out", str(run)]
        return {"file": path.name, "text": text, "command": shlex.join(command)}


def _typed(key: str, value: Any) -> list[str]:
    """An option's values as they are typed. `classes` is of DATA's labels, not of the new ones."""
    if value is None or key == "classes":
        return []
    if isinstance(value, Mapping):
        return [",".join(f"{role}={name}" for role, name in value.items())]
    if isinstance(value, list | tuple):
        return list(map(str, value)) if key == "image" else [",".join(map(str, value))]
    return [str(value)]
