"""Whether training `radio`'s whole network beats a head on the shipped featuriser, left frozen.

    python benchmarks/fine_tuning.py many_labels --data DIR --seeds 0 1
    python benchmarks/fine_tuning.py other_surveys --data DIR --seeds 0 1 2 3 4

DIR is as for radio.py. No test split is used.
"""

from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
from radio import Rows, folder, mirabest, outside
from seeds import main

from rgkeras import api
from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Status
from rgkeras.diagnostics.metrics import score
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.methods import FixMatch, Supervised
from rgkeras.recipes.radio.network import polar_encoder
from rgkeras.recipes.radio.random_view import RandomRadioView
from rgkeras.recipes.radio.recipe import VIEW_FIELDS, Radio
from rgkeras.recipes.radio.smoothing import are_large, smoothed
from rgkeras.training.network_trainer import load_keras_model
from rgkeras.training.sets.splits import folds, stratified_order
from rgkeras.training.simclr_trainer import one_cycle

SHIPPED = load_model("mirabest")
BATCH, STEPS, RATE = 32, 200, 1e-3


def view(strength: float) -> RandomRadioView:
    scaled = {name: strength * getattr(Radio, name) for name in VIEW_FIELDS}
    return RandomRadioView(scaled | {"bend": 0, "axis_ratio": 0})


def read(images: ImageSet) -> tuple[ImageSet, Array, Array]:
    prepared = images.read(SHIPPED.preparation)
    kept = prepared.status != Status.BLANK
    truth = np.unique(images.labels[kept], return_inverse=True)[1]
    return images[kept], prepared.pixels[kept], truth


def tuned(pixels: Array, labels: Array, pool: Array | None) -> keras.Model:
    encoder = polar_encoder(Radio.members)
    shipped = load_keras_model(RunFolder(SHIPPED.folder))
    encoder.set_weights(shipped.get_layer("encoder").get_weights())
    logits = keras.layers.Dense(int(labels.max()) + 1, kernel_initializer="zeros")
    network, weak = keras.Sequential([encoder, logits]), view(0.5)
    if pool is None:
        method, more = Supervised(network, weak), {}
    else:
        method, more = FixMatch(network, weak, view(1), pool_ratio=2), {"pool": pool}
    method.compile(one_cycle(RATE, STEPS, Radio.weight_decay), jit_compile=False)
    rows = np.resize(np.arange(len(labels)), STEPS * BATCH)
    method.fit(pixels[rows], labels[rows], batch_size=BATCH, verbose=0, **more)
    return method


def answers(known: ImageSet, where: Path, pixels: Array, seed: int = 0, **settings: int) -> Array:
    api.train(known, where, start_from="mirabest", settings=settings, seed=seed)
    return load_model(where).run(pixels).probabilities


def many_labels(out: Path, seed: int, data: Path) -> Rows:
    """Five-fold."""
    for name, given in {"MiraBest": mirabest(data), "Outside": outside(data)}.items():
        images, pixels, truth = read(given)
        for kind, settings in {"frozen": {"tune_epochs": 0}, "default": {}}.items():
            found = np.zeros((len(truth), len(images.classes)))
            for number, held in enumerate(folds(truth, np.arange(len(truth)), 5, seed)):
                where = folder(out, f"{name} {kind} {number}", seed)
                found[held] = answers(images[~held], where, pixels[held], seed, **settings)
            scores = score(found, images.labels, images.classes)
            yield name, f"{kind}: accuracy", scores["accuracy"]
            yield name, f"{kind}: calibration error", scores["calibration_error"]


def other_surveys(out: Path, seed: int, data: Path) -> Rows:
    """50 of MiraBest's labels, and a pool from elsewhere. The score is balanced, on that pool."""
    keras.utils.set_random_seed(seed)
    images, pixels, truth = read(mirabest(data))
    known, others = np.split(stratified_order(truth, seed), [50])
    alone = tuned(pixels[known], truth[known], None)
    for name, pool, hidden in _pools(pixels[others], truth[others], outside(data)):
        fixmatch = tuned(pixels[known], truth[known], pool)
        for column, found in {
            "frozen": answers(images[known], folder(out, "fifty", seed), pool),
            "tuned": alone.predict(pool, verbose=0),
            "FixMatch": fixmatch.predict(pool, verbose=0),
        }.items():
            yield name, column, np.mean([np.mean(found[hidden == n, n] > 0.5) for n in (0, 1)])


def _pools(pixels: Array, truth: Array, others: ImageSet) -> Iterator[tuple[str, Array, Array]]:
    yield "Outside FRIs and FRIIs", *read(others[np.isin(others.labels, SHIPPED.classes)])[1:]
    large = are_large(pixels)
    yield "MiraBest's large galaxies, smoothed to 15″", smoothed(pixels[large]), truth[large]


if __name__ == "__main__":
    main(__doc__, many_labels, other_surveys)
