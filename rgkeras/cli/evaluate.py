import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def evaluate(
    model: common.ModelArgument,
    data: common.DataArgument,
    labels: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A table of id,label for DATA.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Write the plots to this HTML file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    overwrite: common.OverwriteOption = False,
    **options: Any,
) -> None:
    """Score a model on labelled images."""
    from rgkeras import api

    result = api.evaluate(
        model,
        common.one_or_many(data),
        labels=labels,
        report=report,
        overwrite=overwrite,
        **options,
    )
    if as_json:
        print(json.dumps(result, indent=2))
        return
    if "accuracy" in result:
        print(f"Accuracy: {common.accuracy_line(result)}")
        print(f"Balanced accuracy: {result['balanced_accuracy']:.1%}")
        print(f"Calibration error: {result['calibration_error']:.3f}")
        width = max(map(len, ["class", *result["classes"]]))
        print(f"\n{'class':{width}}  precision  recall      F1  images")
        for name, row in result["classes"].items():
            scores = f"{row['precision']:9.1%}  {row['recall']:6.1%}  {row['f1']:6.1%}"
            print(f"{name:{width}}  {scores}  {row['images']:6,}")
        print()
    else:
        print(f"{result['images']:,} images of {result['data']}")
    if shares := result.get("neighbour_accuracy"):
        print("Accuracy of the k-th neighbour, from k = 1:", *(f"{share:.1%}" for share in shares))
    print(f"Statuses: {common.counted(result['statuses'])}")
