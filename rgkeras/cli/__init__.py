"""The command line: a file a command, each of which parses, calls `rgkeras.api` and prints.

Commands import the API only when they run, so that `--help` is instant.
"""

import importlib
import logging
import sys
from collections.abc import Sequence

import typer

from rgkeras.cli.data_options import spread_images
from rgkeras.console import console, log
from rgkeras.errors import InputError

COMMANDS = (
    "train",
    "pretrain",
    "suggest",
    "predict",
    "evaluate",
    "diagnose",
    "index",
    "search",
    "label",
    "export",
    "serve",
    "fetch",
    "reproduce",
)


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        console.print(prefix + record.getMessage())


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Image classifiers from a few labels and an unlabelled archive.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for name in COMMANDS:
        command = getattr(importlib.import_module(f"rgkeras.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    log.handlers = [_ConsoleHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        build_app()(
            spread_images(sys.argv[1:] if arguments is None else arguments), prog_name="rgkeras"
        )
    except (InputError, OSError) as error:
        console.print("error: " + " ".join(str(error).split()))
        sys.exit(1)
