"""Simulated FRI and FRII galaxies, for trying things out with nothing to download."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from tfds_builders.base import CUTOUT_SHAPE, BaseBuilder, Example, Splits, number, png
from tfds_builders.simulated_galaxies.simulation import CLASSES, simulate

SEED = 0
INDICES = {"train": range(1000), "test": range(1000, 1300)}


class Builder(BaseBuilder):
    def features(self) -> dict[str, Any]:
        return {
            "image": tfds.features.Image(shape=CUTOUT_SHAPE),
            "label": tfds.features.ClassLabel(names=CLASSES),
            "size": number("Arcseconds."),
        }

    def read_splits(self, source: Path, notes: list[str]) -> Splits:
        notes.append("simulated")
        return {split: _examples(indices) for split, indices in INDICES.items()}


def _examples(indices: range) -> Iterator[Example]:
    for index in indices:
        pixels, label, size = simulate(SEED, index)
        yield {
            "id": f"simulated_{index:04}.png",
            "image": png(pixels),
            "label": label,
            "size": size,
        }
