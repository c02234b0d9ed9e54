"""The command line. Each command parses, calls `rgkeras.api` and prints.

Commands import the API only when they run, so that `--help` is instant.
"""

import logging
import sys
from collections.abc import Sequence

import typer

from rgkeras import provenance
from rgkeras.cli import fetch, inference, searching, serving, sources, training
from rgkeras.cli.data_options import spread_images
from rgkeras.console import console, log
from rgkeras.errors import InputError

COMMANDS = (
    *(sources.sources, training.train, training.pretrain, searching.suggest),
    *(inference.predict, inference.evaluate, inference.diagnose),
    *(searching.index, searching.search, searching.label),
    *(serving.export, serving.serve, training.reproduce),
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
    for command in COMMANDS:
        app.command()(command)
    app.add_typer(fetch.fetch, name="fetch")
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    log.handlers = [_ConsoleHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with provenance.running(arguments):
            build_app()(spread_images(arguments), prog_name="rgkeras")
    except (InputError, OSError) as error:
        console.print("error: " + " ".join(str(error).split()))
        sys.exit(1)
