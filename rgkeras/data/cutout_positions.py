"""Where FITS cutouts lie on the sky, so that a test source is known under any file name."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.fits import is_fits
from rgkeras.data.fits_image import FitsImage
from rgkeras.data.folders import Entry
from rgkeras.errors import InputError

_UNKNOWN = (math.nan, math.nan)


def sky_columns(entries: Sequence[Entry]) -> dict[str, NDArray[np.float64]]:
    """`ra` and `dec` of each image's middle, from the headers alone; nothing if none has them."""
    ra, dec = np.array([_middle(entry) for entry in entries]).T
    return {} if np.isnan(ra).all() else {"ra": ra, "dec": dec}


def _middle(entry: Entry) -> tuple[float, float]:
    path = str(entry.files[0])
    if not is_fits(path):
        return _UNKNOWN
    try:
        image = FitsImage(Path(path), entry.id)
        header, (rows, columns) = image.header, image.shape
        if not header.text("CTYPE1").startswith("RA") or not header.text("CTYPE2").startswith(
            "DEC"
        ):
            return _UNKNOWN
        middle = (columns - 1) / 2, (rows - 1) / 2
        # Most cutouts are centred on their reference pixel, and a WCS costs more than they do.
        if math.dist(middle, (header.number("CRPIX1") - 1, header.number("CRPIX2") - 1)) < 1:
            return header.number("CRVAL1") % 360, header.number("CRVAL2")
        ra, dec = image.wcs.all_pix2world(*middle, 0)
    except InputError:
        return _UNKNOWN  # If its pixels cannot be read either, that is reported when they are.
    return float(ra), float(dec)
