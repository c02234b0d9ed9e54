"""Messages are written once, in the command line's words. Here they get Python's."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from rgkeras import provenance
from rgkeras.console import log, show_log
from rgkeras.errors import InputError

_RENAMED = {
    "from": "start_from",
    "set": "settings",
    "not": "unlike",
    "no_mosaic": "mosaic=False",
    "overwrite": "overwrite=True",
}
_OPTION = re.compile(
    r"""
    `[^`]*` | (?<!\w)'[^']*'(?!\w)              # A whole command, or the user's own text.
    | (?<!\S) -(?: -(?P<name>[a-z][a-z0-9-]*) | (?P<letter>[kn]) ) (?![\w-] | \.\w | /)
      (?: \ (?: (?P<value>[A-Z]+\b(?!=) | \d+(?:\.\d+)?\b(?!-))
              | (?P<word>(?:(?<=-recipe\ )|(?<=-rows-are\ )) (?!takes|says) [a-z][a-z-]*) ) )?
    """,
    re.VERBOSE,
)


def for_python(message: str) -> str:
    """`--pixel-scale` becomes `pixel_scale`, and `--recipe radio` becomes `recipe='radio'`."""

    def argument(found: re.Match[str]) -> str:
        if not (name := (found["name"] or found["letter"] or "").replace("-", "_")):
            return found[0]
        value = found["value"] or (found["word"] and repr(found["word"]))
        return f"`{_RENAMED.get(name, name)}{f'={value}' if value else ''}`"

    return message if provenance.command() else _OPTION.sub(argument, message)


@contextmanager
def called_from_python() -> Iterator[None]:
    """A decorator for whatever users call: it shows its log, and errors name arguments."""
    show_log()
    try:
        yield
    except InputError as error:
        error.args = (for_python(str(error)),)
        raise


def _reword(record: logging.LogRecord) -> bool:
    record.msg, record.args = for_python(record.getMessage()), ()
    return True


log.addFilter(_reword)
