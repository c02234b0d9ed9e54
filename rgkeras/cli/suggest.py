from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def suggest(
    model: common.ModelArgument,
    data: common.DataArgument,
    n: Annotated[int, typer.Option("-n", help="How many images to pick.")] = 50,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="A table of id and a blank label to write. Else, print."
        ),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The id,label of those already done.")
    ] = None,
    seed: common.SeedOption = 0,
    overwrite: common.OverwriteOption = False,
    **options: Any,
) -> None:
    """Pick the images most worth labelling next."""
    from rgkeras import api

    source = common.one_or_many(data)
    ids = api.suggest(
        model, source, n, out, labels=labels, seed=seed, overwrite=overwrite, **options
    )
    if out is None:
        print("\n".join(ids))
    else:
        print(
            f"Wrote {len(ids):,} ids to {out}. Fill in its labels, and give it to train --labels."
        )
