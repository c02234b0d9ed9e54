"""The command that is running, for the files that record how they were made."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
_running: list[str] = []


@contextmanager
def running(arguments: Sequence[str]) -> Iterator[None]:
    """Say which command this is. Any token, and any password in an address, is left out."""
    told = (
        _CREDENTIALS.sub("", each)
        for before, each in pairwise(["", *arguments])
        if "--token" not in (before, each.partition("=")[0])
    )
    _running.append(shlex.join(["rgkeras", *told]))
    try:
        yield
    finally:
        _running.pop()


def command() -> str | None:
    """None for a call from Python: the calling program's own arguments may hold secrets."""
    return _running[-1] if _running else None
