"""The acts that a person may make. Each says what they saw, and is refused if that has changed."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from rgkeras.data.labels.names import is_no_label, one_spelling
from rgkeras.errors import InputError
from rgkeras.labelling.record.ledger import Ledger
from rgkeras.labelling.record.log import (
    CLASSES,
    LABELLING,
    SEARCHES,
    Act,
    Author,
    Change,
    Log,
    Tie,
)

LONGEST_NAME = 100
_KINDS = {CLASSES: "class", SEARCHES: "search"}


class Conflict(Exception):
    """Another tab changed this first."""


class Decisions:
    def __init__(self, log: Log, ledger: Ledger | None = None) -> None:
        self.log, self.ledger = log, ledger or Ledger(log.acts())

    def require_choice(self, task: int, value: int, shown: str) -> None:
        if self.ledger.choices(task).get(value) != shown:
            raise Conflict(f"“{shown}” was changed in another tab, so nothing was saved.")

    def decide(
        self,
        author: Author,
        task: int,
        value: int | None,
        seen: Mapping[str, int | None],
        picked: str,
        marks: Mapping[str, bytes] | None = None,
    ) -> None:
        """Give images a value, or with None take theirs away. `seen` has the values shown.

        An image keeps how it was first picked.
        """
        changes, count = [], 0
        for image, was in seen.items():
            standing = self.ledger.standing(task, image)
            now = standing and standing.value
            if now != was and standing and (now, standing.act.author) == (value, author):
                continue  # The tab asks again, as the first answer was lost.
            if now != was:
                raise Conflict(f"{image} was changed in another tab, so nothing was saved.")
            parts = self.ledger.tops(task, image)
            cleared = [_to(None, part) for part in parts if value is None or part.tie.id != image]
            changes += cleared
            if value is not None:
                tie = Tie(image, (marks or {}).get(image))
                changes.append(Change(task, tie, value, now, parts[0].picked if parts else picked))
            count += bool(cleared) or value is not None
        if changes:
            which = next(iter(seen)) if len(seen) == 1 else f"{count:,} images"
            self._make(
                author, f"{self.ledger.in_words(task, value) or 'cleared'}: {which}", changes
            )

    def add(self, author: Author, naming: int, name: str) -> int:
        """A new one of the `CLASSES` or the `SEARCHES`. Returns its number."""
        number = self.ledger.next_number()
        name = self._free_name(naming, number, name)
        change = Change(naming, Tie(str(number)), name, None)
        self._make(author, f"new {_KINDS[naming]}: {name}", [change])
        return number

    def rename(self, author: Author, naming: int, number: int, shown: str, name: str) -> None:
        current, name = self._named(naming, number, shown), self._free_name(naming, number, name)
        self._make(author, f"{shown} renamed {name}", [_to(name, current)])

    def remove(
        self, author: Author, naming: int, number: int, shown: str, into: int | None = None
    ) -> None:
        """A class's images go `into` another class, or else lose their labels."""
        current = self._named(naming, number, shown)
        if into is not None and (naming != CLASSES or into not in self._others(CLASSES, number)):
            raise InputError("Only a class can be merged, and only into another class.")
        labels = self._uses(naming, number) if naming == CLASSES else []
        what = "removed" if into is None else f"merged into {self.ledger.last_name(into)}"
        self._make(author, f"{shown} {what}", [_to(None, current), *(_to(into, c) for c in labels)])

    def undoable(self, author: Author, open_tabs: Collection[str]) -> Act | None:
        """This tab's last act. Failing that, the same person's last in a tab that has closed."""
        inherited = None
        for act in reversed(self.ledger.acts.values()):
            if act.undoes or act.number in self.ledger.undone or not act.author.tab:
                continue
            if act.author.tab == author.tab:
                return act
            if not inherited and act.author.who == author.who and act.author.tab not in open_tabs:
                inherited = act
        return inherited

    def undo(self, author: Author, number: int, open_tabs: Collection[str]) -> Act:
        """Take back the parts of an act that nobody has built on. Asking twice does it once."""
        for earlier in reversed(self.ledger.acts.values()) if number in self.ledger.undone else ():
            if earlier.undoes == number:
                return earlier
        if not (act := self.undoable(author, open_tabs)) or act.number != number:
            raise Conflict("That is no longer your last act, so nothing was undone.")
        back: list[Change] = []
        values = {None, *self.ledger.choices(act.changes[-1].task)}
        for change in act.changes:  # A name comes before the labels that need it.
            *below, top = self.ledger.pile(change)
            earlier_value = below[-1].value if below else None
            if top.act is not act:
                continue
            if change.task < 0 and self._may_be_named(change, earlier_value):
                values.add(int(change.tie.id))
            elif change.task < 0 or earlier_value not in values:
                continue
            back.append(_to(earlier_value, change))
        return self._make(author, f"undid {act.what}", back, number)

    def _make(
        self, author: Author, what: str, changes: Sequence[Change], undoes: int | None = None
    ) -> Act:
        self.ledger.apply(act := self.log.append(author, what, changes, undoes))
        return act

    def _named(self, naming: int, number: int, shown: str) -> Change:
        if not (standing := self.ledger.standing(naming, str(number))) or standing.value != shown:
            raise Conflict(f"“{shown}” was changed in another tab, so nothing was saved.")
        return standing.change

    def _others(self, naming: int, number: int) -> dict[int, str]:
        return {other: name for other, name in self.ledger.names(naming).items() if other != number}

    def _namesake(self, naming: int, number: int, name: str) -> str | None:
        """Another's name that a table of labels would take for this one."""
        others = self._others(naming, number).values()
        (spelt,) = one_spelling(np.array([name]), others)
        return spelt if spelt in others else None

    def _free_name(self, naming: int, number: int, name: str) -> str:
        name = " ".join(name.split())
        if is_no_label(name) or len(name) > LONGEST_NAME:
            raise InputError(
                f"A name needs 1 to {LONGEST_NAME} characters that are not just NA or ?."
            )
        if namesake := self._namesake(naming, number, name):
            raise InputError(f"There is already a {_KINDS[naming]} called {namesake}.")
        return name

    def _may_be_named(self, change: Change, name: str | None) -> bool:
        naming, number = change.task, int(change.tie.id)
        return not (self._namesake(naming, number, name) if name else self._uses(naming, number))

    def _uses(self, naming: int, number: int) -> list[Change]:
        if naming == SEARCHES:
            return self.ledger.tops(number)
        return [change for change in self.ledger.tops(LABELLING) if change.value == number]


def _to(value: int | str | None, change: Change) -> Change:
    return change._replace(value=value, was=change.value)
