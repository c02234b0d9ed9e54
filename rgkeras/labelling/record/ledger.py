"""What stands, by the log. It is kept in memory, so that no key waits for a query."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from rgkeras.labelling.record.log import (
    APPROVED,
    CLASSES,
    DECLINED,
    LABELLING,
    SEARCHES,
    SKIPPED,
    Act,
    Change,
    Tie,
)

CLASS_KEYS = "1234567890abcdefghijklmnopqrtuvwxy"  # S skips, and Z undoes.


class Decision(NamedTuple):
    change: Change
    act: Act

    @property
    def value(self) -> Any:
        return self.change.value

    @property
    def picked(self) -> str:
        return self.change.picked


class Ledger:
    """Each image has a pile of decisions in each task. The top one stands, and an undo lifts it.

    Args:
        gone: The images that are not in the archive. Their decisions are kept apart.
        source_of: For the id of a radio component, that of the source which it is now part of.

    Attributes:
        acts: By number, in order.
        undone: The numbers of those that were taken back.
        counts: Of the decisions that stand, by task and value.
        keys: By class. A class keeps its key whatever becomes of the others.
    """

    def __init__(
        self,
        acts: Iterable[Act],
        gone: Collection[Tie] = (),
        source_of: Mapping[str, str] | None = None,
    ) -> None:
        self.acts: dict[int, Act] = {}
        self.undone: set[int] = set()
        self.counts: Counter[tuple[int, Any]] = Counter()
        self.keys: dict[int, str] = {}
        self._gone, self._source_of = gone, source_of or {}
        self._piles: dict[tuple[int, str], dict[str, list[Decision]]] = defaultdict(dict)
        self._standing: dict[tuple[int, bool], dict[str, Decision]] = defaultdict(dict)
        self._history: dict[tuple[int, str], list[Decision]] = defaultdict(list)
        self._last_names: dict[int, str] = {}
        for act in acts:
            self.apply(act)

    @property
    def revision(self) -> int:
        return next(reversed(self.acts))

    def of(self, task: int, gone: bool = False) -> dict[str, Decision]:
        """A copy of the decisions that stand, oldest first."""
        return self._standing[task, gone].copy()

    def standing(self, task: int, image: str) -> Decision | None:
        return self._standing[task, False].get(image) or self._standing[task, True].get(image)

    def history(self, task: int, image: str) -> list[Decision]:
        return self._history.get((task, image), [])

    def names(self, naming: int) -> dict[int, str]:
        """Of the `CLASSES` or the `SEARCHES`, by number."""
        return dict(sorted((int(number), each.value) for number, each in self.of(naming).items()))

    def next_number(self) -> int:
        return max(self._last_names, default=0) + 1

    def choices(self, task: int) -> dict[int, str]:
        """The values that a decision may have, with their names."""
        if task == LABELLING:
            return self.names(CLASSES) | {SKIPPED: "skipped"}
        return {APPROVED: "approved", DECLINED: "declined"} if task in self.names(SEARCHES) else {}

    def last_name(self, number: int) -> str:
        """Of a class or a search, even one that was removed."""
        return self._last_names[number]

    def in_words(self, task: int, value: Any) -> str:
        if value is None or task < 0:
            return value or ""
        if task == LABELLING:
            return "skipped" if value == SKIPPED else self.last_name(value)
        return "approved" if value == APPROVED else "declined"

    def tops(self, task: int, image: str | None = None) -> list[Change]:
        """What stands on each part of one image, or of all: parts that are gone or disagree too."""
        places = (
            [key for key in self._piles if key[0] == task] if image is None else [(task, image)]
        )
        piles = (pile for key in places for pile in self._piles.get(key, {}).values())
        return [pile[-1].change for pile in piles if pile and pile[-1].value is not None]

    def pile(self, change: Change) -> list[Decision]:
        parts = self._piles[change.task, self.image_of(change)]
        return parts.setdefault(change.tie.id, [])

    def image_of(self, change: Change) -> str:
        """One that is gone gets a name of its own, as another image may have its id now."""
        name, mark = change.tie
        if self._is_gone(change):
            return f"{name} ({mark.hex()[:6] if mark else 'gone'})"
        return name if change.task < 0 else self._source_of.get(name, name)

    def apply(self, act: Act) -> None:
        self.acts[act.number] = act
        if act.undoes:
            self.undone.add(act.undoes)
        for change in act.changes:
            pile, image = self.pile(change), self.image_of(change)
            if act.undoes:
                pile[:] = [each for each in pile if each.act.number != act.undoes]
            else:
                pile.append(Decision(change, act))
            self._history[change.task, image].append(Decision(change, act))
            self._settle(change.task, image, self._is_gone(change))
            if change.task < 0:
                self._note_name(change.task, int(image), change.value)

    def _is_gone(self, change: Change) -> bool:
        return change.task >= 0 and change.tie in self._gone

    def _settle(self, task: int, image: str, is_gone: bool) -> None:
        """Among a source's components, a class outweighs a skip and an approval a refusal. With
        two classes, the source is undecided."""
        piles = self._piles[task, image].values()
        tops = [pile[-1] for pile in piles if pile and pile[-1].value is not None]
        standing = self._standing[task, is_gone]
        if (before := standing.pop(image, None)) and not is_gone:
            self.counts[task, before.value] -= 1
        if tops and len({each.value for each in tops} - {SKIPPED}) < 2:
            standing[image] = max(tops, key=lambda each: each.value)
            self.counts[task, standing[image].value] += not is_gone

    def _note_name(self, naming: int, number: int, name: str | None) -> None:
        if name is None:
            self.keys.pop(number, None)
            return
        self._last_names[number] = name
        if naming == CLASSES and number not in self.keys:
            self.keys[number] = next((k for k in CLASS_KEYS if k not in self.keys.values()), "")
