"""The labelling page in Chromium, over a million images.

    python benchmarks/page_speed.py FOLDER [--images N] [--model MODEL]

The index is simulated, which takes a minute where embedding would take hours: its vectors are
random blends of those of 500 simulated galaxies. A picture is simulated when it is asked for.
"""

import argparse
import multiprocessing
import shutil
import statistics
import time
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright
from search_speed import sky
from timing import apart, hardware, peak_megabytes

from rgkeras import api
from rgkeras.diagnostics.neighbours import nearest, unit
from rgkeras.inference.model import load_model
from rgkeras.labelling.record.log import FILE, Log
from rgkeras.search.indexing import describe_source
from rgkeras.search.store import Store

GALAXIES, KEYS, SECONDS_A_KEY = 500, 100, 0.5

# From the key's own time to the frame in which another picture is painted.
TIME_KEYS = """() => {
    window.times = [];
    let pressed, shown;
    const name = document.getElementById("name");
    addEventListener("keydown", ({ timeStamp }) => {
        [pressed, shown] = [pressed ?? timeStamp, name.textContent];
    }, true);
    new MutationObserver(() => requestAnimationFrame(() => {
        if (!pressed || name.textContent === shown) return;
        times.push(performance.now() - pressed);
        pressed = undefined;
    })).observe(name, { childList: true });
}"""
PICTURES_IN_SIGHT = """() => Promise.all([...document.querySelectorAll("section:not([hidden]) img")]
    .filter((image) => image.getBoundingClientRect().top < innerHeight)
    .map((image) => image.decode()))"""


def simulate_index(folder: Path, count: int, name: str) -> None:
    model, images = load_model(name), sky(0, count)
    folder.mkdir(parents=True, exist_ok=True)
    Log(folder / FILE)
    if len(store := Store.for_model(folder / "index", model)) == count:
        return
    known = unit(model.run(sky(0, GALAXIES).read(model.preparation).pixels).embedding)
    neighbours, random = nearest(known, known, 8)[1], np.random.default_rng(0)
    source = store.source(*describe_source(images, {}), images.reader.fingerprint())
    for chunk in images.chunks(20_000):
        blended = known[neighbours[random.integers(GALAXIES, size=len(chunk))]]
        vectors = unit(np.einsum("ij,ijk->ik", random.dirichlet([0.5] * 8, len(chunk)), blended))
        named = zip(chunk.ids.tolist(), vectors, strict=True)
        store.put(source, [(name, name.encode(), "ok", vector) for name, vector in named])


def serve(folder: Path, count: int, pipe: Connection) -> None:
    server = api.label(sky(0, count), folder, 0)
    pipe.send(server.url)
    server.wait()


def open_view(page: Page, click: str) -> None:
    with page.expect_response(lambda reply: reply.url.split("?")[0].endswith(("points", "find"))):
        page.click(click)
    page.wait_for_selector("[aria-busy=false]")
    page.evaluate(PICTURES_IN_SIGHT)


def time_view(page: Page, what: str, click: str) -> None:
    start = time.perf_counter()
    open_view(page, click)
    print(f"{what}: {time.perf_counter() - start:.2f} s")


def time_keys(page: Page) -> None:
    page.click("nav >> text=Label")
    for name in ("one", "two", "three")[page.locator(".edit").count() :]:
        page.fill("#new-class", name)
        page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator(".edit")).to_have_count(3)
    page.wait_for_timeout(3000)
    page.evaluate(TIME_KEYS)
    for key in np.random.default_rng(0).choice(["1", "2", "3"], KEYS):
        page.keyboard.press(key)
        page.wait_for_timeout(1000 * SECONDS_A_KEY)
    times = sorted(page.evaluate("times"))
    print(
        f"The next image, over {len(times)} of {KEYS} keys: {statistics.median(times):.0f} ms; "
        f"95% within {times[len(times) * 95 // 100 - 1]:.0f}, and all within {times[-1]:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--model", default="mirabest")
    given = parser.parse_args()
    apart(simulate_index, given.folder, given.images, given.model)

    spawn, start = multiprocessing.get_context("spawn"), time.perf_counter()
    ours, theirs = spawn.Pipe()
    server = spawn.Process(target=serve, args=(given.folder, given.images, theirs), daemon=True)
    server.start()
    theirs.close()
    link = ours.recv()
    print(f"{hardware()}\nThe server starts in {time.perf_counter() - start:.0f} s")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{link}#review")
        page.wait_for_selector("[aria-busy=false]")
        time_view(page, "Explore, with its pictures", "nav >> text=Explore")
        time_keys(page)
        page.click("nav >> text=Explore")
        page.select_option("#colour", "prediction")
        page.wait_for_timeout(3000)
        time_view(page, "A zoom, coloured by prediction", "#zoom-in")
        time_view(page, "Find's first grid", "nav >> text=Find")
        for _ in range(3):
            page.keyboard.press("a")
            time_view(page, "Find's next grid", "#again")
    print(f"The server's peak memory: {peak_megabytes(server.pid or 0):.0f} MB")


if __name__ == "__main__":
    main()
