"""The recipe `tang-fixmatch`, beside the same work done as the paper's code does it.

    python benchmarks/fixmatch.py

A step has 20 labelled and 140 unlabelled simulated galaxies, and includes their augmentation. Ours
is the method that `train` builds, fed from its files on disk. Inference is of 200 images.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import apart, hardware, race, show

from rgkeras.data.preparation import FIRST
from rgkeras.parallel import in_order
from rgkeras.recipes.tang_fixmatch.recipe import TangFixMatch
from tfds_builders.simulated_galaxies.simulation import simulate

Work = Callable[[], object]

LABELLED, POOL, INFERRED = 20, 140, 200


def galaxies(count: int) -> np.ndarray:
    return np.stack([simulate(1, index).pixels for index in range(count)])


def pytorch_step(pool: bool) -> Work:
    import torch_fixmatch

    labels = np.arange(LABELLED) % 2
    return torch_fixmatch.training(galaxies(LABELLED), labels, galaxies(POOL) if pool else None)


def pytorch_inference() -> Work:
    import torch_fixmatch

    return torch_fixmatch.inference(galaxies(INFERRED))


def our_step(pool: bool, **settings: Any) -> Work:
    import keras

    from rgkeras.data.open import open_data
    from rgkeras.inference.run_folder import RunFolder
    from rgkeras.methods.batches import batches
    from rgkeras.recipes.tang_fixmatch.trainer import TangFixMatchTrainer
    from rgkeras.training.sets.inputs import gather
    from rgkeras.training.sets.subsets import Subsets

    images = open_data((galaxies(1000), np.arange(1000) % 2))
    stored = gather(images, (), None, FIRST).data
    known, nothing = stored.subset(slice(50)), stored.subset(slice(0))
    subsets = Subsets(known, nothing, stored.without(known) if pool else nothing)
    trainer = TangFixMatchTrainer(TangFixMatch(**settings), FIRST, RunFolder(Path()), 0)
    with trainer.seeded():
        method: Any = trainer.new_method(subsets)
        method.compile(keras.optimizers.Adam(5e-4), jit_compile=False)
    tables = known, subsets.targets(known)
    stream = iter(
        method.batches(*tables, subsets.pool, LABELLED, 0) if pool else batches(tables, LABELLED, 0)
    )
    method.make_train_function()
    return lambda: float(method.train_function(stream)["loss"])


def train_briefly(run: Path) -> None:
    from rgkeras import api

    data = galaxies(40), np.arange(40) % 2
    api.train(data, run, recipe="tang-fixmatch", no_pool=True, settings={"epochs": 1})


def our_inference(run: Path) -> Work:
    from rgkeras.inference.model import load_model

    model, chunks = load_model(run), np.split(galaxies(INFERRED), 25)
    return lambda: list(in_order(model.run, chunks))


def main() -> None:
    print(hardware())
    for title, pool, calls in (("FixMatch step", True, 3), ("Supervised step", False, 30)):
        contenders = {
            "PyTorch and Pillow": partial(pytorch_step, pool),
            "rgkeras": partial(our_step, pool),
            "rgkeras, `precision=float32`": partial(our_step, pool, precision="float32"),
            "rgkeras, `augment=keras-cv`": partial(our_step, pool, augment="keras-cv"),
        }
        show(title, race(contenders, calls=calls))
    with tempfile.TemporaryDirectory() as folder:
        apart(train_briefly, Path(folder))
        contenders = {"PyTorch": pytorch_inference, "rgkeras": partial(our_inference, Path(folder))}
        show("Inference", race(contenders))
    print(f"\nAugmentation is {apart(augmentation_share):.0%} of the baseline's FixMatch step.")


def augmentation_share() -> float:
    import torch_fixmatch

    return torch_fixmatch.augmentation_share(galaxies(LABELLED), galaxies(POOL))


if __name__ == "__main__":
    main()
