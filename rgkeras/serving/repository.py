"""The models under a folder, kept up to date while they are served."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fastapi import HTTPException

from rgkeras.console import log
from rgkeras.data.image_set import Status
from rgkeras.files import fingerprint
from rgkeras.inference.model import Model
from rgkeras.inference.scan import judge
from rgkeras.inference.versions import versions

VERSIONS_KEPT = 2  # The newest, and one for clients that are pinned to the last.
SECONDS_TO_RETRY = 60  # A version that failed may have met a passing fault of the machine.


class _Tried(NamedTuple):
    """What a version's files were like, what came of loading them, and how long that holds."""

    state: str
    model: Model | None
    until: float


class Repository:
    """`refresh` swaps in a whole new table, so that readers need no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.models: dict[str, dict[int, Model]] = {}
        self._tried: dict[Path, _Tried] = {}

    def refresh(self) -> None:
        # A model may be named by a number. Its folder then holds versions in turn.
        is_one_model = any(not versions(each) for each in versions(self.folder).values())
        folders = [self.folder.resolve()] if is_one_model else sorted(self.folder.glob("[!.]*"))
        tried: dict[Path, _Tried] = {}
        models: dict[str, dict[int, Model]] = {}
        for folder in folders:
            loaded: dict[int, Model] = {}
            for number, path in reversed(versions(folder).items()):
                if len(loaded) == VERSIONS_KEPT:
                    break
                state, earlier = fingerprint(sorted(path.glob("*"))), self._tried.get(path)
                is_known = earlier and earlier.state == state and time.monotonic() < earlier.until
                tried[path] = earlier if earlier and is_known else _load(path, state)
                if model := tried[path].model:
                    loaded[number] = model
            if loaded:
                models[folder.name] = loaded
        self._tried, self.models = tried, models

    def matching(self, name: str, version: str | None) -> dict[int, Model]:
        """One version of a model, or else all of them, newest first."""
        if (loaded := self.models.get(name)) is None:
            raise HTTPException(404, f"There is no model {name!r}; see /v1/models.")
        if version is None:
            return loaded
        if chosen := {n: model for n, model in loaded.items() if str(n) == version.lstrip("0")}:
            return chosen
        raise HTTPException(404, f"{name} has no version {version!r}; it has {list(loaded)}.")

    def find(self, name: str, version: str | None) -> tuple[int, Model]:
        return next(iter(self.matching(name, version).items()))


def _load(version: Path, state: str) -> _Tried:
    try:
        model = Model(version)
        judge(model, np.zeros((1, *model.preparation.shape), np.uint8), np.array([Status.OK]))
    except Exception as error:  # Whatever is wrong with one version, the others keep serving.
        log.warning(f"Skipping {version}: {error}")
        return _Tried(state, None, time.monotonic() + SECONDS_TO_RETRY)
    log.info(f"Serving {version}.")
    return _Tried(state, model, np.inf)
