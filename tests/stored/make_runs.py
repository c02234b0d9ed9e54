"""Store a tiny run of each recipe but `radio`, which `make_archive.py` stores, and its featuriser.

    python -m tests.stored.make_runs tests/stored/runs-2.tar.xz

Run it once for each new format, and never replace an archive.
"""

import tempfile
from pathlib import Path

import numpy as np

from rgkeras import api
from tests.backbones import save_dinov2, save_scenes
from tests.stored.make_archive import archive_of
from tfds_builders.simulated_galaxies.simulation import simulate

BRIEF = {"pretrain_epochs": 1, "pretrain_epoch_steps": 4, "pretrain_batch_size": 8}


def store_runs():
    scenes = save_scenes(Path("scenes"), each=4)
    with tempfile.TemporaryDirectory(dir=".") as backbone:
        pretrained = {
            "earth": {"backbone": save_dinov2(Path(backbone).name), "size": 28},
            "earth-scratch": {**BRIEF, "size": 32, "width": 8},
            "celestial": {**BRIEF, "size": 16, "epochs": 2},
        }
        for recipe, settings in pretrained.items():
            start = Path(recipe, "featuriser")
            api.pretrain(scenes, start, recipe=recipe, settings=settings)
            later = {"epochs": 2} if recipe == "celestial" else None
            api.train(scenes, Path(recipe, "run"), labels=6, start_from=start, settings=later)
            answers(recipe, scenes)

    galaxies = [simulate(7, number) for number in range(16)]
    np.save("galaxies.npy", pixels := np.stack([each.pixels for each in galaxies]))
    labels, settings = [each.label for each in galaxies], {"epochs": 2, "pool_ratio": 1}
    api.train(
        (pixels, labels), "tang-fixmatch/run", labels=8, recipe="tang-fixmatch", settings=settings
    )
    answers("tang-fixmatch", "galaxies.npy")


def answers(recipe, data):
    rows = api.predict(Path(recipe, "run"), data)
    np.savez(Path(recipe, "expected.npz"), data=str(data), **rows)


if __name__ == "__main__":
    archive_of(store_runs)
