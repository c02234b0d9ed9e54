"""`rgkeras fetch skyview` and `rgkeras fetch gibs`."""

from functools import partial
from pathlib import Path
from typing import Any

import typer

from rgkeras.cli.common import argument, call, flag, option
from rgkeras.cli.data_options import DATA_OPTIONS

fetch = typer.Typer(help="Download cutouts or tiles.", no_args_is_help=True)


_network = partial(option, rich_help_panel="Network")
OUT = option("DIR", "A new folder, or one to carry on with.", ...)
SERVER = _network("URL", "A mirror's address.")
ATTEMPTS = _network("N", "Tries for each request.", 4)
_rate = partial(_network, "R", "Most requests a second.")
_timeout = partial(_network, "SECONDS", "How long to wait for a silent server.")


def _degrees(text: str) -> list[float]:
    return [float(side) for side in text.split(",")]


@fetch.command()
def skyview(
    catalogue: Path = argument("CATALOGUE", "A table of sky positions."),
    out: Path = OUT,
    where: str | None = DATA_OPTIONS["where"][1],
    columns: str | None = DATA_OPTIONS["columns"][1],
    survey: str = option("NAME", "As SkyView names it.", "VLA FIRST (1.4 GHz)"),
    pixels: int = option("N", "A cutout's side.", 300),
    match: str | None = option("CATALOGUE", "Cross-match with this at VizieR."),
    match_radius: float | None = option("ARCSECONDS", "By default, half the source's size."),
    rgz_dr1: bool = flag("--rgz-dr1", "Make rgz_dr1 from Radio Galaxy Zoo's catalogue."),
    server: str | None = SERVER,
    vizier_server: str | None = SERVER,
    rate: float = _rate(4),
    attempts: int = ATTEMPTS,
    timeout: float = _timeout(60),
) -> None:
    """Download a FIRST cutout for each row of a catalogue."""
    _summarise(call("fetch_skyview", locals()))


@fetch.command()
def gibs(
    layer: str = argument("LAYER", "Such as MODIS_Terra_CorrectedReflectance_TrueColor."),
    out: Path = OUT,
    box: Any = option("W,S,E,N", "In degrees.", ..., parser=_degrees),
    dates: str = option("A,B..C", "Days, or ranges of them, as 2020-09-27.", ""),
    every: int = option("DAYS", "Between the dates of a range.", 1),
    resolution: float | None = option("METRES", "A pixel's side; by default the layer's finest."),
    max_empty: float = option("SHARE", "Drop a tile if more of it than this has no data.", 0.9),
    server: str | None = SERVER,
    rate: float = _rate(8),
    attempts: int = ATTEMPTS,
    timeout: float = _timeout(30),
) -> None:
    """Download georeferenced tiles of a NASA GIBS layer."""
    _summarise(call("fetch_gibs", locals()))


def _summarise(fetched: Any) -> None:
    matches = "" if fetched.matches is None else f", {fetched.matches:,} matched"
    print(f"{fetched.data}: {fetched.saved:,} saved{matches}, {fetched.empty:,} with no data.")
