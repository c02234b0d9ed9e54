"""FITS cutouts: one source a file, at its centre."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.image_set import Pixels, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.fits_image import FITS_SUFFIXES, FitsFile, FitsImage
from rgkeras.data.radio.pixels import (
    PIXELS_PER_BEAM,
    Beam,
    Cut,
    Target,
    prepare,
    suited_preparation,
)
from rgkeras.errors import InputError

_SAMPLE = 25


def is_fits(name: str) -> bool:
    return name.lower().endswith(FITS_SUFFIXES)


def read_fits(
    file: FitsFile,
    name: str,
    preparation: Preparation,
    *,
    size: float = math.nan,
    level: float = math.nan,
    **options: Unpack[DataOptions],
) -> tuple[Pixels, Status]:
    """Prepare one cutout from a path, bytes or a stream. A bad file raises `InputError`.

    `size` and `level` are those of `Target`. Of the options, `pixel_scale` and `beam` stand
    in for what the header lacks.
    """
    image = FitsImage(file, name)
    centre = (image.shape[0] - 1) / 2, (image.shape[1] - 1) / 2
    target = Target(centre, _steps(image, options), beam_of(image, options), size, level)
    return prepare_from(image, target, preparation)[:2]


def prepare_from(image: FitsImage, target: Target, preparation: Preparation) -> Cut:
    """`prepare`, with the file named in any refusal."""
    try:
        return prepare(image, target, preparation)
    except InputError as error:
        if str(error).startswith(image.name):
            raise
        raise InputError(f"{image.name}: {error}") from None


def fits_preparation(
    files: Iterable[tuple[FitsFile, str]],
    sizes: NDArray[np.float64] | None = None,
    **options: Unpack[DataOptions],
) -> Preparation:
    """What suits a new model of these files, given with their names. Only a few are opened."""
    beams, problems = [], []
    for file, name in islice(files, _SAMPLE):
        try:
            image = FitsImage(file, name)
            assumed = PIXELS_PER_BEAM / _steps(image, options).diagonal().min()
            beams.append(beam_of(image, options) or Beam(assumed, assumed))
        except InputError as problem:
            problems.append(str(problem))
    if not beams:
        raise InputError(problems[0] if problems else "There are no FITS files to read.")
    return suited_preparation(sorted(beams)[len(beams) // 2], sizes)


def given_beam(options: DataOptions) -> float | None:
    return _positive(options.get("beam"), "--beam")


def beam_of(image: FitsImage, options: DataOptions) -> Beam | None:
    given = given_beam(options)
    return image.beam or (Beam(given, given) if given else None)


def _steps(image: FitsImage, options: DataOptions) -> NDArray[np.float64]:
    if (steps := image.central_steps()) is not None:
        return steps
    if given := _positive(options.get("pixel_scale"), "--pixel-scale"):
        return np.eye(2) / given
    raise InputError(f"{image.name} has no pixel scale; give it with --pixel-scale ARCSECONDS.")


def _positive(value: float | None, option: str) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{option} must be a positive number of arcseconds; got {value}.")
    return value


def sky_columns(files: Iterable[FitsFile | None]) -> dict[str, NDArray[np.float64]]:
    """ICRS `ra` and `dec` of each cutout's middle, so a test source is known under any name."""
    unknown = math.nan, math.nan
    ra, dec = np.array([(file and _middle(file)) or unknown for file in files]).T
    return {} if np.isnan(ra).all() else {"ra": ra, "dec": dec}


def _middle(file: FitsFile) -> tuple[float, float] | None:
    with suppress(InputError):  # If its pixels cannot be read either, that is reported then.
        image = FitsImage(file, "")
        header, middle = image.header, [(side - 1) / 2 for side in reversed(image.shape)]
        # Most cutouts are centred on their reference pixel, and a WCS costs more than they do.
        is_plain = image.frame.is_icrs and header.text("CTYPE2").startswith("DEC")
        is_plain &= header.text("CUNIT1")[:3].lower() in ("", "deg")
        reference = header.number("CRPIX1") - 1, header.number("CRPIX2") - 1
        if is_plain and math.dist(middle, reference) < 1:
            return header.number("CRVAL1") % 360, header.number("CRVAL2")
        ra, dec = image.to_icrs(np.array(middle[1:]), np.array(middle[:1]))
        return ra[0], dec[0]
    return None
