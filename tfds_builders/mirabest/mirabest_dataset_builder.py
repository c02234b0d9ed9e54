"""MiraBest: FIRST cutouts of radio galaxies with Fanaroff-Riley classes."""

import re
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from tfds_builders.base import CUTOUT_SHAPE, BaseBuilder, Example, Splits, number, png
from tfds_builders.batches import read_batches

# The digits are the class (3 is hybrid), the confidence (0 is confident) and the morphology.
CODES = ("100", "102", "104", "110", "112", "200", "201", "210", "300", "310")
_CLASSES = {"1": "FRI", "2": "FRII"}
_FILE_NAME = re.compile(r"\d+_([\d.]+)([+-][\d.]+)_([\d.]+)_([\d.]+)\.png")


class Builder(BaseBuilder):
    HOMEPAGE = "https://doi.org/10.5281/zenodo.4288837"
    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name="all", description="FRI and FRII; hybrids are dropped."),
        tfds.core.BuilderConfig(name="confident", description="FRI and FRII, Confident only."),
        tfds.core.BuilderConfig(name="uncertain", description="FRI and FRII, Uncertain only."),
        tfds.core.BuilderConfig(name="codes", description="Every source, in ten classes."),
    ]

    def features(self) -> dict[str, Any]:
        classes = CODES if self.builder_config.name == "codes" else _CLASSES.values()
        return {
            "image": tfds.features.Image(shape=CUTOUT_SHAPE),
            "label": tfds.features.ClassLabel(names=list(classes)),
            "ra": number("Degrees."),
            "dec": number("Degrees."),
            "size": number("Arcseconds."),
            "redshift": number("Of the host galaxy."),
            "confident": np.bool_,
            "code": np.int64,
        }

    def read_splits(self, source: Path, notes: list[str]) -> Splits:
        splits: dict[str, list[Example]] = {"train": [], "test": []}
        for split, (pixels, index, path) in read_batches(source, ("labels", "filenames")):
            code, name = CODES[index], PurePosixPath(path).name
            if label := self._label(code):
                ra, dec, redshift, size = map(float, _FILE_NAME.findall(name)[0])
                splits[split].append(
                    {"id": name, "image": png(pixels), "label": label, "code": int(code)}
                    | {"ra": ra, "dec": dec, "size": size, "redshift": redshift}
                    | {"confident": code[1] == "0"}
                )
        return splits

    def _label(self, code: str) -> str | None:
        """None for a source that this config leaves out."""
        config = self.builder_config.name
        if config == "codes":
            return code
        wanted = config in ("all", "confident" if code[1] == "0" else "uncertain")
        return _CLASSES.get(code[0]) if wanted else None
