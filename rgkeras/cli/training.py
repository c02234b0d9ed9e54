"""Commands that make a model."""

from pathlib import Path
from typing import Any

import typer

from rgkeras.cli import common
from rgkeras.cli.common import argument, call, flag, option
from rgkeras.cli.data_options import with_data_options
from rgkeras.errors import InputError
from rgkeras.recipes import RECIPES

RUN = option("RUN", "The run folder to write or resume.", ...)
RECIPE = option("NAME", f"{', '.join(RECIPES)}. By default, DATA decides.")


@with_data_options
def train(
    data: list[str] = common.DATA,
    out: Path = RUN,
    labels: list[str] | None = option(
        "TABLE|N", "A table of id,label, repeatable; or N of DATA's, hiding the rest."
    ),
    choose: bool = flag("--choose", "Keep the N labels that `suggest` would ask for."),
    random: bool = flag("--random", "The labels are a uniform random sample; or draw N so."),
    pool: list[str] | None = option("DATA", "Unlabelled images, in place of DATA's. Repeatable."),
    no_pool: bool = flag("--no-pool", "Use labelled images alone."),
    compare: bool = flag("--compare", "Also train with no pool, and say if the pool helped."),
    test: str | None = option("DATA", "By default, DATA's test split or test folder."),
    start_from: Path | None = option("MODEL", "Take its featuriser; pretrain none.", name="--from"),
    recipe: str | None = RECIPE,
    settings: list[str] | None = common.SETTINGS,
    seed: int = common.SEED,
    **options: Any,
) -> None:
    """Train a classifier from a few labels and unlabelled images."""
    if labels and any(each.removeprefix("-").isdecimal() for each in labels):
        if len(labels) > 1:
            raise InputError(f"--labels takes tables, or one number; got {', '.join(labels)}.")
        options["labels"] = int(labels[0])
    metrics = call("train", locals())
    print(f"Trained on {metrics['labels_used']:,} labels in {metrics['seconds']:.0f} s.")
    names = {"hidden": "Hidden-label", "test": "Test"}
    if not names.keys() & metrics.keys():
        names = {"cross_validation": "Cross-validated"}
    for key, name in names.items():
        if key in metrics:
            common.print_accuracy(f"{name} accuracy", metrics[key])
    if "comparison" in metrics:
        print(metrics["comparison"]["sentence"])
    print(f"Report: {out / 'report.html'}")


@with_data_options
def pretrain(
    data: list[str] = common.DATA,
    out: Path = RUN,
    recipe: str | None = RECIPE,
    settings: list[str] | None = common.SETTINGS,
    seed: int = common.SEED,
    **options: Any,
) -> None:
    """Make a featuriser without labels."""
    metrics = call("pretrain", locals())
    print(f"Pretrained on {metrics['pool']:,} images in {metrics['seconds']:.0f} s.")
    print(f"Next: rgkeras train DATA --from {out} --labels TABLE --out RUN")


def _list_studies(wanted: bool) -> None:
    if not wanted:
        return
    from rgkeras.studies import STUDIES

    print("Minutes are rough, for one seed on two cores. The first recipe is the default.")
    for study in STUDIES.values():
        cost = ", ".join(f"{recipe} {minutes:g} min" for recipe, minutes in study.minutes.items())
        print(f"{study.name:<11} {study.title} ({cost})")
    raise typer.Exit


@with_data_options
def reproduce(
    study: str = argument("STUDY", "A name from --list."),
    out: Path = option("DIR", "One folder serves all studies.", ...),
    recipe: str | None = option("NAME", "tang-fixmatch or celestial, as published."),
    settings: list[str] | None = common.SETTINGS,
    seeds: int = option("N", "Runs at each point.", 3),
    first_seed: int = option("S", "To share a study out.", 0, min=0),
    pool: str | None = option("DATA", "In place of the study's unlabelled images."),
    at: str | None = option("A,B", "These points of the sweep, such as 10,50."),
    _list: bool = flag("--list", "Studies and costs.", callback=_list_studies, is_eager=True),
    **options: Any,
) -> None:
    """Make a table or figure of the two papers, beside the published values."""
    options["at"] = [each.strip().lower() for each in at.split(",")] if at else ()
    table, path = call("reproduce", locals())
    print(f"Wrote {len(table['series']):,} rows to {path}, and {path.with_suffix('.png')}.")
