"""Commands that run a model over DATA."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rgkeras.cli import common
from rgkeras.cli.common import call, flag, option
from rgkeras.cli.data_options import with_data_options
from rgkeras.console import counted, log


@with_data_options
def predict(
    model: Path = common.MODEL,
    data: list[str] = common.DATA,
    out: Path | None = option(
        "TABLE",
        "A .csv, .tsv, .ecsv, .fits, .vot, .reg, .gpkg, .geojson or .shp; a .tif is a map. "
        "Else, print.",
    ),
    per_source: bool = flag("--per-source", "A row a radio source, not a row of the catalogue."),
    regions: Path | None = option("FILE.reg", "Also write DS9 regions."),
    gallery: Path | None = option("PAGE.html", "Also write a page of the least sure answers."),
    keep_columns: bool = flag("--keep-columns", "Add DATA's columns, as for a catalogue."),
    overwrite: bool = common.OVERWRITE,
    workers: int | None = common.WORKERS,
    scheduler: str | None = common.SCHEDULER,
    **options: Any,
) -> None:
    """Classify images or radio sources, with probabilities, novelty and a status."""
    result = call("predict", locals())
    if out is None:
        columns = (result[key].tolist() for key in ("id", "label", "confidence", "status"))
        for name, label, confidence, status in zip(*columns, strict=True):
            print(f"{name}\t{label}\t{confidence:.3f}" if status == "ok" else f"{name}\t({status})")
    else:
        _print_counts(result, out)
    for what, path in (("Regions", regions), ("Gallery", gallery)):
        if path:
            log.info(f"{what}: {path}")


def _print_counts(result: Mapping[str, Any], out: Path) -> None:
    flagged = {status: count for status, count in result["statuses"].items() if status != "ok"}
    are_sources, total = result["counted"] == "sources", sum(result["statuses"].values())
    if out.suffix.lower() == ".reg":
        print(f"Wrote regions to {out}.")
    elif result["counted"] == "pixels":
        print(f"Wrote a map of {total:,} pixels to {out}.")
    else:
        of = f", for {total:,} source{'s' * (total != 1)}," * are_sources
        print(f"Wrote {result['rows']:,} row{'s' * (result['rows'] != 1)}{of} to {out}.")
    print(f"{'Sources labelled' if are_sources else 'Labelled'}: {counted(result['labels'])}.")
    print(f"{'Sources without' if are_sources else 'Without'} a label: {counted(flagged)}.")


@with_data_options
def evaluate(
    model: Path = common.MODEL,
    data: list[str] = common.DATA,
    labels: list[Path] | None = option("TABLE", "A table of id,label for DATA. Repeatable."),
    report: Path | None = option("PAGE", "Write the plots to this HTML file."),
    _json: bool = flag("--json", "Print every figure as JSON."),
    overwrite: bool = common.OVERWRITE,
    **options: Any,
) -> None:
    """Score a model on labelled images."""
    result = call("evaluate", locals())
    if _json:
        print(json.dumps(result, indent=2))
        return
    if "accuracy" in result:
        common.print_accuracy("Accuracy", result)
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
    print(f"Statuses: {counted(result['statuses'])}")


@with_data_options
def diagnose(
    model: Path = common.MODEL,
    data: list[str] = common.DATA,
    out: Path = option("DIR", "For report.html and diagnosis.json.", ...),
    audit: int | None = option("N", "Draw N images to label, into DIR/audit.csv."),
    labels: list[Path] | None = option(
        "TABLE", "The audit's answers, if not in DIR/audit.csv. Repeatable."
    ),
    sweep: str | None = option("COLUMN", "Find the best lower cut on this column."),
    seed: int = common.SEED,
    overwrite: bool = common.OVERWRITE,
    **options: Any,
) -> None:
    """Say how far a model can be trusted on unlabelled images."""
    result = call("diagnose", locals())
    from rgkeras.diagnostics.summary import sentences

    print(*sentences(result), sep="\n")
    if sweep:
        print(f"Recommended cut: --where '{sweep} >= {result['sweep']['recommended']:g}'")
    if audit:
        print(f"Fill in {out / 'audit.csv'}, and repeat this without --audit.")
    print(f"Report: {out / 'report.html'}")
