"""What a person sees while a command works. It all goes to standard error."""

import logging
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

log = logging.getLogger("rgkeras")
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress(task: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Show a bar with the time left, on a terminal. Yields the function that advances it."""
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task_id = bar.add_task(task, total=total, completed=done)
        yield lambda steps: bar.advance(task_id, steps)


@contextmanager
def muted() -> Iterator[None]:
    """Discard what native code writes to standard error, as TensorFlow does while it loads."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"


_filters_in_use = threading.RLock()


@contextmanager
def without_warnings() -> Iterator[None]:
    """One thread at a time: the filters are the process's, and each would restore another's."""
    with _filters_in_use, warnings.catch_warnings(action="ignore"):
        yield
