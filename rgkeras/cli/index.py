from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def index(
    model: common.ModelArgument,
    data: common.DataArgument,
    out: Annotated[Path, typer.Option(metavar="INDEX", help="The folder to make, or to add to.")],
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
    **options: Any,
) -> None:
    """Embed an archive for search. Give it again to resume, or to add new images."""
    from rgkeras import api

    counts = api.index(
        model, common.one_or_many(data), out, workers=workers, scheduler=scheduler, **options
    )
    print(f"{out} holds {counts.pop('total'):,} images. Of DATA's: {common.counted(counts)}.")
