"""Commands that ship a model."""

import os
from pathlib import Path

from rgkeras.cli.common import argument, call, flag, option


def export(
    run: Path = argument("RUN", "A finished run folder."),
    out: Path = option("saved_models/NAME", "The model's folder.", ...),
    no_examples: bool = flag("--no-examples", "Leave out the labelled images' ids and pictures."),
) -> None:
    """Add a run to a model's folder as its next version, for `serve` and TF Serving."""
    print(f"Exported {call('export', locals())}")


def serve(
    folder: Path | None = argument("FOLDER", "Of exported models. Else, the one that ships.", None),
    port: int = option("P", "0 takes any free port.", 8501),
    host: str = option("ADDRESS", "0.0.0.0 lets other machines in.", "127.0.0.1"),
    token: str | None = option("TOKEN", "Require this bearer token. Else, $RGKERAS_TOKEN."),
    no_token: bool = flag("--no-token", "Let other machines in without one."),
) -> None:
    """Serve models over HTTP, with TF Serving's REST API and file uploads."""
    # Typer would take an empty variable for none, and so leave the server open.
    token = os.environ.get("RGKERAS_TOKEN") if token is None else token
    call("serve", locals()).wait()
