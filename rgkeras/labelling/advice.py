"""Which images the page shows next. None is `taken`, which is to say on some tab's screen."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import UNLABELLED
from rgkeras.heads.spreading import provisional_probabilities
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.quick_model import teachers
from rgkeras.labelling.record.ledger import Decision
from rgkeras.labelling.record.log import APPROVED, DECLINED, LABELLING
from rgkeras.search.choose import choose
from rgkeras.search.ranking import from_feedback

GRID, ROUND, RANDOM_IN_ROUND = 24, 10, 2
_CANDIDATES = 1500


def to_find(
    archive: Archive,
    decided: Mapping[str, Decision],
    examples: Sequence[Array],
    seed: int,
    taken: Collection[str] = (),
) -> list[str]:
    """The best undecided images for a search. Before any example, varied ones to pick from."""
    wanted, unwanted = (
        archive.vectors(archive.places(n for n, each in decided.items() if each.value == value))
        for value in (APPROVED, DECLINED)
    )
    wanted, closed = np.vstack([*examples, wanted]), {*decided, *taken}
    if len(wanted):
        rows, _ = from_feedback(archive.index, wanted, unwanted, len(closed) + 10 * GRID)
        archive.index.release()
        best = archive.ids(archive.places_of_rows(rows))
        return [name for name in best if name not in closed][:GRID]
    if not len(sample := archive.sample(_CANDIDATES, seed, closed)):
        return []
    return archive.ids(sample[choose(archive.vectors(sample), min(GRID, len(sample)), seed)])


def to_label(
    archive: Archive, decided: Mapping[str, Decision], taken: Collection[str] = ()
) -> dict[str, str]:
    """A round of what `suggest` would pick, with a few random images; and how each was picked."""
    seed = len(decided) + len(taken)
    sample = archive.sample(_CANDIDATES, seed, {*decided, *taken})
    random, others = np.split(sample, [RANDOM_IN_ROUND])
    picks = dict.fromkeys(archive.ids(random), "random")
    if count := min(ROUND - RANDOM_IN_ROUND, len(others)):
        known = teachers(LABELLING, decided)
        vectors = archive.vectors(np.concatenate([others, archive.places(known)]))
        labels = np.array([UNLABELLED] * len(others) + [str(d.value) for d in known.values()])
        guesses = provisional_probabilities(vectors, labels)
        rows = choose(vectors, count, seed, labels != UNLABELLED, guesses, archive.model.geometry)
        picks |= dict.fromkeys(archive.ids(others[rows]), "suggested")
    shuffled = np.random.default_rng(seed).permutation(list(picks))
    return {name: picks[name] for name in shuffled.tolist()}
