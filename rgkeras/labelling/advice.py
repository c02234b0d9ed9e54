"""What the page shows next, and what it can say of the labels so far."""

from typing import Any

import numpy as np

from rgkeras.data.image_set import UNLABELLED
from rgkeras.diagnostics.metrics import wilson_interval
from rgkeras.heads.ridge import left_out_scores
from rgkeras.heads.spreading import provisional_probabilities
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.decisions import APPROVED, DECLINED, LABELLING, SKIPPED, Decisions
from rgkeras.search.choose import choose
from rgkeras.search.ranking import from_feedback

GRID, ROUND, RANDOM_IN_ROUND = 24, 10, 2
_CANDIDATES, _MOST_LABELS = 1500, 2000
_FEWEST_RANDOM, _MOST_DOUBTS = 5, 12


def to_find(archive: Archive, decisions: Decisions, search: int, seed: int) -> list[str]:
    """The best undecided images for a search. Before any example, varied ones to pick from."""
    decided = decisions.of(search)
    wanted, unwanted = (
        archive.vectors(name for name, each in decided.items() if each.value == value)[1]
        for value in (APPROVED, DECLINED)
    )
    wanted = np.vstack([*(vector for *_, vector in decisions.uploads(search)), wanted])
    if not len(wanted):
        sample = archive.sample(_CANDIDATES, np.random.default_rng(seed))
        ids, vectors = archive.vectors(name for name in sample if name not in decided)
        return ids[choose(vectors, min(GRID, len(ids)), seed)].tolist() if len(ids) else []
    rows, _ = from_feedback(archive.index, wanted, unwanted, len(decided) + 10 * GRID)
    ids = archive.index.store.ids(rows)
    return [name for name in ids[archive.holds(ids)].tolist() if name not in decided][:GRID]


def to_label(archive: Archive, decisions: Decisions) -> list[dict[str, str]]:
    """A round of the images that `suggest` would pick, with a few random ones among them."""
    decided = decisions.of(LABELLING)
    random = np.random.default_rng(len(decided))
    sample = [
        name for name in archive.sample(_CANDIDATES + len(decided), random) if name not in decided
    ]
    picks = dict.fromkeys(sample[:RANDOM_IN_ROUND], "random")
    known = {name: str(each.value) for name, each in decided.items() if each.value != SKIPPED}
    ids, vectors = archive.vectors(
        [*sample[RANDOM_IN_ROUND:_CANDIDATES], *list(known)[-_MOST_LABELS:]]
    )
    labels = np.array([known.get(name, UNLABELLED) for name in ids], str)
    if count := min(ROUND - RANDOM_IN_ROUND, int(np.sum(labels == UNLABELLED))):
        guesses = provisional_probabilities(vectors, labels)
        rows = choose(
            vectors, count, len(decided), labels != UNLABELLED, guesses, archive.model.geometry
        )
        picks |= dict.fromkeys(ids[rows], "suggested")
    return [{"id": str(name), "picked": picks[name]} for name in random.permutation(list(picks))]


def review(archive: Archive, decisions: Decisions) -> dict[str, Any]:
    """Labels that the others contradict, and a quick model's accuracy on the random picks."""
    known = {name: each for name, each in decisions.of(LABELLING).items() if each.value != SKIPPED}
    ids, vectors = archive.vectors(list(known)[-_MOST_LABELS:])
    classes, truth = np.unique([known[name].value for name in ids], return_inverse=True)
    if len(classes) < 2:
        return {"doubts": [], "accuracy": None}
    targets = np.eye(len(classes))[truth] - 1 / len(classes)
    scores = left_out_scores(vectors @ vectors.T, targets, 0.7)
    called = scores.argmax(axis=1)
    doubt = (scores.max(axis=1) - scores[np.arange(len(ids)), truth]) * (
        np.bincount(truth)[truth] > 2
    )
    doubted = [row for row in np.argsort(-doubt)[:_MOST_DOUBTS] if doubt[row] > 0.25]
    right = (called == truth)[[known[name].picked == "random" for name in ids]]
    low, high = wilson_interval(right.sum(), len(right)) if len(right) else (0, 1)
    accuracy = {"right": int(right.sum()), "of": len(right), "low": low, "high": high}
    return {
        "doubts": [{"id": str(ids[row]), "rather": int(classes[called[row]])} for row in doubted],
        "accuracy": accuracy if len(right) >= _FEWEST_RANDOM else None,
    }
