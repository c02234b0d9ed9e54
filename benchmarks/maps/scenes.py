"""The scenes with a class for every pixel, and what the benchmarks of maps share."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier

from rgkeras import api
from rgkeras.arrays import Array
from rgkeras.console import log

NAMES = ("north_carolina", "dubai_1", "dubai_3", "dubai_4")
DRAWS = range(10)

log.setLevel(logging.ERROR)


@dataclass
class Scene:
    """A folder with `scene.tif` and `reference.tif`. Pixels go by their number in rows."""

    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / "scene.tif"

    @cached_property
    def bands(self) -> Array:
        with rasterio.open(self.file) as file:
            return file.read()

    @cached_property
    def pixels(self) -> Array:
        return np.ascontiguousarray(self.bands.reshape(len(self.bands), -1).T, np.float32)

    @cached_property
    def truth(self) -> Array:
        with rasterio.open(self.folder / "reference.tif") as file:
            return file.read(1).ravel()

    def draw(self, count: int, seed: int) -> Array:
        return np.random.default_rng(seed).choice(np.flatnonzero(self.truth), count, replace=False)

    def numbers(self, ids: Array) -> Array:
        x, y = np.array([name.rpartition("#x")[2].split("_y") for name in ids], int).T
        return y * self.bands.shape[2] + x

    def table(self, drawn: Array) -> dict[str, Any]:
        y, x = np.divmod(drawn, self.bands.shape[2])
        ids = [f"scene.tif#x{x}_y{y}" for x, y in zip(x, y, strict=True)]
        return {"id": ids, "label": self.truth[drawn].astype(str)}

    def forest(self, drawn: Array, **settings: Any) -> RandomForestClassifier:
        forest = RandomForestClassifier(random_state=0, **settings)
        return forest.fit(self.pixels[drawn], self.truth[drawn])

    def mapped(self, run: Path) -> Array:
        """Each pixel's class by `predict`, or 0."""
        api.predict(run, self.file, run / "map.tif", overwrite=True)
        with rasterio.open(run / "map.tif") as file:
            names = [int(name) for tag, name in sorted(file.tags(1).items()) if "CLASS" in tag]
            return np.take([0, *names], file.read(1).ravel())


def scenes(data: Path) -> Iterator[Scene]:
    return (Scene(data / "land_cover" / name) for name in NAMES)


def mean(values: Array, form: str = ".1f") -> str:
    """With its standard error."""
    return f"{np.mean(values):{form}} ± {np.std(values, ddof=1) / len(values) ** 0.5:{form}}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
