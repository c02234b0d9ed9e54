"""Messages are written once, in the command line's words. Here they get Python's."""

import logging
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from rgkeras import provenance
from rgkeras.console import log, show_log
from rgkeras.errors import InputError
from rgkeras.in_memory import without_units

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
      (?: \ (?: (?P<value>[A-Z]+ | \d+(?:\.\d+)?) (?=[.,;]?(?!\S))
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


def called_from_python[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For whatever users call: it takes quantities, shows its log, and names arguments."""

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> R:
        show_log()
        try:
            return function(*arguments, **without_units(options))
        except InputError as error:
            error.args = (for_python(str(error)),)
            raise

    return call


def _reword(record: logging.LogRecord) -> bool:
    record.msg, record.args = for_python(record.getMessage()), ()
    return True


log.addFilter(_reword)
