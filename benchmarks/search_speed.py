"""Search, over a million distinct simulated galaxies.

    python benchmarks/search_speed.py FOLDER [--images N] [--index-only]

The index is made with the model that ships, once, and resumes. The queries are not in it.
"""

import argparse
import resource
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from timing import apart, hardware

from rgkeras import api
from rgkeras.data.image_set import ImageSet, Prepared, Rows
from rgkeras.data.preparation import FIRST, Preparation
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
        if preparation.kind != "radio":
            kept = np.linspace(0, FIRST.size - 1, preparation.size).astype(int)
            pixels = pixels[:, kept][:, :, kept].repeat(len(preparation.bands), axis=3)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--index-only", action="store_true")
    given = parser.parse_args()
    print(hardware(), apart(api.index, "mirabest", sky(0, given.images), given.folder / "index"))
    if given.index_only:
        return
    ours, exact = (apart(ask, given.folder / "index", exact) for exact in (False, True))
    for name in ours:
        shared = [np.isin(a, b).mean() for a, b in zip(ours[name], exact[name], strict=True)]
        print(f"Recall at 10, {name}: {np.mean(shared):.3f}")


if __name__ == "__main__":
    main()
