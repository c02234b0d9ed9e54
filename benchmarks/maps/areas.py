"""How often the 90% intervals of area hold after an audit of 200, and how wide they are.

    python benchmarks/maps/areas.py DATA WORK

Each map of `accuracy.py` is audited fifty times, over the pixels that have a reference. The peer
is Wilson's interval from 200 random points, with no map.
"""

import sys
from pathlib import Path

import numpy as np
from scenes import DRAWS, Scene, row, scenes
from scipy.stats import binomtest
from shortcut import Embedded

from rgkeras.arrays import Array
from rgkeras.diagnostics.audit import Audit

POINTS, AUDITS = 200, 50
WILSON = np.array(
    [binomtest(hits, POINTS).proportion_ci(0.9, "wilson") for hits in range(POINTS + 1)]
)


def intervals(scene: Scene, work: Path) -> tuple[Array, Array]:
    """The classes' true shares; and (audits, classes, ours or Wilson's, low and high)."""
    embedded, known, found = Embedded(scene, work), scene.draw(100_000, 99), []
    truth = scene.truth[known]
    names, counts = np.unique(truth, return_counts=True)
    for seed in DRAWS:
        classes, probabilities = embedded.probabilities(scene.draw(100, seed), known)
        called = np.where(embedded.is_ok[known], probabilities.argmax(axis=1), len(classes))
        areas, random = np.bincount(called, minlength=len(classes) + 1), np.random.default_rng(seed)
        for turn in range(AUDITS):
            sample = random.choice(len(known), 10_000, replace=False)
            audit = Audit.of_map(
                called[sample], probabilities[sample].max(axis=1), areas, POINTS, turn
            )
            answers, plain = truth[sample[audit.rows]], truth[sample[:POINTS]]
            audit = audit.among(answered := np.ones(POINTS, bool))
            shares = (audit.share(answers == name, answered) for name in names)
            found.append(
                [
                    [(share["low"], share["high"]), WILSON[np.sum(plain == name)]]
                    for name, share in zip(names, shares, strict=True)
                ]
            )
    return counts / len(truth), np.array(found)


def main(data: Path, work: Path) -> None:
    row(
        "Scene",
        "Intervals that hold, %",
        "For the worst class",
        "Mean width, points",
        "Of 200 random points",
    )
    for scene in scenes(data):
        shares, found = intervals(scene, work)
        low, high = found[:, :, 0].transpose(2, 0, 1)
        holds, widths = (
            100 * ((low <= shares) & (shares <= high)),
            100 * np.diff(found).mean(axis=(0, 1, 3)),
        )
        row(
            scene.folder.name,
            *(f"{each:.1f}" for each in (holds.mean(), holds.mean(axis=0).min(), *widths)),
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
