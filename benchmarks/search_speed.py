"""Search and the labelling page, over a million distinct simulated galaxies.

    python benchmarks/search_speed.py FOLDER [--images N] [--index-only]

The index is made with the model that ships, once, and resumes. The queries are not in it. The page
needs Chromium.
"""

import argparse
import multiprocessing
import resource
import shutil
import socket
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import httpx
import numpy as np
import psutil
from timing import apart, hardware

from rgkeras import api
from rgkeras.data.image_set import ImageSet, Prepared, Rows
from rgkeras.data.preparation import FIRST, Preparation
from rgkeras.labelling.decisions import FILE, Decisions
from rgkeras.search.index import Index
from rgkeras.search.ranking import from_feedback, like
from rgkeras.search.store import Store
from tfds_builders.simulated_galaxies.simulation import simulate

QUERIES = 200


class Sky:
    """A reader that simulates each image when it is asked for."""

    def preparation(self, rows: Rows) -> Preparation:
        return FIRST

    def read(self, rows: Rows, preparation: Preparation) -> Prepared:
        pixels = np.stack([simulate(11, row).pixels for row in rows.tolist()])
        return Prepared(pixels, np.full(len(rows), "ok", "U16"))

    def fingerprint(self) -> str:
        return "sky"


def sky(start: int, stop: int) -> ImageSet:
    rows = np.arange(start, stop)
    return ImageSet("simulated galaxies", Sky(), rows, rows.astype("U9"), np.full(len(rows), ""))


def timed(work: Callable[[Any], Any], items: Iterable[Any]) -> tuple[list[Any], str]:
    results, times = [], []
    for item in items:
        start = time.perf_counter()
        results.append(work(item))
        times.append(1e3 * (time.perf_counter() - start))
    return results, f"{statistics.median(times):.1f} ms, and at most {max(times):.1f}"


def ask(folder: Path, exact: bool) -> dict[str, list[Any]]:
    index = Index(Store(folder), exact)
    queries = index.store.model.run(sky(len(index), len(index) + QUERIES).read(FIRST).pixels)[1]
    answers, index.has_clusters = {}, True
    for name, plain in (("query with earth's walk", False), ("query", True)):
        answers[name], took = timed(lambda q, p=plain: like(index, q, 10, p)[0], queries)
        print(f"{'Exact' if exact else 'Approximate'} {name}: {took}")
    if not exact:
        rounds = [index.vectors(like(index, each, 40)[0]) for each in queries[:20]]
        print(
            "A round of 40 decisions:",
            timed(lambda v: from_feedback(index, v[::2], v[1::2], 280), rounds)[1],
        )
        print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
    return answers


def serve_page(folder: Path, images: int, port: int) -> None:
    with mock.patch("secrets.token_urlsafe", return_value="benchmark"):
        api.label(sky(0, images), folder, port, model="mirabest").wait()


@contextmanager
def browser_page() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def next_grid(page: Any, link: str | None = None) -> None:
    """Open the link, or else make three decisions; and wait for the pictures."""
    with page.expect_response("**/api/find*"):
        if link:
            page.goto(link)
        for key in () if link else ("a", "d", "a", "Enter"):
            page.keyboard.press(key)
    page.locator("#grid img").last.evaluate("image => image.decode()")


def time_page(folder: Path, images: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    spawn = multiprocessing.get_context("spawn")
    server = spawn.Process(target=serve_page, args=(folder, images, port), daemon=True)
    server.start()
    with browser_page() as page:
        start, grid = time.perf_counter(), partial(next_grid, page)
        while server.is_alive() and not _answers(port):
            time.sleep(0.2)
        print(f"The page's server starts in {time.perf_counter() - start:.1f} s")
        link = f"http://127.0.0.1:{port}/?token=benchmark"
        print("First grid, with its pictures:", timed(grid, [link])[1])
        print("Three decisions and the next grid:", timed(grid, [None] * 5)[1])
        print(f"The server's memory: {psutil.Process(server.pid).memory_info().rss >> 20} MB")


def _answers(port: int) -> bool:
    try:
        return httpx.get(f"http://127.0.0.1:{port}/", timeout=1).is_success
    except httpx.TransportError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--index-only", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    Decisions(given.folder / FILE)
    print(hardware(), apart(api.index, "mirabest", sky(0, given.images), given.folder / "index"))
    if given.index_only:
        return
    ours, exact = (apart(ask, given.folder / "index", exact) for exact in (False, True))
    for name in ours:
        shared = [np.isin(a, b).mean() for a, b in zip(ours[name], exact[name], strict=True)]
        print(f"Recall at 10, {name}: {np.mean(shared):.3f}")
    time_page(given.folder, given.images)


if __name__ == "__main__":
    main()
