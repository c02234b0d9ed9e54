"""Maps from 100 points, beside a forest on the bands and extra trees on multi-scale features.

    python benchmarks/maps/accuracy.py DATA WORK

Every map comes from `train` and `predict`, and is scored on every pixel that has a reference. One
with no class is wrong. Rounds are five of twenty, from `suggest`. Finished runs in WORK are reused.
"""

import sys
from pathlib import Path

import numpy as np
from scenes import DRAWS, NAMES, Scene, mean, row, scenes
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import ExtraTreesClassifier

from rgkeras import api
from rgkeras.arrays import Array

LABELS, ROUND, BLOCK = 100, 20, 32


def multi_scale(scene: Scene) -> Array:
    """The bands' logarithms, half whitened, under four Gaussians; and two local deviations."""
    logs = np.log1p(scene.pixels)
    variances, directions = np.linalg.eigh(np.cov(logs.T))
    white = ((logs - logs.mean(axis=0)) @ (directions * variances**-0.25)).T.reshape(
        scene.bands.shape
    )
    smooth = {sigma: gaussian_filter(white, (0, sigma, sigma)) for sigma in (0.7, 2, 5, 12)}
    spread = [
        np.abs(gaussian_filter(white**2, (0, each, each)) - smooth[each] ** 2) ** 0.5
        for each in (2, 5)
    ]
    return (
        np.concatenate([*smooth.values(), *spread], dtype=np.float32)
        .reshape(-1, len(logs))
        .T.copy()
    )


def in_rounds(scene: Scene, seed: int, work: Path) -> Path:
    """A point whose class is unknown is passed over."""
    model = featuriser = work / "featuriser"
    api.pretrain(scene.file, featuriser, recipe="earth-map", seed=seed)
    drawn = np.arange(0)
    while len(drawn) < LABELS:
        labels = scene.table(drawn) if len(drawn) else None
        if not (saved := work / f"{len(drawn)}.npy").exists():
            np.save(saved, api.suggest(model, scene.file, ROUND, labels=labels, seed=seed))
        chosen = scene.numbers(np.load(saved))
        drawn = np.append(drawn, chosen[scene.truth[chosen] > 0][: LABELS - len(drawn)])
        model = work / f"{len(drawn)}-labels"
        api.train(scene.file, model, labels=scene.table(drawn), start_from=featuriser, seed=seed)
    return model


def errors(scene: Scene, work: Path) -> Array:
    """(draws, methods, 2): on all pixels, and on the blocks on which nothing was tuned."""
    y, x = np.divmod(np.arange(len(scene.truth)), scene.bands.shape[2])
    scored = scene.truth > 0, (scene.truth > 0) & ((x // BLOCK + y // BLOCK) % 2 == 1)
    features, found = multi_scale(scene), []
    for seed in DRAWS:
        drawn, folder = scene.draw(LABELS, seed), work / scene.folder.name / str(seed)
        api.train(scene.file, folder / "random", labels=scene.table(drawn))
        trees = ExtraTreesClassifier(random_state=0).fit(features[drawn], scene.truth[drawn])
        maps = (
            scene.forest(drawn).predict(scene.pixels),
            trees.predict(features),
            scene.mapped(folder / "random"),
            scene.mapped(in_rounds(scene, seed, folder)),
        )
        found.append(
            [[np.mean(each[some] != scene.truth[some]) for some in scored] for each in maps]
        )
    return np.array(found)


def main(data: Path, work: Path) -> None:
    found = np.array([errors(scene, work) for scene in scenes(data)])
    fewer = 100 * (1 - found / found[:, :, :1].mean(axis=1, keepdims=True)).mean(axis=0)
    row("Pixels right, %", *NAMES, "Fewer errors than the forest, %", "On untuned blocks")
    for at, name in enumerate(("Forest", "Extra trees", "`earth-map`", "`earth-map`, in rounds")):
        row(name, *map(mean, 100 - 100 * found[:, :, at, 0]), *map(mean, fewer[:, at].T))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
