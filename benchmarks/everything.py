"""Every command, the Python API, the server and the page: at start-up, a usual size and ten times.

    python benchmarks/everything.py [--images 1000] [JOB ...]

A JOB is the start of a row's name. The inputs are simulated, with seeds that nothing was tuned on.
Start-up is the same job on 40 images, and one step of any pretraining. The page
needs Chromium, and `fetch` talks to the tests' stand-in. Linux only.
"""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import mosaic
import numpy as np
import serving
from page_speed import open_view
from PIL import Image
from playwright.sync_api import sync_playwright
from sources import finder
from timing import Cost, apart, command, hardware, peak_megabytes

import rgkeras
from rgkeras import api
from rgkeras.tables.files import read_table, write_table
from tfds_builders.simulated_galaxies.simulation import CLASSES, simulate

sys.path.append(str(Path(__file__).parents[1]))
from tests.data.earth_files import save_raster
from tests.data.maps_files import BANDS, landscape
from tests.data.maps_files import CLASSES as COVERS
from tests.fetching import services
from tests.loopback import serving as stand_in
from tests.servers import running

SKY, FEWEST = 2027, 40
ROWS, PIXELS = 10, 500  # Of a catalogue, and of a scene, for each image of the other jobs.
ONE_STEP = "--set=pretrain_epochs=1", "--set=pretrain_epoch_steps=1"
Job = tuple[str, int, Callable[[], Cost]]


