from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def diagnose(
    model: common.ModelArgument,
    data: common.DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For report.html and diagnosis.json.")],
    audit: Annotated[
        int | None, typer.Option(metavar="N", help="Draw N images to label, into DIR/audit.csv.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The audit's table, filled in.")
    ] = None,
    sweep: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Find the best lower cut on this column.")
    ] = None,
    seed: common.SeedOption = 0,
    overwrite: common.OverwriteOption = False,
    **options: Any,
) -> None:
    """Say how far a model can be trusted on unlabelled images."""
    from rgkeras import api
    from rgkeras.diagnostics.summary import sentences

    result = api.diagnose(
        model,
        common.one_or_many(data),
        out,
        audit=audit,
        labels=labels,
        sweep=sweep,
        seed=seed,
        overwrite=overwrite,
        **options,
    )
    print(*sentences(result), sep="\n")
    if sweep:
        print(f"Recommended cut: --where '{sweep} >= {result['sweep']['recommended']:g}'")
    if audit:
        print(f"Fill in {out / 'audit.csv'}, and give it as --labels in place of --audit.")
    print(f"Report: {out / 'report.html'}")
