from pathlib import Path
from typing import Annotated

import typer


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A finished run folder.")],
    out: Annotated[Path, typer.Option(metavar="saved_models/NAME", help="The model's folder.")],
) -> None:
    """Add a run to a model's folder as its next version, for `serve` and TF Serving."""
    from rgkeras import api

    print(f"Exported {api.export(run, out)}")
