"""`rgkeras fetch skyview` and `rgkeras fetch gibs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli.data_options import DATA_OPTIONS

fetch = typer.Typer(help="Download cutouts or tiles.", no_args_is_help=True)


def _network(help: str, **settings: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Network", **settings)


def _degrees(text: str) -> list[float]:
    return [float(side) for side in text.split(",")]


Where: Any = DATA_OPTIONS["where"]
Columns: Any = DATA_OPTIONS["columns"]
Out = Annotated[Path, typer.Option(help="A new folder, or one to carry on with.")]
Server = Annotated[str | None, _network("A mirror's address.", metavar="URL")]
Rate = Annotated[float, _network("Most requests a second.")]
Attempts = Annotated[int, _network("Tries for each request.")]
Timeout = Annotated[float, _network("Seconds to wait for a silent server.")]


@fetch.command()
def skyview(
    catalogue: Annotated[Path, typer.Argument(help="A table of sky positions.")],
    out: Out,
    where: Where = None,
    columns: Columns = None,
    survey: Annotated[str, typer.Option(help="As SkyView names it.")] = "VLA FIRST (1.4 GHz)",
    pixels: Annotated[int, typer.Option(help="A cutout's side.")] = 300,
    match: Annotated[
        str | None, typer.Option(metavar="CATALOGUE", help="Cross-match with this at VizieR.")
    ] = None,
    match_radius: Annotated[
        float | None, typer.Option(help="Arcseconds; by default half the source's size.")
    ] = None,
    rgz_dr1: Annotated[
        bool, typer.Option("--rgz-dr1", help="Make rgz_dr1 from Radio Galaxy Zoo's catalogue.")
    ] = False,
    server: Server = None,
    vizier_server: Server = None,
    rate: Rate = 4,
    attempts: Attempts = 4,
    timeout: Timeout = 60,
) -> None:
    """Download a FIRST cutout for each row of a catalogue."""
    _run("skyview", **locals())


@fetch.command()
def gibs(
    layer: Annotated[
        str, typer.Argument(help="Such as MODIS_Terra_CorrectedReflectance_TrueColor.")
    ],
    out: Out,
    box: Annotated[Any, typer.Option(parser=_degrees, metavar="W,S,E,N", help="In degrees.")],
    dates: Annotated[
        str, typer.Option(metavar="A,B..C", help="Days, or ranges of them, as 2020-09-27.")
    ] = "",
    every: Annotated[int, typer.Option(help="Days between the dates of a range.")] = 1,
    resolution: Annotated[
        float | None, typer.Option(help="Metres a pixel; by default the layer's finest.")
    ] = None,
    max_empty: Annotated[
        float, typer.Option(help="Drop a tile if more than this share of it has no data.")
    ] = 0.9,
    server: Server = None,
    rate: Rate = 8,
    attempts: Attempts = 4,
    timeout: Timeout = 30,
) -> None:
    """Download georeferenced tiles of a NASA GIBS layer."""
    _run("gibs", **locals())


def _run(service: Any, **options: Any) -> None:
    from rgkeras.api.fetch import fetch

    fetched = fetch(service, **options)
    matches = "" if fetched.matches is None else f", {fetched.matches:,} matched"
    print(f"{fetched.data}: {fetched.saved:,} saved{matches}, {fetched.empty:,} with no data.")
