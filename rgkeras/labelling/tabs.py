"""Which tabs are open, and which images each was dealt, so that no two are dealt the same."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

# A browser lets a tab in the background call only once a minute.
_SECONDS_SILENT = 90


@dataclass
class _Tab:
    heard: float = 0
    hands: dict[int, set[str]] = field(default_factory=dict)


class Tabs:
    def __init__(self) -> None:
        self._tabs: dict[str, _Tab] = {}
        self.dealing = asyncio.Lock()

    @property
    def open(self) -> set[str]:
        since = time.monotonic() - _SECONDS_SILENT
        self._tabs = {name: tab for name, tab in self._tabs.items() if tab.heard > since}
        return set(self._tabs)

    def hear(self, tab: str) -> None:
        self._tabs.setdefault(tab, _Tab()).heard = time.monotonic()

    def close(self, tab: str) -> None:
        self._tabs.pop(tab, None)

    def hold(self, tab: str, task: int, ids: Iterable[str]) -> None:
        """In place of what the tab held for this task."""
        if tab in self._tabs:
            self._tabs[tab].hands[task] = set(ids)

    def held_by_others(self, tab: str, task: int) -> set[str]:
        hands = [self._tabs[other].hands.get(task, ()) for other in self.open - {tab}]
        return set[str]().union(*hands)
