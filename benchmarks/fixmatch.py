"""The recipe `tang-fixmatch`, beside the same work done as the paper's code does it.

    python benchmarks/fixmatch.py [fixmatch supervised inference]

A step has 20 labelled and 140 unlabelled simulated galaxies, and includes their augmentation. Ours
is the method that `train` builds, fed from its files on disk. An epoch of a whole run is three
steps, and ours also has validation, logging and checkpoints. Inference is of 200 images.
"""

import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import apart, hardware, if_bfloat16, race, show

from rgkeras.data.preparation import FIRST
from rgkeras.parallel import in_order
from rgkeras.recipes.tang_fixmatch.recipe import TangFixMatch
from tfds_builders.simulated_galaxies.simulation import simulate

Work = Callable[[], object]

LABELLED, POOL, INFERRED = 20, 140, 200
STEPS_AN_EPOCH = 3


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
    from rgkeras.training.sets.inputs import read_inputs
    from rgkeras.training.sets.subsets import Subsets

    images = open_data((galaxies(1000), np.arange(1000) % 2))
    stored = read_inputs(images, (), None, FIRST).data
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


def pytorch_epoch() -> Work:
    step = pytorch_step(pool=True)
    return lambda: [step() for _ in range(STEPS_AN_EPOCH)]


def our_epoch(run: Path) -> Work:
    """Of `train` itself, which waits after each epoch so that the two can take turns."""
    from rgkeras import api
    from rgkeras.training.stage import _Recorder

    turn, record = threading.Barrier(2), _Recorder.on_epoch_end
    _Recorder.on_epoch_begin = lambda *_: turn.wait()
    _Recorder.on_epoch_end = lambda *arguments: (record(*arguments), turn.wait())
    train = partial(api.train, "simulated_galaxies", run, recipe="tang-fixmatch", labels=50)
    threading.Thread(target=train, daemon=True).start()
    return lambda: (turn.wait(), turn.wait())


def steps(pool: bool) -> dict[str, Callable[[], Work]]:
    ours = partial(our_step, pool)
    return {
        "PyTorch and Pillow": partial(pytorch_step, pool),
        "rgkeras": ours,
        **if_bfloat16({"rgkeras, `precision=float32`": partial(ours, precision="float32")}),
        "rgkeras, `augment=keras-cv`": partial(ours, augment="keras-cv"),
    }


def fixmatch(run: Path) -> None:
    show("FixMatch step", race(steps(pool=True), calls=2))
    epochs = {"PyTorch and Pillow": pytorch_epoch, "rgkeras": partial(our_epoch, run)}
    show("An epoch of a whole run", race(epochs, rounds=11, calls=2))
    print(f"\nAugmentation is {apart(augmentation_share):.0%} of the baseline's step.")


def supervised(run: Path) -> None:
    show("Supervised step", race(steps(pool=False), calls=15))


def inference(run: Path) -> None:
    apart(train_briefly, run)
    show("Inference", race({"PyTorch": pytorch_inference, "rgkeras": partial(our_inference, run)}))


def main() -> None:
    print(hardware())
    parts = {part.__name__: part for part in (fixmatch, supervised, inference)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


def augmentation_share() -> float:
    import torch_fixmatch

    return torch_fixmatch.augmentation_share(galaxies(LABELLED), galaxies(POOL))


if __name__ == "__main__":
    main()
