"""The command that a report ends with."""

import os
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple


class NextStep(NamedTuple):
    why: str
    command: str


def next_step(
    why: str, name: str, model: Any, data: Any, options: Mapping[str, Any], *rest: Any
) -> NextStep:
    """`rgkeras NAME MODEL DATA`, with the options that DATA was opened with, and then the rest."""
    words = as_typed(data, options) or ["DATA", *_options_as_typed(options)]
    return NextStep(why, shlex.join(map(str, ["rgkeras", name, model, *words, *rest])))


def as_typed(data: Any, options: Mapping[str, Any]) -> list[str] | None:
    """DATA and its options as the words of a command. None for images that are in memory."""
    paths = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        return None
    return [*map(str, paths), *_options_as_typed(options)]


def _options_as_typed(options: Mapping[str, Any]) -> list[str]:
    return [str(word) for key, value in options.items() for word in _as_typed(key, value)]


def _as_typed(key: str, value: Any) -> list[Any]:
    option = key.replace("_", "-")
    match value:
        case None:
            return []
        case bool():
            return [f"--{option}" if value else f"--no-{option}"]
        case Mapping():
            return [f"--{option}", ",".join(f"{role}={name}" for role, name in value.items())]
        case [*items] if key == "image":
            return [word for item in items for word in (f"--{option}", item)]
        case [*items]:
            return [f"--{option}", ",".join(map(str, items))]
    return [f"--{option}", value]
