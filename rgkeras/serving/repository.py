"""The models under a folder, kept up to date while they are served."""

from pathlib import Path

import numpy as np
from fastapi import HTTPException

from rgkeras.console import log
from rgkeras.data.image_set import Status
from rgkeras.files import fingerprint
from rgkeras.inference.model import Model
from rgkeras.inference.scan import judge
from rgkeras.inference.versions import versions

VERSIONS_KEPT = 2  # The newest, and one for clients that are pinned to the last.


class Repository:
    """`refresh` swaps in a whole new table, so that readers need no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.models: dict[str, dict[int, Model]] = {}
        # What each version's files were like when last tried, and what came of it.
        self._tried: dict[Path, tuple[str, Model | None]] = {}

    def refresh(self) -> None:
        # A model may be named by a number. Its folder then holds versions in turn.
        is_one_model = any(not versions(each) for each in versions(self.folder).values())
        folders = [self.folder.resolve()] if is_one_model else sorted(self.folder.glob("[!.]*"))
        tried: dict[Path, tuple[str, Model | None]] = {}
        models: dict[str, dict[int, Model]] = {}
        for folder in folders:
            loaded: dict[int, Model] = {}
            for number, path in reversed(versions(folder).items()):
                if len(loaded) == VERSIONS_KEPT:
                    break
                state, earlier = fingerprint(sorted(path.glob("*"))), self._tried.get(path)
                tried[path] = earlier if earlier and earlier[0] == state else (state, _load(path))
                if model := tried[path][1]:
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


def _load(version: Path) -> Model | None:
    try:
        model = Model(version)
        judge(model, np.zeros((1, *model.preparation.shape), np.uint8), np.array([Status.OK]))
    except Exception as error:  # Whatever is wrong with one version, the others keep serving.
        log.warning(f"Skipping {version}: {error}")
        return None
    log.info(f"Serving {version}.")
    return model
