"""The time and memory of a map, beside a forest's `predict` on all cores.

    python benchmarks/maps/speed.py DATA WORK [small|large]...

The forest is given pixels that are in memory already. Ours reads the scene and writes the GeoTIFF.
The large scene is simulated: ten bands of EuroSAT's patches, side by side and uncompressed.
"""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import rasterio
from joblib import parallel_config
from rasterio.windows import Window
from scenes import Scene, row, scenes
from sklearn.ensemble import RandomForestClassifier

from rgkeras import api
from rgkeras.tables.files import read_table, write_table

sys.path.append(str(Path(__file__).parents[1]))
from timing import command, hardware, race

SIDE, PATCH = 10_980, 64
BANDS = {
    "B02": 2,
    "B03": 3,
    "B04": 4,
    "B05": 5,
    "B06": 6,
    "B07": 7,
    "B08": 8,
    "B8A": 13,
    "B11": 11,
    "B12": 12,
}


def forest(scene: Scene) -> Callable[[], object]:
    parallel_config(backend="threading")  # Or in a child process it would use one core.
    return partial(scene.forest(scene.draw(100, 0), n_jobs=-1).predict, scene.pixels)


def ours(scene: Scene, run: Path) -> Callable[[], object]:
    return partial(api.predict, run, scene.file, run / "map.tif", overwrite=True)


def small(data: Path, work: Path) -> None:
    row("Scene", "Pixels", "`train`, s", "MB", "`predict`, s", "In Python, s", "Forest, s", "Speed")
    for scene in scenes(data):
        shutil.rmtree(run := work / scene.folder.name, ignore_errors=True)
        write_table(
            labels := work / "labels.csv",
            [{key: np.array(each) for key, each in scene.table(scene.draw(100, 0)).items()}],
        )
        trained = command("train", scene.file, "--labels", labels, "--out", run)
        mapped = command("predict", run, scene.file, "--out", run / "map.tif")
        fresh = Scene(scene.folder)
        timings = race({"ours": partial(ours, fresh, run), "forest": partial(forest, fresh)}, 3, 1)
        own, theirs = (each.seconds for each in timings.values())
        times = (f"{each:.2f}" for each in (mapped.seconds, own, theirs))
        row(
            run.name,
            f"{len(scene.truth):,}",
            f"{trained.seconds:.0f}",
            f"{trained.megabytes:.0f}",
            *times,
            f"{theirs / own:.1f}×",
        )


def simulate(data: Path, scene: Path, labels: Path) -> None:
    files, patches = sorted((data / "geo_samples" / "eurosat_ms").glob("*/*.tif")), []
    for path in files:
        with rasterio.open(path) as file:
            patches.append(file.read(list(BANDS.values())))
    random, across = np.random.default_rng(0), -(-SIDE // (4 * PATCH)) * 4
    layout = random.integers(len(files), size=(across, across))
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
    with rasterio.open(
        scene, "w", "GTiff", SIDE, SIDE, len(BANDS), dtype="uint16", tiled=True, **grid
    ) as file:
        file.descriptions = list(BANDS)
        for top in range(0, SIDE, 4 * PATCH):
            rows = layout[top // PATCH :][:4]
            strip = np.block([[patches[at] for at in each] for each in rows])[
                :, : SIDE - top, :SIDE
            ]
            file.write(strip, window=Window(0, top, SIDE, strip.shape[1]))
    x, y = random.integers(SIDE, size=(2, 100))
    ids = np.array([f"{scene.name}#x{x}_y{y}" for x, y in zip(x, y, strict=True)])
    names = np.array([files[at].parent.name for at in layout[y // PATCH, x // PATCH]])
    write_table(labels, [{"id": ids, "label": names}])


def forest_seconds(scene: Path, labels: Path) -> float:
    table = read_table(labels)
    x, y = np.array([name.rpartition("#x")[2].split("_y") for name in table["id"]], int).T
    with rasterio.open(scene) as file:
        known = list(file.sample(zip(*file.xy(y, x), strict=True)))
        strip = file.read(window=Window(0, 0, SIDE, 256)).reshape(file.count, -1)
    fitted = RandomForestClassifier(random_state=0, n_jobs=-1).fit(known, table["label"])
    pixels = np.ascontiguousarray(strip.T, np.float32)
    return timeit(lambda: fitted.predict(pixels), number=1) * SIDE / 256


def large(data: Path, work: Path) -> None:
    scene, labels, run = work / "large.tif", work / "large.csv", work / "large"
    if not labels.exists():
        simulate(data, scene, labels)
    shutil.rmtree(run, ignore_errors=True)
    row(f"{SIDE:,} pixels a side", "Seconds", "Peak MB")
    for name, *words in (
        ("train", scene, "--labels", labels, "--out", run),
        ("predict", run, scene, "--out", run / "map.tif"),
    ):
        row(f"`{name}`", *(f"{each:.0f}" for each in command(name, *words)))
    row("The forest, from a strip of 256 rows", f"{forest_seconds(scene, labels):.0f}", "")


if __name__ == "__main__":
    print(hardware())
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    for part in sys.argv[3:] or ("small", "large"):
        {"small": small, "large": large}[part](*map(Path, sys.argv[1:3]))
