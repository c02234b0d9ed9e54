"""Many downloads into one folder, which a later run of the same command carries on with."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple

from rgkeras.console import progress
from rgkeras.errors import InputError
from rgkeras.fetching.client import DownloadError
from rgkeras.files import sole_writer, write_text

FORMAT = 1
MAX_REQUESTS = 1_000_000  # Above this many tiles a day, NASA asks to be told beforehand.
MAX_FAILURES_IN_A_ROW = 8
_WORKERS = 4
_JOURNAL, _LOCK = ".fetch.jsonl", ".fetch.lock"


class Answer(NamedTuple):
    """What a service said to one request.

    Attributes:
        file: The name of the file saved, if there was anything to save.
        value: Anything else to remember, as JSON can hold it.
        is_final: False if it may be different next time, and so is to be asked again.
    """

    file: str | None = None
    value: Any = None
    is_final: bool = True


@dataclass
class Job:
    """An output folder and its journal.

    Attributes:
        answers: By request key, from this run and earlier ones.
        failures: Why each request that failed in this run did.
        unanswered: How many requests failed, or were not made since the service seemed down.
    """

    folder: Path
    answers: dict[str, Answer]
    _failed_before: set[str]
    failures: list[str] = field(default_factory=list)
    unanswered: int = 0

    def run[Item](
        self, task: str, items: Mapping[str, Item], ask: Callable[[Item], Answer]
    ) -> None:
        """Ask for every item whose key has no answer yet."""

        def attempt(key: str) -> tuple[str, Answer | DownloadError]:
            try:
                return key, ask(items[key])
            except DownloadError as error:
                return key, error

        pending = [key for key in items if key not in self.answers]
        # Requests that never get a final answer go last, or they would use up the patience.
        pending.sort(key=self._failed_before.__contains__)
        self.unanswered += len(pending)
        in_a_row = 0
        with (
            progress(task, len(items), len(items) - len(pending)) as advance,
            (self.folder / _JOURNAL).open("a", buffering=1, encoding="utf-8") as journal,
            ThreadPool(_WORKERS) as pool,  # Unlike an executor, it lets Ctrl-C act at once.
        ):
            for key, result in pool.imap_unordered(attempt, pending):
                advance(1)
                if isinstance(result, DownloadError):
                    self.failures.append(f"{key}: {result}")
                    journal.write("\n" + json.dumps([key, None]))
                    in_a_row += 1
                    if in_a_row == MAX_FAILURES_IN_A_ROW:
                        break
                    continue
                self.answers[key], self.unanswered, in_a_row = result, self.unanswered - 1, 0
                journal.write("\n" + json.dumps([key, result if result.is_final else None]))

    def raise_if_unfinished(self) -> None:
        if self.unanswered:
            raise InputError(
                f"{self.failures[0]}. With {self.unanswered:,} still to come, what arrived is "
                f"in {self.folder}; give the same command again to fetch the rest."
            )


@contextmanager
def open_job(folder: Path, settings: dict[str, Any]) -> Iterator[Job]:
    """Start in a new or empty folder, or carry on in one that was started with these settings."""
    journal = folder / _JOURNAL
    if folder.is_file() or (not journal.exists() and any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds other files; give --out a new or empty folder.")
    with sole_writer(folder / _LOCK, folder):
        header = {"format": FORMAT, **settings}
        lines = _read_journal(journal)
        if not any(answer for _, answer in lines[1:]) and not any(folder.glob("[!.]*")):
            lines[:1] = [header]  # Nothing has arrived, so a mistyped setting can be put right.
            write_text(journal, "\n".join(map(json.dumps, lines)))
        if lines[:1] != [header]:
            earlier = ", ".join(f"{name} {value}" for name, value in (lines or [{}])[0].items())
            raise InputError(f"{folder} was fetched with {earlier}; choose another --out.")
        answers = {key: Answer(*answer) for key, answer in lines[1:] if answer}
        yield Job(
            folder,
            {key: each for key, each in answers.items() if (folder / (each.file or "")).exists()},
            {key for key, answer in lines[1:] if not answer},
        )


def _read_journal(path: Path) -> list[Any]:
    lines = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # A killed run can leave half a line.
            lines.append(json.loads(line))
    return lines


def check_count(requests: int, advice: str) -> None:
    if requests > MAX_REQUESTS:
        raise InputError(f"That is {requests:,} requests; the limit is {MAX_REQUESTS:,}. {advice}")
