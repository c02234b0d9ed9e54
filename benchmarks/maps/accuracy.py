"""Maps from few labels, beside a forest on the bands and extra trees on multi-scale features.

    python benchmarks/maps/accuracy.py DATA WORK [points|curve|polygons]...

`points` makes its maps of 100 random points with `train` and `predict`. Rounds and the curve go by
`shortcut`. A pixel with no class is wrong. Finished runs in WORK are reused.
"""

import sys
from pathlib import Path

import geopandas
import numpy as np
import rasterio.features
from scenes import DRAWS, NAMES, Scene, mean, row, scenes
from scipy.ndimage import gaussian_filter
from shortcut import Embedded
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from rgkeras import api
from rgkeras.arrays import Array

LABELS, BLOCK = 100, 32
COUNTS, FOREST_COUNTS = (20, 40, 100, 200, 500, 1000), (3000, 10_000, 30_000)


def multi_scale(scene: Scene) -> Array:
    """The bands' logarithms, half whitened, under four Gaussians; and two local deviations."""
    logs = np.log1p(scene.pixels)
    variances, directions = np.linalg.eigh(np.cov(logs.T))
    white = (logs - logs.mean(axis=0)) @ (directions * variances**-0.25).astype(np.float32)
    white = white.T.reshape(scene.bands.shape)
    smooth = {sigma: gaussian_filter(white, (0, sigma, sigma)) for sigma in (0.7, 2, 5, 12)}
    spread = [
        np.abs(gaussian_filter(white**2, (0, each, each)) - smooth[each] ** 2) ** 0.5
        for each in (2, 5)
    ]
    return np.concatenate([*smooth.values(), *spread]).reshape(-1, len(logs)).T.copy()


def fewer_errors(ours: Array, forest: Array) -> Array:
    """In per cent, for each draw: the mean over scenes. Both are (scenes, draws, …)."""
    return 100 * (1 - ours / forest.mean(axis=1, keepdims=True)).mean(axis=0)


def errors(scene: Scene, work: Path) -> Array:
    """(draws, methods, 2): on 100,000 pixels, and on those of the blocks that tuned nothing."""
    asked, features, embedded = scene.draw(100_000, 99), multi_scale(scene), Embedded(scene, work)
    y, x = np.divmod(asked, scene.bands.shape[2])
    is_untuned, found = (x // BLOCK + y // BLOCK) % 2 == 1, []
    for seed in DRAWS:
        drawn, run = scene.draw(LABELS, seed), work / f"{scene.folder.name}-{seed}"
        api.train(scene.file, run, labels=scene.table(drawn))
        trees = ExtraTreesClassifier(random_state=0).fit(features[drawn], scene.truth[drawn])
        maps = (
            scene.forest(drawn).predict(scene.pixels[asked]),
            trees.predict(features[asked]),
            scene.mapped(run)[asked],
            embedded.mapped(embedded.in_rounds(LABELS, seed), asked),
        )
        wrong = np.array(maps) != scene.truth[asked]
        found.append(np.column_stack([wrong.mean(axis=1), wrong[:, is_untuned].mean(axis=1)]))
    return np.array(found)


def points(data: Path, work: Path) -> None:
    found = np.array([errors(scene, work) for scene in scenes(data)])
    fewer = fewer_errors(found, found[:, :, :1])
    row("Pixels right, %", *NAMES, "Fewer errors than the forest, %", "On untuned blocks")
    for at, name in enumerate(("Forest", "Extra trees", "`earth-map`", "`earth-map`, in rounds")):
        row(name, *map(mean, 100 - 100 * found[:, :, at, 0]), *map(mean, fewer[:, at].T))


def curve(data: Path, work: Path) -> None:
    """The forest's larger counts get three draws."""
    ours, forests = [], []
    for scene in scenes(data):
        asked, embedded = scene.draw(10_000, 99), Embedded(scene, work)
        truth, rounds = scene.truth[asked], [embedded.in_rounds(200, seed) for seed in DRAWS]
        maps = [[embedded.mapped(scene.draw(n, seed), asked) for seed in DRAWS] for n in COUNTS]
        maps += [[embedded.mapped(each[:n], asked) for each in rounds] for n in COUNTS[:4]]
        ours.append(100 * np.mean(np.array(maps) == truth, axis=2))
        forests.append(
            [
                [
                    100 * scene.forest(scene.draw(n, seed)).score(scene.pixels[asked], truth)
                    for seed in (DRAWS if n in COUNTS else DRAWS[:3])
                ]
                for n in COUNTS + FOREST_COUNTS
            ]
        )
    row("Labels", "Forest", "`earth-map`", "In rounds")
    for at, count in enumerate(COUNTS + FOREST_COUNTS):
        own = np.mean(ours, axis=0)[at :: len(COUNTS)] if count in COUNTS else ()
        row(f"{count:,}", mean(np.mean([each[at] for each in forests], axis=0)), *map(mean, own))
    for name, own, forest in zip(NAMES, ours, forests, strict=True):
        reached = np.maximum.accumulate([np.mean(each) for each in forest])
        needed = np.interp(own[2].mean(), reached, np.log(COUNTS + FOREST_COUNTS), right=np.inf)
        print(
            f"{name}: the forest needs {np.exp(needed):,.0f} labels; it reaches {reached[-1]:.1f}."
        )


def polygons(data: Path, work: Path) -> None:
    """Five folds of Chiapas's polygons, each with a fifth of every class."""
    scene, shapes = (
        data / "land_cover/chiapas/1999.tif",
        geopandas.read_file(data / "land_cover/chiapas/polygons.gpkg"),
    )
    with rasterio.open(scene) as file:
        numbered = zip(shapes.geometry, range(len(shapes)), strict=True)
        owner = rasterio.features.rasterize(numbered, file.shape, -1, transform=file.transform)
        pixels, owner = file.read()[:7, owner >= 0].T, owner[owner >= 0]
    truth, scores = shapes["class"].to_numpy()[owner], []
    for seed in range(3):
        fold = (
            np.argsort(
                shapes.sample(frac=1, random_state=seed).sort_values("class", kind="stable").index
            )
            % 5
        )
        right = np.zeros(2)
        for number in range(5):
            api.train(
                scene, run := work / f"chiapas-{seed}-{number}", labels=shapes[fold != number]
            )
            scored, held = (
                api.evaluate(run, scene, labels=shapes[fold == number]),
                fold[owner] == number,
            )
            forest = RandomForestClassifier(random_state=0).fit(pixels[~held], truth[~held])
            right += (
                np.sum(forest.predict(pixels[held]) == truth[held]),
                scored["accuracy"] * scored["images"],
            )
        scores.append(100 * right / len(truth))
    row("Chiapas: forest, `earth-map`", *map(mean, np.transpose(scores)))


if __name__ == "__main__":
    for part in sys.argv[3:] or ("points", "curve", "polygons"):
        {"points": points, "curve": curve, "polygons": polygons}[part](*map(Path, sys.argv[1:3]))
