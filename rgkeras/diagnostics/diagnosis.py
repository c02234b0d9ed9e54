"""How far a classifier can be trusted on an archive, from the labelled images and the archive."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.diagnostics.audit import Audit
from rgkeras.diagnostics.estimates import Estimates, from_each_class, from_fair_sample
from rgkeras.diagnostics.intervals import Estimate, interval, of_the_whole
from rgkeras.diagnostics.neighbours import NoveltyScale
from rgkeras.diagnostics.picking import Picked
from rgkeras.diagnostics.shift import frechet_distance, shift_p_value, unbiased_frechet_distance

_COMPARED = 2000
_SHIFTED = 0.02  # A p-value below this voids the estimates.
_MOST_UNLIKE = 0.1
_UNFAMILIAR_BY_CHANCE = 0.02
_WIDEST = 0.4  # An audit of 50 gives 0.25 at worst.
_CUTS, _FEWEST_KEPT = 12, 30


class Known(NamedTuple):
    """What training saw. Embeddings are unit vectors.

    Attributes:
        truth: The class numbers of the labelled images.
        held_out: Their cross-validated probabilities; empty if there are none.
        is_random: Which of them were drawn uniformly at random.
    """

    labelled: Array
    truth: Array
    held_out: Array
    picked: Picked
    is_random: Array
    pool: Array


class Archive(NamedTuple):
    """The images that could be of a class, whether or not they get a label.

    Attributes:
        trained_as: For an image that the model learnt from, its class number; else -1.
        sample: Unit embeddings of a random sample, in random order.
        sampled: Its rows.
    """

    probabilities: Array
    is_ok: Array
    is_unfamiliar: Array
    trained_as: Array
    sample: Array
    sampled: Array


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Fractions are of the whole archive. Accuracy is of its new images that get a label."""

    classes: Sequence[str]
    known: Known
    archive: Archive
    seed: int = 0

    @cached_property
    def is_new(self) -> Array:
        return self.archive.trained_as < 0

    @cached_property
    def is_compared(self) -> Array:
        """Of the sample. The labelled images' own copies would hide any difference from them."""
        is_new = self.is_new[self.archive.sampled]
        return is_new | (is_new.sum() < _FEWEST_KEPT)

    @cached_property
    def unlikeness(self) -> Array:
        """For the sample. Above 1, an image is unlike anything labelled."""
        return NoveltyScale.of(self.known.labelled).novelty(self.archive.sample)

    @cached_property
    def unlike_labelled(self) -> float:
        is_unfamiliar = self.archive.is_unfamiliar[self.archive.sampled]
        return float(np.mean((self.unlikeness > 1) | is_unfamiliar))

    def counts(self) -> dict[str, Any]:
        called = self.archive.probabilities[self.archive.is_ok].argmax(axis=1)
        return {
            "of_a_class": len(self.is_new),
            "trained_on": int(np.sum(~self.is_new)),
            "predicted": {name: int(np.sum(called == at)) for at, name in enumerate(self.classes)},
        }

    def shift(self) -> dict[str, Any]:
        sets = self.known.labelled, self.archive.sample[self.is_compared][:_COMPARED]
        return {
            "frechet_distance": unbiased_frechet_distance(*sets, self.seed),
            "frechet_distance_raw": frechet_distance(*sets),
            # Features that have seen the labels set those images apart from any others.
            "shift_p_value": shift_p_value(*sets, self.seed) if len(self.known.held_out) else None,
            "unlike_labelled": self.unlike_labelled,
        }

    def unaudited(self) -> dict[str, Any]:
        """Estimates, and any reason to ask for an audit. Void ones have the interval 0 to 1."""
        known, archive = self.known, self.archive
        # With no new image, the estimate is of how others like these would fare.
        rows = self.is_new if self.is_new.any() else ~self.is_new
        probabilities, used = archive.probabilities[rows], known.is_random | ~known.is_random.any()
        doubt, basis, unsure = None, "cross-validation", float(np.mean(~archive.is_ok[rows]))
        if not len(known.held_out):
            guess = interval(probabilities.max(axis=1).mean())
            found = Estimates(list(map(interval, probabilities.mean(axis=0))), guess)
            doubt = "this model has no cross-validated probabilities"
        elif known.is_random.any() and self._is_where_the_labels_are_from():
            found = from_fair_sample(known.held_out[used], known.truth[used], probabilities)
            basis = f"{used.sum():,} random labels"
            unsure = max(archive.is_unfamiliar[rows].mean() - _UNFAMILIAR_BY_CHANCE, 0)
        else:
            found = from_each_class(
                known.held_out[used], known.truth[used], probabilities, self.seed
            )
            doubt = self._doubt(np.array([each["estimate"] for each in found.fractions]), used)
        fractions = [
            self._of_all(name, share, self.is_new, unsure)
            for name, share in zip(self.classes, found.fractions, strict=True)
        ]
        everything = *fractions, found.accuracy
        if doubt:
            everything = tuple(interval(each["estimate"]) for each in everything)
        elif max(each["high"] - each["low"] for each in everything) > _WIDEST:
            doubt = "the labels leave it too uncertain"
        return {
            "class_fractions": dict(zip(self.classes, everything, strict=False)),
            "accuracy": everything[-1],
            "basis": basis,
            "needs_audit": doubt,
        }

    def _is_where_the_labels_are_from(self) -> bool:
        """A few labels miss a small shift that the pool, of the same images, shows."""
        known, archive = self.known, self.archive
        fit_for_pool = (archive.is_ok | archive.is_unfamiliar)[archive.sampled]
        pairs = (
            (known.labelled[known.is_random], archive.sample[self.is_compared]),
            (known.pool, archive.sample[fit_for_pool]),
        )
        return all(
            shift_p_value(*pair, self.seed) >= _SHIFTED for pair in pairs if min(map(len, pair))
        )

    def _doubt(self, fractions: Array, used: Array) -> str | None:
        known, archive = self.known, self.archive
        if known.picked.bias and not known.is_random.any():
            return known.picked.bias
        if self.unlike_labelled > _MOST_UNLIKE:
            return "many images are unlike anything labelled"
        # Thin the archive to the labelled set's class fractions. Any other difference remains.
        ratios = fractions / np.maximum(known.held_out[used].mean(axis=0), 1e-9)
        excess = np.maximum(archive.probabilities[archive.sampled] @ ratios, 1e-9)
        chance = np.quantile(excess, 0.05) / excess
        kept = np.random.default_rng(self.seed).random(len(chance)) <= chance
        kept &= self.is_compared
        if (
            kept.any()
            and shift_p_value(known.labelled[used], archive.sample[kept], self.seed) < _SHIFTED
        ):
            return "the archive differs from the labelled images in more than its class fractions"
        return None

    def _of_all(self, name: str, share: Estimate, among: Array, unsure: float = 0) -> Estimate:
        """A class's fraction, from its share of some images, of which a part could be anything.

        Of the others, those that the model learnt from are known, and the rest could be anything.
        """
        trained = np.array(self.classes)[self.archive.trained_as[~among & ~self.is_new]]
        unknown = unsure * among.sum() + np.sum(~among & self.is_new)
        size = (1 - unsure) * among.sum()
        return of_the_whole(share, size, len(trained), int(np.sum(trained == name)), unknown)

    def audited(self, audit: Audit, answers: Array, drawn_from: Array) -> dict[str, Any]:
        """`answers` are class names, perhaps ones that the model lacks, or blank."""
        probabilities, answered = self.archive.probabilities[audit.rows], answers != ""
        called = np.array(self.classes)[probabilities.argmax(axis=1)]
        right = answers == called
        names = dict.fromkeys([*self.classes, *np.unique(answers[answered]).tolist()])
        scored = (self.archive.is_ok & self.is_new)[audit.rows]
        of_new = audit.among(scored)
        return {
            "class_fractions": {
                name: self._of_all(name, audit.share(answers == name, answered), drawn_from)
                for name in names
            },
            "accuracy": of_new.share(right[scored], answered[scored]),
            "class_accuracies": {
                name: of_new.accuracies(
                    called[scored] == name, answers[scored] == name, answered[scored]
                )
                for name in names
            },
            "basis": f"an audit of {answered.sum():,}",
            "needs_audit": None,
            "audited": int(answered.sum()),
            "selection": {
                name: of_new.selection(scores, answers[scored] == name, answered[scored])
                for name, scores in zip(self.classes, probabilities[scored].T, strict=True)
            },
        }

    def sweep(self, values: Array) -> dict[str, Any]:
        """The distance if only the images from each cut upwards are kept, and the best cut."""
        known = values[np.isfinite(values)]
        rows: list[tuple[float, float, int]] = []
        for cut in np.unique(np.quantile(known, np.linspace(0, 0.9, _CUTS), method="lower")):
            kept = self.archive.sample[values[self.archive.sampled] >= cut][:_COMPARED]
            if len(kept) >= _FEWEST_KEPT or not rows:
                distance = unbiased_frechet_distance(self.known.labelled, kept, self.seed)
                rows.append((float(cut), distance, int(np.sum(known >= cut))))
        cuts, distances, images = map(list, zip(*rows, strict=True))
        best = cuts[int(np.argmin(distances))]
        return {"cut": cuts, "frechet_distance": distances, "images": images, "recommended": best}
