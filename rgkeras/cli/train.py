from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def train(
    data: common.DataArgument,
    out: common.RunOption,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE|N",
            help="A table of id,label; or keep N of DATA's labels and hide the rest.",
        ),
    ] = None,
    choose: Annotated[
        bool, typer.Option("--choose", help="Keep the N labels that `suggest` would ask for.")
    ] = False,
    pool: Annotated[
        list[str] | None,
        typer.Option(metavar="DATA", help="Unlabelled images, in place of DATA's own. Repeatable."),
    ] = None,
    no_pool: Annotated[bool, typer.Option("--no-pool", help="Use labelled images alone.")] = False,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also train with no pool, and say if the pool helped.")
    ] = False,
    test: Annotated[
        str | None, typer.Option(metavar="DATA", help="By default, the data set's test split.")
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="RUN", help="The output of `pretrain`.")
    ] = None,
    recipe: common.RecipeOption = None,
    settings: common.SetOption = None,
    seed: common.SeedOption = 0,
    **options: Any,
) -> None:
    """Train a classifier from a few labels and unlabelled images."""
    from rgkeras import api

    metrics = api.train(
        common.one_or_many(data),
        out,
        labels=int(labels) if labels and labels.removeprefix("-").isdecimal() else labels,
        choose=choose,
        pool=list(pool or ()),
        no_pool=no_pool,
        compare=compare,
        test=test,
        start_from=start_from,
        recipe=recipe,
        settings=common.parse_settings(settings),
        seed=seed,
        **options,
    )
    print(f"Trained on {metrics['labels_used']:,} labels in {metrics['seconds']:.0f} s.")
    names = {"hidden": "Hidden-label", "test": "Test"}
    if not names.keys() & metrics.keys():
        names = {"cross_validation": "Cross-validated"}
    for key, name in names.items():
        if key in metrics:
            print(f"{name} accuracy: {common.accuracy_line(metrics[key])}")
    if "comparison" in metrics:
        print(metrics["comparison"]["sentence"])
    print(f"Report: {out / 'report.html'}")
