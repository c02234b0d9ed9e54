"""CELESTIAL (Kotha et al.): SimCLR on RESISC45, and then a few labels of UC Merced."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from rgkeras.errors import InputError
from rgkeras.inference.run_folder import RunFolder
from rgkeras.studies.study import Measured, Point, Study, line
from rgkeras.training.recipe import SimCLRRecipe

if TYPE_CHECKING:
    from rgkeras.studies.bench import Bench

RESISC45 = "nwpu_resisc45"
ORIGINALS, VIEWS = 8, 3


def views(bench: Bench, count: float) -> Measured:
    from rgkeras.recipes import trainer_for
    from rgkeras.training.simclr_trainer import SimCLRTrainer

    if not isinstance(bench.recipe, SimCLRRecipe):
        raise InputError(f"Recipe {bench.recipe.name} draws no views; leave out --recipe.")
    images = bench.pool[np.random.default_rng(bench.seed).permutation(len(bench.pool))[:ORIGINALS]]
    preparation = bench.recipe.adapt(images.preparation())
    trainer = trainer_for(bench.recipe, preparation, RunFolder(bench.folder), bench.seed)
    assert isinstance(trainer, SimCLRTrainer)
    view, originals = trainer.contrastive_view(), images.read(preparation).pixels
    drawn = {f"view {n + 1}": view(originals, training=True) for n in range(int(count))}
    for series, pixels in {"original": originals, **drawn}.items():
        for name, image in zip(images.ids.tolist(), np.clip(pixels, 0, 255), strict=True):
            yield Point(series, name, ""), (image.astype(np.uint8), preparation)


def neighbour_curve(bench: Bench, share: float) -> Measured:
    from rgkeras.api.evaluate import evaluate

    order = np.random.default_rng(bench.seed).permutation(len(bench.pool))
    images = bench.pool[np.sort(order[: round(share * len(order))])]
    scores = evaluate(bench.featuriser(images), bench.open(f"{RESISC45}:validation+test"))
    for k, accuracy in enumerate(scores["neighbour_accuracy"], 1):
        yield Point(f"{len(images):,} unlabelled images", k, "accuracy"), accuracy


def few_labels(bench: Bench, labels: float) -> Measured:
    data, count = "ucmerced_landuse", int(labels)
    runs = {
        "pretrained": bench.with_pool(data, count, bench.pool),
        "supervised": bench.supervised(data, count),
    }
    for series, run in runs.items():
        yield Point(series, labels, "accuracy"), run.metrics()["test"]["accuracy"]


def label_saving(means: Mapping[Point, float]) -> dict[str, float]:
    """Where the supervised line first reaches the pretrained one's start, if it does."""
    (fewest, target), *_ = line(means, "pretrained", "accuracy").items()
    labels, accuracy = np.array([*line(means, "supervised", "accuracy").items()]).T
    if accuracy.max() < target:
        return {}
    needed = np.exp(np.interp(target, np.maximum.accumulate(accuracy), np.log(labels)))
    return {"times the labels that supervised needs": needed / fewest}


STUDIES = (
    Study(
        "celestial3",
        "CELESTIAL's views",
        {"celestial": 0.2},
        views,
        "views",
        (VIEWS,),
        panels=(),
        pool=RESISC45,
    ),
    Study(
        "celestial4",
        "The k-th nearest neighbour, by the amount of unlabelled data",
        {"earth": 10, "celestial": 10},
        neighbour_curve,
        "share of the pool",
        (0.06, 0.12, 0.25, 0.5, 1),
        across="k",
        pool=f"{RESISC45}:train",
    ),
    Study(
        "celestial5",
        "Few labels of UC Merced, and the claim that a third are enough",
        {"earth": 12, "celestial": 6},
        few_labels,
        "labels",
        (84, 168, 252, 504, 1680),
        pool=f"{RESISC45}:train+validation+test",
        conclude=label_saving,
    ),
)
