"""Runs for the studies. A run is named by what it is, so studies share it and resume it."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rgkeras.api.pretrain import pretrain
from rgkeras.api.train import train
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.files import PathLike
from rgkeras.inference.run_folder import RunFolder
from rgkeras.training.recipe import Recipe


def slug(*parts: Any) -> str:
    return "-".join(re.findall(r"[\w.=]+", " ".join(str(part) for part in parts if part)))[:120]


@dataclass(frozen=True, eq=False)
class Bench:
    """One seed's way to train.

    Attributes:
        open_pool: Gives every seed the same pool, so that it is listed and measured once.
    """

    folder: Path
    recipe: Recipe
    settings: Mapping[str, Any]
    seed: int
    open_pool: Callable[[], ImageSet]
    manual_dir: PathLike | None

    @property
    def pool(self) -> ImageSet:
        return self.open_pool()

    def open(self, name: str) -> ImageSet:
        return open_data(name, manual_dir=self.manual_dir)

    def featuriser(self, images: ImageSet) -> Path:
        out = self._place("featuriser", _tag(images))
        pretrain(images, out, **self._common)
        return out

    def supervised(self, data: str, labels: int | None, test: str | None = None) -> RunFolder:
        out = self._place(data, labels or "all", "supervised")
        train(data, out, labels=labels, no_pool=True, test=test, **self._common)
        return RunFolder(out)

    def with_pool(
        self, data: str, labels: int | None, pool: ImageSet | None = None, test: str | None = None
    ) -> RunFolder:
        """With no `pool`, the images whose labels are hidden are the pool."""
        out = self._place(data, labels or "all", "pool", pool and _tag(pool))
        start = self.featuriser(pool or self.open(data)) if self.recipe.pretrains else None
        train(data, out, labels=labels, pool=pool, test=test, start_from=start, **self._common)
        return RunFolder(out)

    @property
    def _common(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.name,
            "settings": self.settings,
            "seed": self.seed,
            "manual_dir": self.manual_dir,
        }

    def _place(self, *parts: Any) -> Path:
        return self.folder / slug(*parts, f"seed{self.seed}")


def _tag(images: ImageSet) -> str:
    """Readable, and different for each choice of images."""
    digest = hashlib.sha256(json.dumps(images.ids.tolist()).encode()).hexdigest()
    return f"{Path(images.name).stem[:30]} {len(images)} {digest[:6]}"
