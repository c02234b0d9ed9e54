"""The command line. Each command parses, calls `rgkeras.api` and prints.

Commands import the API only when they run, so that `--help` is instant.
"""

import atexit
import gc
import io
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import typer

from rgkeras import provenance
from rgkeras.cli import fetch, inference, searching, serving, sources, training
from rgkeras.cli.data_options import spread_images
from rgkeras.console import console, show_log
from rgkeras.errors import InputError

COMMANDS = (
    *(sources.sources, training.train, training.pretrain, searching.suggest),
    *(inference.predict, inference.evaluate, inference.diagnose),
    *(searching.index, searching.search, searching.label),
    *(serving.export, serving.serve, training.reproduce),
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Image classifiers from a few labels and an unlabelled archive.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    for command in COMMANDS:
        app.command()(command)
    app.add_typer(fetch.fetch, name="fetch")
    return app


def _refuse_repeats(command: Any, arguments: Sequence[str]) -> None:
    """Of an option that takes one value, Typer would keep the last and drop the rest."""
    while arguments and arguments[0] in getattr(command, "commands", {}):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    parser = command.make_parser(typer.Context(command, resilient_parsing=True))
    *_, given = parser.parse_args(list(arguments))
    for each, count in Counter(given).items():
        if count > 1 and not each.multiple and (each.secondary_opts or not each.is_flag):
            name = " or ".join([*each.opts, *each.secondary_opts])
            raise InputError(f"{name} is given {count} times; give it once.")


def main(arguments: Sequence[str] | None = None) -> None:
    # Collecting the libraries' objects one by one at exit takes up to a second.
    atexit.register(gc.freeze)
    show_log()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A class may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with provenance.running(arguments):
            command = typer.main.get_command(build_app())
            _refuse_repeats(command, arguments)
            command(spread_images(arguments), prog_name="rgkeras")
    except (InputError, OSError) as error:
        console.print("error: " + " ".join(str(error).split()))
        sys.exit(1)
