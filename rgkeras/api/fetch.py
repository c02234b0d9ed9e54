"""Download FIRST cutouts from SkyView, or satellite tiles from GIBS, as DATA."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rgkeras.console import log
from rgkeras.data.memory.tables import as_table, held_table
from rgkeras.data.radio.catalogues.reading import Catalogue, read_catalogue, whole_sources
from rgkeras.errors import InputError
from rgkeras.fetching import gibs, skyview, vizier
from rgkeras.fetching.client import Client
from rgkeras.fetching.cutout_table import TABLE, cutout_table
from rgkeras.fetching.job import Answer, Job, check_count, open_job
from rgkeras.files import PathLike, refuse_to_replace
from rgkeras.tables.columns import Table, listed
from rgkeras.tables.files import write_table
from rgkeras.tables.where import matching

MATCH_RADIUS = 10  # Arcseconds, for a source of unknown size.
RGZ_SMALLEST, RGZ_LARGEST = 15, 270  # Arcseconds: section 3.3 of Slijepcevic et al. 2022.


@dataclass(frozen=True)
class Fetched:
    """What a fetch left in its folder.

    Attributes:
        data: What to give other commands as DATA.
        saved: Images there, from this run and earlier ones.
        empty: Requests for which the service has no image.
        matches: Saved sources that the cross-match found, if one was asked for.
    """

    data: Path
    saved: int
    empty: int
    matches: int | None = None


def fetch(service: Literal["skyview", "gibs"], *arguments: Any, **options: Any) -> Fetched:
    """Call `fetch_skyview` or `fetch_gibs`.

    Both carry on where an earlier call stopped. If some requests fail, the rest are still made
    and kept, and `InputError` is raised at the end.

    Args:
        service: Which of them.
        arguments, options: Those of that function.

    Returns:
        What is now in the folder.

    Example:
        >>> api.fetch("skyview", {"ra": [162.947], "dec": [55.386]}, "one-cutout").saved
        1
    """
    services: dict[str, Callable[..., Fetched]] = {"skyview": fetch_skyview, "gibs": fetch_gibs}
    if service not in services:
        raise InputError(f"The service must be skyview or gibs; got {service!r}.")
    return services[service](*arguments, **options)


def fetch_skyview(
    catalogue: Any,
    out: PathLike,
    *,
    where: str | None = None,
    columns: Mapping[str, str] | None = None,
    survey: str = skyview.FIRST,
    pixels: int = 300,
    match: str | None = None,
    match_radius: float | None = None,
    rgz_dr1: bool = False,
    server: str | None = None,
    vizier_server: str | None = None,
    rate: float = 4,
    attempts: int = 4,
    timeout: float = 60,
) -> Fetched:
    """Save a FITS cutout for each row of a catalogue, and a table of them, in the folder `out`.

    Args:
        catalogue: A table of positions, in a file or in memory; or a `SkyCoord`.
        where, columns: As for any DATA.
        survey, pixels: SkyView's name for the survey, and a cutout's side.
        match: A VizieR catalogue. The column `match` says which sources have an entry in it.
        match_radius: In arcseconds; by default half of each source's size.
        rgz_dr1: The catalogue is Radio Galaxy Zoo's: keep the paper's sizes, and match MiraBest.
        server, vizier_server: A mirror's address.
        rate, attempts, timeout: As for `rgkeras.fetching.client.Client`.

    Returns:
        What is now in the folder. Its `data` is the table, which other functions take as DATA.

    Example:
        >>> from astropy.coordinates import SkyCoord
        >>> fetched = api.fetch_skyview(SkyCoord([162.947], [55.386], unit="deg"), "cutouts")
        >>> rows = api.predict("mirabest", fetched.data)
    """
    if match_radius is not None and not (match or rgz_dr1):
        raise InputError("--match-radius needs --match, which names a VizieR catalogue.")
    if match_radius is not None and not 0 < match_radius <= 3600:
        raise InputError(f"--match-radius must lie in (0, 3600] arcseconds; got {match_radius}.")
    if rgz_dr1 and (match or survey != skyview.FIRST or pixels < 150):
        raise InputError("--rgz-dr1 needs FIRST and MiraBest; drop --survey, --pixels and --match.")
    client, folder = Client(rate, attempts, timeout), Path(out)
    if (held := as_table(catalogue)) is not None:
        catalogue = held_table(held, is_data=True)
    refuse_to_replace([folder / TABLE], [catalogue])
    sky = skyview.SkyView(client, survey, pixels, server or skyview.SERVER)
    sources = whole_sources(read_catalogue(catalogue, columns=columns))
    rows = _wanted_rows(sources, str(catalogue), where, rgz_dr1)
    check_count(len(rows), "Fetch a part at a time with --where.")
    table = {name: values[rows] for name, values in cutout_table(sources).items()}

    with open_job(folder, {"survey": survey, "pixels": pixels}) as job:
        files = _save_cutouts(job, sky, table)
        empty = [name for name in table["file"] if files.get(name) is False]
        saved = np.array([files.get(name, False) for name in table["file"]])
        table = {name: values[saved] for name, values in table.items()}
        if match := vizier.MIRABEST if rgz_dr1 else match:
            service = vizier.Vizier(client, match, vizier_server or vizier.SERVER)
            table = _cross_match(job, service, table, match_radius)
        if len(table["file"]):
            write_table(folder / TABLE, [table])
        if empty:
            log.warning(f"{survey} has no image for {listed([name[:-5] for name in empty])}.")
        job.raise_if_unfinished()
    if not saved.any():
        raise InputError(f"{survey} covers no source of {catalogue}; check the positions' units.")
    matches = int(table["match"].sum()) if match else None
    return Fetched(folder / TABLE, len(table["file"]), len(empty), matches)


def _wanted_rows(sources: Catalogue, name: str, where: str | None, rgz_dr1: bool) -> np.ndarray:
    wanted = matching(sources.table, where, name) if where else np.ones(len(sources.ids), bool)
    if rgz_dr1:
        if np.isnan(sources.size).all() or np.isnan(sources.level).all():
            raise InputError(
                f"{name} lacks the columns LAE and OL; --rgz-dr1 takes "
                "DR1_FIRST_radio_classifications.csv from doi:10.5281/zenodo.10656393."
            )
        wanted = wanted & (sources.size > RGZ_SMALLEST) & (sources.size < RGZ_LARGEST)
    if len(lost := sources.ids[wanted & np.isnan(sources.ra + sources.dec)]):
        log.warning(f"{name} has no position for {listed(lost)}.")
    rows = np.flatnonzero(wanted & ~np.isnan(sources.ra + sources.dec))
    if not len(rows):
        raise InputError(f"No row of {name} is selected and has a position; check --where.")
    return rows


def _save_cutouts(job: Job, sky: skyview.SkyView, table: Table) -> dict[str, bool]:
    """For each file name that the service has answered: whether there is an image."""
    places = np.column_stack([table["ra_deg"], table["dec_deg"]]).round(6).tolist()
    cutouts = dict(zip(table["file"].tolist(), places, strict=True))
    for name in cutouts.keys() & job.answers.keys():
        if not job.answers[name].file:  # Release 0.1.0 took that for final.
            del job.answers[name]
        elif job.answers[name].value != cutouts[name]:
            raise InputError(f"{job.folder / name} is of another position; choose another --out.")
    if pending := len(cutouts.keys() - job.answers.keys()):
        log.info(f"Downloading {pending:,} cutouts of {sky.survey} from {sky.server}")
        sky.read_form()
    job.run(
        "Cutouts",
        {name: name for name in cutouts},
        lambda name: sky.save(cutouts[name][0], cutouts[name][1], job.folder / name),
    )
    return {name: bool(job.answers[name].file) for name in cutouts if name in job.answers}


def _cross_match(
    job: Job, service: vizier.Vizier, table: Table, radius: float | None
) -> dict[str, np.ndarray]:
    """The table with the column `match`. A row that has no answer is left out, never guessed."""
    sizes = table.get("LAS", np.zeros(len(table["file"])))
    radii = np.full(len(sizes), radius) if radius else np.where(sizes > 0, sizes / 2, MATCH_RADIUS)
    cones = list(zip(table["ra_deg"], table["dec_deg"], radii, strict=True))
    keys = ["{} at {:.6f} {:+.6f} within {:g}".format(service.catalogue, *cone) for cone in cones]
    if pending := len(set(keys) - job.answers.keys()):
        log.info(f"Looking up {pending:,} positions in {service.catalogue} at {service.server}")
    job.run(
        "Cross-match",
        dict(zip(keys, cones, strict=True)),
        lambda cone: Answer(value=service.has_entry(*cone)),
    )
    answered = np.array([key in job.answers for key in keys], bool)
    found = np.array([job.answers[key].value for key in keys if key in job.answers], int)
    return {name: values[answered] for name, values in table.items()} | {"match": found}


def fetch_gibs(
    layer: str,
    out: PathLike,
    *,
    box: Sequence[float],
    dates: str | date | Sequence[str | date] = (),
    every: int = 1,
    resolution: float | None = None,
    max_empty: float = 0.9,
    server: str | None = None,
    rate: float = 8,
    attempts: int = 4,
    timeout: float = 30,
) -> Fetched:
    """Save the tiles of a GIBS layer that overlap a box, as GeoTIFF files in the folder `out`.

    Args:
        layer: GIBS's name for it.
        box: West, south, east and north, in degrees.
        dates: Days, `FIRST..LAST` ranges, instants, or `default` for the latest.
        every: Days between the dates of a range.
        resolution: Metres a pixel, or the next finer that there is; by default the finest.
        max_empty: Drop a tile if more than this share of it has no data.
        server: A mirror's address.
        rate, attempts, timeout: As for `rgkeras.fetching.client.Client`.

    Returns:
        What is now in the folder. Its `data` is that folder.

    Example:
        >>> layer, box = "MODIS_Terra_CorrectedReflectance_TrueColor", (-18, 27, -13.5, 31.5)
        >>> api.fetch_gibs(layer, "tiles", box=box, dates="2020-09-27", resolution=1000).saved
        1
    """
    if not 0 <= max_empty <= 1:
        raise InputError(f"--max-empty is a share, from 0 to 1; got {max_empty}.")
    times = gibs.times(str(dates).split(",") if isinstance(dates, str | date) else dates, every)
    service = gibs.Gibs(Client(rate, attempts, timeout), layer, max_empty, server or gibs.SERVER)
    if not service.layer.has_time:
        times = [gibs.LATEST]
    elif not times:
        raise InputError(f"{layer} changes with time; give --dates, such as 2020-09-27.")
    level = gibs.level_for(service.layer, resolution)
    rows, columns = gibs.grid(box, level)
    check_count(
        len(times) * len(rows) * len(columns),
        "Take a smaller --box, fewer --dates or a coarser --resolution.",
    )
    tiles = {
        (tile := gibs.Tile(time, level, row, column)).name: tile
        for time, row, column in product(times, rows, columns)
    }
    metres = round(gibs.metres_a_pixel(level))
    settings = {"layer": layer, "resolution": metres, "max-empty": max_empty}
    with open_job(folder := Path(out), settings) as job:
        if pending := len(tiles.keys() - job.answers.keys()):
            log.info(f"Downloading {pending:,} tiles at {metres:,} m a pixel from {service.server}")
        job.run("Tiles", tiles, lambda tile: service.save(tile, folder))
        job.raise_if_unfinished()
    files = [job.answers[name].file for name in tiles]
    if not any(files):
        raise InputError(f"{layer} has no imagery in this box on these dates; try others.")
    return Fetched(folder, len(set(files) - {None}), files.count(None))
