"""What the pool gains, and whether intervals hold, where classes differ greatly in size.

    python benchmarks/lopsided.py pool --data DIR

DIR is as for earth.py and radio.py, with resisc45_more and land_cover. Each seed draws an archive
whose class sizes fall evenly in the logarithm, and then its labels. With every third seed, the
labels of one class are left out. The trainers are called directly, so that no model is saved.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import radio
import rasterio
from scipy.special import softmax
from seeds import main

from rgkeras import api
from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.diagnostics.diagnosis import Archive, Diagnosis, Known
from rgkeras.diagnostics.metrics import score, wilson_interval
from rgkeras.diagnostics.neighbours import NoveltyScale
from rgkeras.diagnostics.picking import Picked
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes import named_recipe, trainer_for
from rgkeras.training.network_trainer import in_batches
from rgkeras.training.sets.inputs import read_inputs
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets

Rows = Iterator[tuple[str, str, float]]

# The most images of one class. Only twelve classes of the RESISC45 sample have over forty.
LARGEST = {"UC Merced": 80, "RESISC45": 150, "MiraBest": 500}
EARTH = [(source, ratio) for source in ("UC Merced", "RESISC45") for ratio in (15, 40)]


def labelled_sets(source: str, data: Path) -> list[ImageSet]:
    match source:
        case "UC Merced":
            return [open_data("ucmerced_landuse", manual_dir=data)]
        case "RESISC45":
            more = open_data(data / "resisc45_more")
            kept = np.concatenate([np.flatnonzero(more.labels == c)[:125] for c in more.classes])
            return [open_data("nwpu_resisc45", manual_dir=data), more[kept]]
        case "MiraBest":
            return [radio.mirabest(data)]
        case "Outside galaxies":
            return [radio.outside(data)]
    tiles = open_data(data / "land_cover/north_carolina/scene.tif", tile=16)
    with rasterio.open(data / "land_cover/north_carolina/reference.tif") as reference:
        at_centres = reference.read(1)[tiles.columns["y"] + 8, tiles.columns["x"] + 8]
    return [replace(tiles, labels=at_centres.astype(str))[at_centres > 0]]


class Fitted(NamedTuple):
    """Of the labelled images, and then of the hidden ones."""

    subsets: Subsets
    hidden: StoredImages
    embeddings: Array
    probabilities: Array
    held_out: Array

    def scores(self) -> dict[str, Any]:
        count = len(self.subsets.labelled)
        return score(self.probabilities[count:], self.hidden.labels, self.subsets.classes)


@cache
def prepared(out: Path, data: Path, source: str, recipe: str) -> tuple[Any, StoredImages]:
    """One featuriser serves every draw, and the runs with no pool too: it sees no label."""
    first, *others = sets = labelled_sets(source, data)
    preparation = named_recipe(recipe).adapt(first.preparation())
    trainer: Any = trainer_for(named_recipe(recipe), preparation, RunFolder(out / "unused"), 0)
    if recipe != "earth":
        featuriser = out / f"{source}-{recipe}".replace(" ", "-")
        api.pretrain(first, featuriser, recipe=recipe)
        trainer.load(RunFolder(featuriser))
    inputs = read_inputs(first, others, None, preparation)
    images = inputs.data + inputs.named_pool if inputs.named_pool else inputs.data
    labels = np.concatenate([each.labels for each in sets])[images.rows]
    return trainer, replace(images, labels=labels, ids=images.rows.astype(str))


def lopsided(images: StoredImages, largest: int, ratio: int, seed: int) -> StoredImages:
    random = np.random.default_rng([seed, ratio])
    classes, counts = np.unique(images.labels, return_counts=True)
    order = random.permutation(len(classes))
    order = order[np.argsort(counts[order] < 0.8 * largest, kind="stable")]
    sizes = np.geomspace(largest, largest / ratio, len(classes)).round().astype(int)
    members = (random.permutation(np.flatnonzero(images.labels == c)) for c in classes[order])
    rows = np.concatenate([each[:size] for each, size in zip(members, sizes, strict=True)])
    return images.subset(random.permutation(rows))


def draw(archive: StoredImages, how: str, seed: int) -> StoredImages:
    random, classes = np.random.default_rng(seed), np.unique(archive.labels)
    while True:
        order = random.permutation(len(archive))
        if how == "four each":
            rows = np.concatenate([order[archive.labels[order] == name][:4] for name in classes])
        else:
            rows = order[: 100 if how == "100 random" else 5 * len(classes)]
        if seed % 3 == 2 and len(classes) > 2 and how != "100 random":
            rows = rows[archive.labels[rows] != random.choice(np.unique(archive.labels[rows]))]
        if len(set(archive.labels[rows].tolist())) > 1:
            return archive.subset(np.sort(rows))


def fitted(trainer: Any, archive: StoredImages, labelled: StoredImages, pool: bool) -> Fitted:
    hidden, nothing = archive.without(labelled), archive.subset(slice(0))
    subsets = Subsets(labelled, nothing, hidden.without_labels() if pool else nothing)
    trainer.fit(subsets)
    if trainer.recipe.name == "earth":
        probabilities, embeddings = trainer.outputs(labelled + hidden)
    else:
        pixels = keras.Input(trainer.preparation.shape, dtype="uint8")
        embedder = keras.Model(pixels, trainer.embedding_of(pixels))
        embeddings = in_batches(embedder)(labelled + hidden)
        probabilities = softmax(trainer.head(embeddings), axis=1)
    return Fitted(subsets, hidden, embeddings, probabilities, trainer.out_of_fold)


@cache
def run(
    out: Path,
    data: Path,
    source: str,
    ratio: int,
    recipe: str,
    how: str,
    seed: int,
    pool: bool = True,
) -> Fitted:
    trainer, archive = prepared(out, data, source, recipe)
    if ratio > 1:
        archive = lopsided(archive, LARGEST[source], ratio, seed)
    return fitted(trainer, archive, draw(archive, how, seed), pool)


def gains(out: Path, seed: int, data: Path, recipe: str, archives: list[tuple[str, int]]) -> Rows:
    for source, ratio in archives:
        for how in ("random", "four each"):
            row = f"`{recipe}`, {source} at {ratio} to 1, {how}"
            pooled, alone = (
                run(out, data, source, ratio, recipe, how, seed, pool).scores()
                for pool in (True, False)
            )
            gain = pooled["accuracy"] - alone["accuracy"]
            yield row, "hidden labels", pooled["accuracy"]
            yield row, "gain", gain
            yield row, "balanced gain", pooled["balanced_accuracy"] - alone["balanced_accuracy"]
            yield row, "draws that lose a point", gain < -0.01


def judged(row: str, fit: Fitted, seed: int) -> Rows:
    """`diagnose` on the whole archive, with labels that are said to be random."""
    labelled, classes = fit.subsets.labelled, fit.subsets.classes
    count, truth, embeddings = len(labelled), fit.subsets.targets(labelled), fit.embeddings
    known = Known(
        embeddings[:count],
        truth,
        fit.held_out,
        Picked.RANDOM,
        np.ones(count, bool),
        embeddings[count:][:2000],
    )
    is_ok = NoveltyScale.of(embeddings[: count + 2000]).novelty(embeddings) <= 1
    trained_as = np.pad(truth, (0, len(fit.hidden)), constant_values=-1)
    order = np.random.default_rng(seed).permutation(len(embeddings))
    archive = Archive(fit.probabilities, is_ok, ~is_ok, trained_as, embeddings[order], order)
    result = Diagnosis(classes, known, archive, seed).unaudited()

    is_right = np.take(classes, fit.probabilities[count:].argmax(axis=1)) == fit.hidden.labels
    found = result["accuracy"]
    yield row, "accuracy held", found["low"] <= is_right[is_ok[count:]].mean() <= found["high"]
    yield row, "audit asked for", result["needs_audit"] is not None
    held, rare, widths = [], [], []
    for name, found in result["class_fractions"].items():
        share = np.mean((labelled + fit.hidden).labels == name)
        held.append(found["low"] <= share <= found["high"])
        rare += held[-1:] * int(share < 0.05)
        alone = np.ptp(wilson_interval(np.sum(labelled.labels == name), count))
        widths.append((found["high"] - found["low"], alone))
    yield row, "shares held", np.mean(held)
    yield from ((row, "shares under 5% held", each) for each in rare)
    yield from zip([row] * 2, ("width", "labels alone"), np.mean(widths, axis=0), strict=True)


def pool(out: Path, seed: int, data: Path) -> Rows:
    return gains(out, seed, data, "earth", EARTH)


def other_recipes(out: Path, seed: int, data: Path) -> Rows:
    yield from gains(out, seed, data, "earth-scratch", EARTH[:2])
    yield from gains(out, seed, data, "radio", [("MiraBest", 15), ("MiraBest", 40)])


def intervals(out: Path, seed: int, data: Path) -> Rows:
    archives = [(*each, "earth") for each in EARTH]
    archives += [("Landsat tiles", 1, "earth"), ("Outside galaxies", 1, "radio")]
    for source, ratio, recipe in archives:
        for how in ("100 random", "random"):
            row = f"{source}{f' at {ratio} to 1' * (ratio > 1)}, {how}"
            yield from judged(row, run(out, data, source, ratio, recipe, how, seed), seed)


def compact(out: Path, seed: int, data: Path) -> Rows:
    """Three rounds of `suggest` and `train` on the outside galaxies."""
    images, featuriser = radio.outside(data), out / "Outside-galaxies-radio"
    api.pretrain(images, featuriser, recipe="radio")
    model, is_done = featuriser, np.zeros(len(images), bool)
    for turn in range(3):
        so_far = replace(images, labels=np.where(is_done, images.labels, ""))
        is_done |= np.isin(images.ids, api.suggest(model, so_far, 20, seed=seed))
        so_far = replace(images, labels=np.where(is_done, images.labels, ""))
        api.train(so_far, model := out / f"rounds-{seed}-{turn}", start_from=featuriser, seed=seed)
    called, truth = api.predict(model, images[~is_done])["label"], images.labels[~is_done]
    yield "Compact", "recall", np.mean(called[truth == "Compact"] == "Compact")
    yield "Compact", "precision", np.mean(truth[called == "Compact"] == "Compact")
    yield "All four classes", "recall", np.mean(called == truth)


if __name__ == "__main__":
    main(__doc__, pool, other_recipes, intervals, compact)
