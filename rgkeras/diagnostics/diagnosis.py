"""How far a classifier can be trusted on an archive, from the labelled images and the archive."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.diagnostics.audit import Audit
from rgkeras.diagnostics.estimates import estimate, interval
from rgkeras.diagnostics.neighbours import NoveltyScale
from rgkeras.diagnostics.shift import frechet_distance, shift_p_value, unbiased_frechet_distance

_COMPARED = 2000
_SHIFTED = 0.02  # A p-value below this voids the estimates.
_MOST_UNLIKE = 0.1
_CUTS, _FEWEST_KEPT = 12, 30


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """
    Attributes:
        labelled: Unit embeddings of the labelled images.
        truth: Their class numbers.
        held_out: Their cross-validated probabilities; empty if the features have seen the labels.
        were_chosen: They were picked for being typical, doubtful or like an example.
        archive: The probabilities of the archive's images.
        sample: Unit embeddings of a random sample of those, in random order.
        sampled: Its rows in `archive`.
    """

    classes: Sequence[str]
    labelled: Array
    truth: Array
    held_out: Array
    were_chosen: bool
    archive: Array
    sample: Array
    sampled: Array
    seed: int = 0

    @cached_property
    def unlikeness(self) -> Array:
        """For the sample. Above 1, an image is unlike anything labelled."""
        return NoveltyScale.of(self.labelled).novelty(self.sample)

    def shift(self) -> dict[str, Any]:
        sets = self.labelled, self.sample[:_COMPARED]
        return {
            "frechet_distance": unbiased_frechet_distance(*sets, self.seed),
            "frechet_distance_raw": frechet_distance(*sets),
            # Features that have seen the labels set those images apart from any others.
            "shift_p_value": shift_p_value(*sets, self.seed) if len(self.held_out) else None,
            "unlike_labelled": float(np.mean(self.unlikeness > 1)),
        }

    def unaudited(self) -> dict[str, Any]:
        """Estimates, or else rough guesses with no interval and the reason to ask for an audit."""
        if not len(self.held_out):
            fractions = list(map(interval, self.archive.mean(axis=0)))
            accuracy = interval(self.archive.max(axis=1).mean())
            doubt: str | None = "this recipe keeps no cross-validated probabilities"
        else:
            fractions, accuracy = estimate(self.held_out, self.truth, self.archive, self.seed)
            doubt = self._doubt(np.array([each["estimate"] for each in fractions]))
        if doubt:
            *fractions, accuracy = (interval(each["estimate"]) for each in (*fractions, accuracy))
        return {
            "class_fractions": dict(zip(self.classes, fractions, strict=True)),
            "accuracy": accuracy,
            "needs_audit": doubt,
        }

    def _doubt(self, fractions: Array) -> str | None:
        if self.were_chosen:
            return "the labelled images were chosen, and so are not a fair sample"
        if np.mean(self.unlikeness > 1) > _MOST_UNLIKE:
            return "many images are unlike anything labelled"
        # Thin the archive to the labelled set's class fractions. Any other difference remains.
        excess = self.archive[self.sampled] @ (fractions / self.held_out.mean(axis=0))
        chance = np.quantile(excess, 0.05) / excess
        kept = np.random.default_rng(self.seed).random(len(chance)) <= chance
        if shift_p_value(self.labelled, self.sample[kept], self.seed) < _SHIFTED:
            return "the archive differs from the labelled images in more than its class fractions"
        return None

    def audited(self, audit: Audit, answers: Array) -> dict[str, Any]:
        """`answers` are class names, perhaps ones that the model lacks, or blank."""
        probabilities, answered = self.archive[audit.rows], answers != ""
        called = np.array(self.classes)[probabilities.argmax(axis=1)]
        names = dict.fromkeys([*self.classes, *np.unique(answers[answered]).tolist()])
        return {
            "class_fractions": {name: audit.share(answers == name, answered) for name in names},
            "accuracy": audit.share(answers == called, answered),
            "needs_audit": None,
            "audited": int(answered.sum()),
            "selection": {
                name: audit.selection(scores, answers == name, answered)
                for name, scores in zip(self.classes, probabilities.T, strict=True)
            },
        }

    def sweep(self, values: Array) -> dict[str, Any]:
        """The distance if only the images from each cut upwards are kept, and the best cut."""
        known = values[np.isfinite(values)]
        rows: list[tuple[float, float, int]] = []
        for cut in np.unique(np.quantile(known, np.linspace(0, 0.9, _CUTS), method="lower")):
            kept = self.sample[values[self.sampled] >= cut][:_COMPARED]
            if len(kept) >= _FEWEST_KEPT or not rows:
                distance = unbiased_frechet_distance(self.labelled, kept, self.seed)
                rows.append((float(cut), distance, int(np.sum(known >= cut))))
        cuts, distances, images = map(list, zip(*rows, strict=True))
        best = cuts[int(np.argmin(distances))]
        return {"cut": cuts, "frechet_distance": distances, "images": images, "recommended": best}