def make_inputs(images: int) -> None:
    stack = np.lib.format.open_memmap("stack.npy", "w+", np.uint8, (images, 150, 150, 1))
    for index in range(images):
        stack[index], label, _ = simulate(SKY, index)
        Path("pictures", CLASSES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(stack[index, ..., 0]).save(f"pictures/{CLASSES[label]}/{index}.png")
    np.save("queries.npy", [simulate(SKY + 1, index).pixels for index in range(images // 20)])
    random = np.random.default_rng([SKY, images])
    for index in range(max(images // 20, 8)):
        Path("scenes", str(index % 2)).mkdir(parents=True, exist_ok=True)
        ground = Image.fromarray(random.integers(0, 256, (*[8 + 24 * (index % 2)] * 2, 3), "u1"))
        ground.resize((256, 256)).save(f"scenes/{index % 2}/{index}.jpg")
    mosaic.simulate(Path(), 4000, [images], images // 4)
    make_survey(images)
    make_scene(round((PIXELS * images) ** 0.5))


def make_survey(sources: int) -> None:
    """A mosaic of about so many, and a catalogue that is as dense as FIRST whatever its length."""
    side = round((finder.PIXELS_A_SOURCE * sources) ** 0.5)
    finder.write_mosaic(Path("survey.fits"), finder.simulated_sky(2000), side)
    random, rows = np.random.default_rng(SKY), ROWS * sources
    ra, dec = random.uniform(0, (rows / 90) ** 0.5, (2, rows)) + np.array([[150], [-10]])
    major, flux = 5.4 + random.exponential(2, rows), 1 / random.random(rows)
    shapes = {"Maj": major, "Min": np.full(rows, 5.4), "PA": random.uniform(0, 180, rows)}
    table = {"RA": ra, "DEC": dec, "Total_flux": flux * major / 5.4, "Peak_flux": flux, **shapes}
    write_table(Path("components.csv"), [table])
    few = slice(max(sources // 100, 1))
    write_table(Path("wanted.csv"), [{"RA": ra[few], "DEC": dec[few]}])


def make_scene(side: int) -> None:
    values, truth = landscape(side, side, SKY)
    save_raster(Path("scene.tif"), values, names=BANDS)
    np.save("truth.npy", truth.astype(np.uint8))
    x, y = np.random.default_rng(SKY).integers(side, size=(2, 100))
    label_pixels(
        np.array([f"scene.tif#x{x}_y{y}" for x, y in zip(x, y, strict=True)]), "pixels.csv"
    )


def label_pixels(ids: np.ndarray, out: str) -> None:
    x, y = np.array([name.partition("#x")[2].split("_y") for name in ids], int).T
    write_table(Path(out), [{"id": ids, "label": np.take(COVERS, np.load("truth.npy")[y, x])}])


def score_audit() -> Cost:
    label_pixels(read_table(Path("areas/audit.csv"))["id"], "answers.csv")
    return command("diagnose", "mapper", "scene.tif", "--out=areas", "--labels=answers.csv")


def predict_array(pixels: np.ndarray) -> None:
    api.predict("mirabest", pixels)


def fit_array(pixels: np.ndarray) -> None:
    labels = np.full(len(pixels), -1)
    labels[:20] = [simulate(SKY, index).label for index in range(20)]
    rgkeras.Classifier(start_from="mirabest").fit(pixels, labels)


def in_python(call: Callable[[np.ndarray], None]) -> Cost:
    pixels, start = np.load("stack.npy"), time.perf_counter()
    call(pixels)
    return Cost(time.perf_counter() - start, peak_megabytes(os.getpid()))


def fetch_tiles(tiles: int) -> Cost:
    with stand_in(services.gibs) as service:
        layer = next(iter(services.LAYERS))
        dates = f"2020-01-01..{np.datetime64('2020-01-01') + np.timedelta64(tiles - 1, 'D')}"
        place = "--box=-18,27,-13.5,31.5", "--resolution=1000", f"--dates={dates}"
        return command(
            "fetch", "gibs", layer, *place, "--out=tiles", "--server", service.url, "--rate=100"
        )


def fetch_cutouts() -> Cost:
    with stand_in(services.skyview) as service:
        return command(
            "fetch", "skyview", "wanted.csv", "--out=fetched", "--server", service.url, "--rate=100"
        )


def serve(requests: int) -> Cost:
    async def client(port: int, count: int) -> None:
        async with serving.connection(port) as send:
            for turn in range(count):
                assert (await send(bodies[turn % len(bodies)]))[0] == 200

    async def clients(port: int) -> None:
        await asyncio.gather(*(client(port, requests // 10) for _ in range(10)))

    bodies = [serving.uploading(serving.png(each)) for each in serving.PIXELS]
    start = time.perf_counter()
    with running("serve") as (process, link):
        asyncio.run(clients(int(link.rpartition(":")[2])))
        return Cost(time.perf_counter() - start, peak_megabytes(process.pid))


def page() -> Cost:
    """From the command, which indexes the images, to the sixth grid of pictures."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        with running("label", "pictures", "--model=mirabest", "--out=page") as (process, link):
            tab.goto(f"{link}#review")
            tab.wait_for_selector("[aria-busy=false]")
            open_view(tab, "nav >> text=Find")
            for _ in range(5):
                tab.keyboard.press("a")
                open_view(tab, "#again")
            return Cost(time.perf_counter() - start, peak_megabytes(process.pid))


def jobs(images: int, is_start_up: bool) -> Iterator[Job]:
    def run(name: str, items: int, words: str, *more: str) -> Job:
        return name, items, partial(command, *words.split(), *more)

    few, brief = max(images // 20, 8), ONE_STEP if is_start_up else ()
    yield run("pretrain", images, "pretrain pictures --out features", *brief)
    yield run(
        "train --from mirabest", images, "train pictures --from mirabest --labels 20 --out run"
    )
    yield run(
        "train --from mirabest, all labels", images, "train pictures --from mirabest --out all"
    )
    yield run("train, earth", few, "train scenes --labels 4 --out earth")
    yield run("export", images, "export run --out models/mine")
    yield run("predict, prepared in a .npy", images, "predict mirabest stack.npy --out a.csv")
    yield run("predict, PNG files", images, "predict mirabest pictures --out b.csv")
    yield run("predict, raw FITS files", images // 4, "predict mirabest cutouts --out c.csv")
    rows = f"predict mirabest {images}.csv --image mosaic.fits"
    yield run("predict, catalogue rows", images, f"{rows} --out d.csv")
    yield run("predict, the same with --workers 2", images, f"{rows} --out e.csv --workers 2")
    yield run(
        "predict, a mosaic's sources", images, "predict mirabest survey.fits --mosaic --out f.csv"
    )
    yield run("sources, a mosaic", images, "sources survey.fits --mosaic --out found.csv")
    yield run("sources, a catalogue", ROWS * images, "sources components.csv --out joined.csv")
    yield run("evaluate", images, "evaluate mirabest pictures")
    yield run("suggest", images, "suggest mirabest stack.npy -n 20 --out next.csv")
    yield run("diagnose", images, "diagnose mirabest pictures --out check")
    yield run("index", images, "index mirabest pictures --out index")
    yield run("search", images // 20, "search index queries.npy --out like.csv")
    yield run("reproduce figure3", images, "reproduce figure3 --pool stack.npy --out studies")
    pixels, downloads = PIXELS * images, max(images // 100, 1)
    yield run("map: train", pixels, "train scene.tif --labels pixels.csv --out mapper")
    yield run("map: predict", pixels, "predict mapper scene.tif --out map.tif")
    yield run("map: evaluate", pixels, "evaluate mapper scene.tif --labels pixels.csv")
    yield run(
        "map: suggest", pixels, "suggest mapper scene.tif --labels pixels.csv -n 20 --out g.csv"
    )
    yield run("map: diagnose", pixels, "diagnose mapper scene.tif --out areas --audit 100")
    yield "map: diagnose, scoring the audit", pixels, score_audit
    yield "fetch gibs", downloads, partial(fetch_tiles, downloads)
    yield "fetch skyview", downloads, fetch_cutouts
    yield "api.predict, on an array", images, partial(apart, in_python, predict_array)
    yield "Classifier.fit, from mirabest", images, partial(apart, in_python, fit_array)
    yield "serve, PNG uploads from ten clients", images // 2, partial(serve, images // 2)
    yield "label, to the sixth grid", images, page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="JOB")
    parser.add_argument("--images", type=int, default=1000, help="The usual size.")
    given, table = parser.parse_args(), {}
    for images in (FEWEST, given.images, 10 * given.images):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["RGKERAS_CACHE_DIR"] = str(Path(folder, "cache"))
            apart(make_inputs, images)
            for name, items, job in jobs(images, images < given.images):
                if name.startswith(tuple(given.only) or ""):
                    shutil.rmtree("cache/sources", ignore_errors=True)  # Each job finds its own.
                    table.setdefault(name, []).append((items, cost := job()))
                    print(f"{name}, {items:,}: {cost.seconds:.1f} s", file=sys.stderr)

    print(f"On {hardware()}.\n")
    print("| Job | Start-up, s | Items | s | Ten times, s | Ratio | Then, a second | Peak MB |")
    print("|---|" + "--:|" * 7)
    for name, ((_, start), (items, usual), (more, large)) in table.items():
        print(
            f"| {name} | {start.seconds:.1f} | {items:,} | {usual.seconds:.1f} "
            f"| {large.seconds:.1f} | {large.seconds / usual.seconds:.1f} "
            f"| {more / large.seconds:,.0f} | {usual.megabytes:,.0f}, {large.megabytes:,.0f} |"
        )


if __name__ == "__main__":
    main()
