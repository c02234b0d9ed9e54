from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def label(
    data: common.DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the index and labels are kept.")],
    port: common.PortOption = 8765,
    model: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="By default, one is pretrained on DATA.")
    ] = None,
    **options: Any,
) -> None:
    """Open a page for finding and labelling images."""
    from rgkeras import api

    api.label(common.one_or_many(data), out, port, model=model, **options)
