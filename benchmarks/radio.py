"""The accuracy of the radio recipes on MiraBest, and on FIRST galaxies from outside it.

    python benchmarks/radio.py labels --data DIR

DIR holds MiraBest_full_batches.tar.gz and first_galaxies/outside_mirabest.zip.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from seeds import main

from rgkeras import api
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes.radio.recipe import VIEW_FIELDS, Radio

Rows = Iterator[tuple[str, str, float]]

BUDGETS: dict[str, dict[str, Any]] = {
    "10 random": {"labels": 10},
    "10 chosen": {"labels": 10, "choose": True},
    "50 random": {"labels": 50},
    "50 chosen": {"labels": 50, "choose": True},
    "all": {},
}


def mirabest(data: Path, spec: str = "mirabest") -> ImageSet:
    return open_data(spec, manual_dir=data)


def outside(data: Path) -> ImageSet:
    return open_data(data / "first_galaxies/outside_mirabest.zip", FIRST, pixel_scale=1.8)


def folder(out: Path, name: str, seed: int) -> Path:
    return out / f"{name.replace(' ', '-')}-{seed}"


def run(out: Path, name: str, seed: int, data: Path, **options: Any) -> dict[str, Any]:
    return api.train("mirabest", folder(out, name, seed), seed=seed, manual_dir=data, **options)


def default_run(out: Path, name: str, seed: int, data: Path, **options: Any) -> dict[str, Any]:
    """As from nothing, but every label budget shares one pretraining, which sees no label."""
    featuriser = folder(out, "featuriser", seed)
    api.pretrain("mirabest", featuriser, seed=seed, manual_dir=data)
    return run(out, name, seed, data, start_from=featuriser, **options or BUDGETS[name])


def labels(out: Path, seed: int, data: Path) -> Rows:
    for name in BUDGETS:
        metrics = default_run(out, name, seed, data)
        hidden = metrics.get("hidden") or metrics["cross_validation"]
        yield name, "hidden labels", hidden["accuracy"]
        yield name, "test", metrics["test"]["accuracy"]
        confident = api.evaluate(folder(out, name, seed), "mirabest/confident", manual_dir=data)
        yield name, "test, Confident", confident["accuracy"]
        yield name, "calibration error", hidden["calibration_error"]


def pools(out: Path, seed: int, data: Path) -> Rows:
    images = mirabest(data)

    def mostly(name: str) -> ImageSet:
        many = np.flatnonzero(images.labels == name)
        others = np.random.default_rng(seed).permutation(np.flatnonzero(images.labels != name))
        return images[np.concatenate([many, others[: len(many) // 9]])]

    results = {
        "none": run(out, "no pool", seed, data, labels=50, no_pool=True),
        "MiraBest": default_run(out, "50 random", seed, data),
        "10% FRI": run(out, "mostly FRII", seed, data, labels=50, pool=mostly("FRII")),
        "90% FRI": run(out, "mostly FRI", seed, data, labels=50, pool=mostly("FRI")),
        "outside MiraBest": run(out, "foreign pool", seed, data, labels=50, pool=outside(data)),
    }
    for name, metrics in results.items():
        accuracy = metrics["hidden"]["accuracy"]
        yield name, "hidden labels", accuracy
        yield name, "gain", accuracy - results["none"]["hidden"]["accuracy"]
        yield name, "test", metrics["test"]["accuracy"]


def robustness(out: Path, seed: int, data: Path) -> Rows:
    """Of 50 labels on the hidden-label sources, and of all labels on the test split."""
    random, others = np.random.default_rng(seed), outside(data)

    def step(length: float) -> np.ndarray:
        angle = random.uniform(0, 2 * np.pi)
        return length * np.array([np.sin(angle), np.cos(angle)])

    def with_neighbour(image: np.ndarray) -> np.ndarray:
        squares = ((np.indices(image.shape).T - 74.5 - step(70 / 1.8)) ** 2).sum(axis=-1)
        return np.minimum(image / 10 + 255 * 0.5 ** (squares / 1.5**2), 255)

    changes = {
        "moved 3 pixels": lambda image: ndimage.shift(image, step(3), order=1),
        "moved 5 pixels": lambda image: ndimage.shift(image, step(5), order=1),
        "turned and mirrored": lambda image: ndimage.rotate(
            image[::-1], random.uniform(0, 360), reshape=False, order=1
        ),
        "bright neighbour": with_neighbour,
    }
    for name, spec in (("50 random", "mirabest"), ("all", "mirabest:test")):
        default_run(out, name, seed, data)
        model, images = load_model(folder(out, name, seed)), mirabest(data, spec)
        images = images[~np.isin(images.ids, RunFolder(model.folder).record()["labelled"])]
        pixels, truth = images.read(FIRST).pixels, np.searchsorted(model.classes, images.labels)
        before = model.run(pixels).probabilities.argmax(axis=1)
        for change, alter in changes.items():
            altered = np.stack([alter(image[..., 0]) for image in pixels]).astype(np.uint8)
            after = model.run(altered[..., None]).probabilities.argmax(axis=1)
            yield (
                f"{change}: accuracy lost",
                name,
                np.mean(before == truth) - np.mean(after == truth),
            )
            yield f"{change}: class changed", name, np.mean(before != after)

        known = others[np.isin(others.labels, model.classes)]
        yield "outside: balanced accuracy", name, api.evaluate(model, known)["balanced_accuracy"]
        for what, some in (("Compact", others[others.labels == "Compact"]), ("MiraBest", images)):
            yield f"{what}: no label", name, np.mean(api.predict(model, some)["label"] == "")


def shipped(out: Path, seed: int, data: Path) -> Rows:
    """With `--from mirabest`."""
    for count in (10, 50):
        metrics = run(out, f"shipped {count}", seed, data, labels=count, start_from="mirabest")
        yield f"MiraBest, {count}", "hidden labels", metrics["hidden"]["accuracy"]
        yield f"MiraBest, {count}", "test", metrics["test"]["accuracy"]
    where = folder(out, "shipped four", seed)
    metrics = api.train(outside(data), where, labels=80, start_from="mirabest", seed=seed)
    yield "Outside, 80", "hidden labels", metrics["hidden"]["accuracy"]


def _four_classes(out: Path, seed: int, data: Path, recipe: str) -> Rows:
    where = folder(out, f"four {recipe}", seed)
    hidden = api.train(outside(data), where, labels=80, recipe=recipe, seed=seed)["hidden"]
    yield recipe, "hidden labels", hidden["accuracy"]
    yield recipe, "balanced", hidden["balanced_accuracy"]


def four_classes(out: Path, seed: int, data: Path) -> Rows:
    return _four_classes(out, seed, data, "radio")


def four_classes_published(out: Path, seed: int, data: Path) -> Rows:
    return _four_classes(out, seed, data, "tang-fixmatch")


def parts(out: Path, seed: int, data: Path) -> Rows:
    """Each view's change switched off in turn, on an ensemble of one to save time."""
    in_use = [field for field in VIEW_FIELDS if getattr(Radio, field)]
    changes = {"one member": {}} | {f"one member, {field}=0": {field: 0} for field in in_use}
    results = {
        "default": default_run(out, "50 random", seed, data),
        "fixmatch=always": default_run(
            out, "fixmatch", seed, data, labels=50, settings={"fixmatch": "always"}
        ),
        "view_weight=0": default_run(
            out, "no views", seed, data, labels=50, settings={"view_weight": 0}
        ),
        **{
            name: run(out, name, seed, data, labels=50, settings={"members": 1, **change})
            for name, change in changes.items()
        },
    }
    for name, metrics in results.items():
        yield name, "hidden labels", metrics["hidden"]["accuracy"]


if __name__ == "__main__":
    main(__doc__, labels, shipped, pools, robustness, four_classes, four_classes_published, parts)
