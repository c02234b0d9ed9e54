"""What a person sees while a command works. It all goes to standard error."""

import html
import logging
import os
import re
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from rgkeras import provenance

log = logging.getLogger("rgkeras")
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

_SECONDS_BETWEEN_DRAWINGS = 0.3
# With this set in its environment, a command tells its progress in lines, for another program.
PROGRESS_VARIABLE = "RGKERAS_PROGRESS"
PROGRESS_LINE = re.compile(r"(?P<task>[\w ]+): (?P<percent>\d+)%")


class _Shown(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A program that has set up logging shows the record its own way.
        is_set_up = any(type(each) is not logging.NullHandler for each in logging.root.handlers)
        if provenance.command() or not is_set_up:
            prefix = "warning: " if record.levelno >= logging.WARNING else ""
            print(
                prefix + record.getMessage(), file=sys.stdout if console.is_jupyter else sys.stderr
            )


_shown = _Shown()


def show_log() -> None:
    """Say what is being done, unless the logger has been given another level."""
    log.addHandler(_shown)
    log.setLevel(log.level or logging.INFO)


def is_interactive() -> bool:
    """Whether this is a notebook or a prompt, and not a script."""
    return console.is_jupyter or hasattr(sys, "ps1")


type Advance = Callable[[int], None]


def progress(task: str, total: int, done: int = 0) -> AbstractContextManager[Advance]:
    """Show a bar with the time left, on a terminal or in a notebook. Yields what advances it."""
    if total - done > 1 and os.environ.get(PROGRESS_VARIABLE):
        return nullcontext(_in_lines(task, total, done))
    if total - done > 1 and (console.is_jupyter or console.is_terminal):
        return (_notebook_bar if console.is_jupyter else _terminal_bar)(task, total, done)
    return nullcontext(lambda steps: None)


def _in_lines(task: str, total: int, done: int) -> Advance:
    def advance(steps: int) -> None:
        nonlocal done
        before, done = 100 * done // total, done + steps
        if (percent := 100 * done // total) > before:
            print(f"{task}: {percent}%", file=sys.stderr)

    return advance


@contextmanager
def _terminal_bar(task: str, total: int, done: int) -> Iterator[Advance]:
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, transient=True) as bar:
        task_id = bar.add_task(task, total=total, completed=done)
        yield lambda steps: bar.advance(task_id, steps)


@contextmanager
def _notebook_bar(task: str, total: int, done: int) -> Iterator[Advance]:
    """Plain HTML, since rich's bar needs ipywidgets there. Quick work shows none."""
    from IPython.display import HTML, DisplayHandle

    display, began, first = DisplayHandle(), time.monotonic(), done
    drawn = began

    def advance(steps: int) -> None:
        nonlocal done, drawn
        done += steps
        if (now := time.monotonic()) > drawn + _SECONDS_BETWEEN_DRAWINGS:
            left = timedelta(seconds=round((now - began) * (total - done) / max(done - first, 1)))
            bar = f'<progress value="{done}" max="{total}"></progress> {done:,}/{total:,}'
            draw = display.display if drawn == began else display.update
            draw(HTML(f"{html.escape(task)} {bar}, {left} left"))
            drawn = now

    try:
        yield advance
    finally:
        if drawn > began:
            display.update(HTML(""))


@contextmanager
def logging_left_alone() -> Iterator[None]:
    """TensorFlow's libraries give the root logger a handler if it has none, and every later message
    would then be shown twice."""
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)


@contextmanager
def muted() -> Iterator[None]:
    """Discard what native code writes to standard error, as TensorFlow does while it loads."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as sink, logging_left_alone():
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
