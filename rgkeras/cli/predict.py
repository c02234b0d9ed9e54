from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def predict(
    model: common.ModelArgument,
    data: common.DataArgument,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="A .csv, .tsv, .ecsv, .fits, .vot or .geojson file. Else, print."
        ),
    ] = None,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Add DATA's columns, as for a catalogue.")
    ] = False,
    overwrite: common.OverwriteOption = False,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
    **options: Any,
) -> None:
    """Classify images: one row each, with probabilities, novelty and a status."""
    from rgkeras import api

    source = common.one_or_many(data)
    options |= {"workers": workers, "scheduler": scheduler}
    if out is None:
        rows = api.predict(model, source, **options)
        columns = (rows[key].tolist() for key in ("id", "label", "confidence", "status"))
        for name, label, confidence, status in zip(*columns, strict=True):
            print(f"{name}\t{label}\t{confidence:.3f}" if label else f"{name}\t({status})")
        return
    counts = api.predict(
        model, source, out, keep_columns=keep_columns, overwrite=overwrite, **options
    )
    flagged = {status: count for status, count in counts["statuses"].items() if status != "ok"}
    print(f"Wrote {sum(counts['statuses'].values()):,} rows to {out}.")
    print(f"Labelled: {common.counted(counts['labels'])}.")
    print(f"Without a label: {common.counted(flagged)}.")
