from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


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
    study: Annotated[str, typer.Argument(metavar="STUDY", help="A name from --list.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="One folder serves all studies.")],
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="tang-fixmatch or celestial, as published.")
    ] = None,
    settings: common.SetOption = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs at each point.")] = 3,
    first_seed: Annotated[int, typer.Option(min=0, help="To share a study out.")] = 0,
    pool: Annotated[
        str | None, typer.Option(metavar="DATA", help="In place of the study's unlabelled images.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="A,B", help="These points of the sweep, such as 10,50.")
    ] = None,
    _list: Annotated[
        bool,
        typer.Option("--list", callback=_list_studies, is_eager=True, help="Studies and costs."),
    ] = False,
    **options: Any,
) -> None:
    """Make a table or figure of the two papers, beside the published values."""
    from rgkeras import api

    table, path = api.reproduce(
        study,
        out,
        recipe=recipe,
        settings=common.parse_settings(settings),
        seeds=seeds,
        first_seed=first_seed,
        pool=pool,
        at=[each.strip().lower() for each in at.split(",")] if at else (),
        **options,
    )
    print(f"Wrote {len(table['series']):,} rows to {path}, and {path.with_suffix('.png')}.")
