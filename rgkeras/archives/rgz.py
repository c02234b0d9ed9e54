"""Radio Galaxy Zoo from its DR1 catalogue, as in section 3.3 of Slijepcevic et al. 2022."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.archives.cutout_table import TABLE
from rgkeras.console import log
from rgkeras.data.catalogue import Catalogue
from rgkeras.data.fits import read_fits
from rgkeras.data.image_set import WITHOUT_PIXELS
from rgkeras.data.preparation import FIRST
from rgkeras.data.tables import read_table
from rgkeras.errors import InputError

SMALLEST, LARGEST = 15, 270  # Arcseconds.
_COLUMNS = ("file", "ra_deg", "dec_deg", "LAS", "OL", "match")


def selection(sources: Catalogue, name: str) -> NDArray[np.bool_]:
    if np.isnan(sources.size).all() or np.isnan(sources.level).all():
        raise InputError(
            f"{name} lacks the columns LAE and OL; --rgz-dr1 takes "
            "DR1_FIRST_radio_classifications.csv from doi:10.5281/zenodo.10656393."
        )
    return (sources.size > SMALLEST) & (sources.size < LARGEST)


def read_fetched(folder: Path) -> Iterator[dict[str, Any]]:
    """Each source that `fetch skyview --rgz-dr1` saved, masked and cut at its outermost level."""
    table = read_table(folder / TABLE) if (folder / TABLE).exists() else {}
    if not set(_COLUMNS) <= set(table):
        raise InputError(
            f"{folder} is not from `rgkeras fetch skyview DR1_FIRST_radio_classifications.csv "
            f"--rgz-dr1 --out {folder}`; run that, or let it finish."
        )
    blank = 0
    for name, ra, dec, size, level, match in zip(*map(table.__getitem__, _COLUMNS), strict=True):
        pixels, status = read_fits(folder / name, str(folder / name), FIRST, size=size, level=level)
        if status in WITHOUT_PIXELS:
            blank += 1
            continue
        place = {"ra": ra, "dec": dec, "size": size}
        yield {"id": str(name), "image": pixels, **place, "mirabest_match": bool(match)}
    if blank:
        log.info(f"Left out {blank:,} cutouts of {folder} in which nothing is detected.")
