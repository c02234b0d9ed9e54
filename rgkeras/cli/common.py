"""Arguments and output that several commands share."""

from collections.abc import Iterable, Mapping
from typing import Any

import typer

from rgkeras.errors import InputError


def option(metavar: str, help: str, default: Any = None, name: str = "", **settings: Any) -> Any:
    """An option with a value. If its default is `...`, it is required."""
    return typer.Option(default, *name.split(), metavar=metavar, help=help, **settings)


def flag(name: str, help: str, **settings: Any) -> Any:
    return typer.Option(False, name, help=help, **settings)


def argument(metavar: str, help: str, default: Any = ...) -> Any:
    return typer.Argument(default, metavar=metavar, help=help, show_default=False)


DATA = argument("DATA", "A data set's name, a folder, an archive, a table, images or mosaics.")
MODEL = argument("MODEL", "A run folder, an exported model, or mirabest.")
SETTINGS = option("KEY=VALUE", "Change a recipe field. Repeatable.", name="--set")
SEED = option("S", "The same seed gives the same result.", 0, min=0)
WORKERS = option("N", "Use N local processes, in place of threads.")
SCHEDULER = option("ADDRESS", "Use the Dask cluster at this address.")
OVERWRITE = flag("--overwrite", "Replace an existing output.")


def assignments(pairs: Iterable[str], option: str) -> dict[str, str]:
    """Texts of the form KEY=VALUE, none of which may undo another."""
    values: dict[str, str] = {}
    for key, _, value in (map(str.strip, pair.partition("=")) for pair in pairs):
        if values.setdefault(key, value) != value:
            raise InputError(f"{option} gives {key} both {values[key]} and {value}; keep one.")
    return values


def call(function: str, arguments: dict[str, Any]) -> Any:
    """Call the API with a command's arguments, less those whose names begin with `_`."""
    from rgkeras import api

    given = {**arguments, **arguments.get("options", {}), "options": None}
    given = {key: value for key, value in given.items() if value is not None and key[0] != "_"}
    if len(given.get("data", ())) == 1:
        (given["data"],) = given["data"]
    if pairs := given.get("settings"):
        if wrong := [pair for pair in pairs if "=" not in pair]:
            raise InputError(f"--set takes KEY=VALUE, such as epochs=10; got {wrong[0]!r}.")
        given["settings"] = assignments(pairs, "--set")
    if "columns" in given:
        roles = (item.partition("=") for item in given["columns"].split(","))
        pairs = (f"{role.lower()}={name}" for role, _, name in roles)
        given["columns"] = assignments(pairs, "--columns")
    return getattr(api, function)(**given)


def print_accuracy(title: str, scores: Mapping[str, Any]) -> None:
    from rgkeras.diagnostics.summary import accuracy_lines

    print(*accuracy_lines(title, scores), sep="\n  ")
