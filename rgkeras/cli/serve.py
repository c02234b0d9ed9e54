from pathlib import Path
from typing import Annotated

import typer

from rgkeras.cli import common


def serve(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="FOLDER", help="Of exported models. By default, the one that ships."
        ),
    ] = None,
    port: common.PortOption = 8501,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="RGKERAS_TOKEN", help="Require this bearer token.")
    ] = None,
) -> None:
    """Serve models over HTTP, with TF Serving's REST API and file uploads."""
    from rgkeras import api

    api.serve(folder, port, host=host, token=token)
