"""How right `diagnose` is, on images whose labels it never sees.

    python benchmarks/diagnosis.py mirabest --data DIR

It reuses the runs of radio.py.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import radio
from seeds import main

from rgkeras import api
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.diagnostics.audit import Audit
from rgkeras.diagnostics.shift import shift_p_value
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder

Rows = Iterator[tuple[str, str, float]]


def hidden(run: Path, images: ImageSet) -> ImageSet:
    return images[~np.isin(images.ids, RunFolder(run).record()["labelled"])]


def judged(row: str, found: dict[str, float], truth: float) -> Rows:
    yield row, "error", abs(found["estimate"] - truth)
    yield row, "covered", found["low"] <= truth <= found["high"]
    yield row, "audit asked for", found["high"] - found["low"] == 1


def diagnosed(run: Path, images: ImageSet, seed: int) -> tuple[dict[str, Any], Any, Any]:
    """The diagnosis; each image's label, if it gets one; and the truth of those that it counts."""
    rows = api.predict(run, images)
    counted = ~np.isin(rows["status"], ["unresolved", "blank"])
    return api.diagnose(run, images, seed=seed), rows["label"][counted], images.labels[counted]


def accuracy(row: str, run: Path, images: ImageSet, seed: int) -> Rows:
    result, called, truth = diagnosed(run, images, seed)
    called, truth = called[called != ""], truth[called != ""]
    yield from judged(f"accuracy, {row}", result["accuracy"], np.mean(called == truth))
    for draw in range(20):
        audit = Audit.draw((called[:, None] == np.unique(called)) * 1.0, 50, 20 * seed + draw)
        found = audit.share((called == truth)[audit.rows], np.ones(50, bool))
        yield from judged(f"accuracy, {row}, audit of 50", found, np.mean(called == truth))


def mirabest(out: Path, seed: int, data: Path) -> Rows:
    """Seeds from 10 on draw other labels for the same ten featurisers."""
    random, images, outside = np.random.default_rng(seed), radio.mirabest(data), radio.outside(data)
    run, featuriser = out / f"200-random-{seed}", radio.folder(out, "featuriser", seed % 10)
    api.train("mirabest", run, labels=200, start_from=featuriser, seed=seed, manual_dir=data)
    rest = hidden(run, images)
    first, second = (np.flatnonzero(rest.labels == name) for name in ("FRI", "FRII"))
    for count in np.linspace(30, 270, 10).round().astype(int):
        rows = [*random.permutation(first)[:count], *random.permutation(second)[: 300 - count]]
        result, called, truth = diagnosed(run, rest[np.array(rows)], seed)
        share = np.mean(truth == "FRI")
        yield from judged("FRI fraction", result["class_fractions"]["FRI"], share)
        yield (
            "FRI fraction, by counting predictions",
            "error",
            abs(np.mean(called[called != ""] == "FRI") - share),
        )

    model = load_model(run)
    own, foreign = (model.run(each.read(FIRST).pixels).embedding for each in (images, outside))
    for _ in range(25):
        labelled, unshifted, _ = np.split(random.permutation(own), [200, 400])
        for name, pool in (
            ("unshifted", unshifted),
            ("outside", random.permutation(foreign)[:200]),
        ):
            yield f"shift test, {name}", "fires", shift_p_value(labelled, pool, seed) < 0.05

    yield from accuracy("200 random", run, rest, seed)
    yield from accuracy("outside", run, outside[np.isin(outside.labels, model.classes)], seed)
    chosen = radio.folder(out, "50 chosen", seed % 10)
    yield from accuracy("50 chosen", chosen, hidden(chosen, images), seed)


def uc_merced(out: Path, seed: int, data: Path) -> Rows:
    run = out / f"ucmerced-200-{seed}"
    api.train("ucmerced_landuse", run, labels=200, seed=seed, manual_dir=data)
    yield from accuracy(
        "200 random", run, open_data("ucmerced_landuse:test", manual_dir=data), seed
    )


if __name__ == "__main__":
    main(__doc__, mirabest, uc_merced)
