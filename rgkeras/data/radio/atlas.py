"""Which files are a survey's mosaics, and where each lies on the sky."""

import glob
import operator
import os
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rgkeras.console import log
from rgkeras.data.radio.cutouts import is_fits
from rgkeras.data.radio.fits_image import FitsImage, holds_only_tables
from rgkeras.data.sky import unit_vectors
from rgkeras.errors import InputError, stop_if_machine_fault
from rgkeras.files import PathLike, walk
from rgkeras.in_memory import as_path
from rgkeras.tables.columns import listed

# What CASA, WSClean, DDFacet, ASKAPsoft, Miriad, PyBDSF, BANE and Selavy write beside an image.
_BY_PRODUCT = re.compile(
    r"(?<![a-z])(?:"
    r"rmsd?|noise|resid(?:uals?)?|psf|dirty|bkg|sumwt|wts?|weights?|sens(?:itivity)?|spix|spindex"
    r"|tt[1-9]|taylor\W?[1-9]|(?:pybds[mf])?mask|background|model|alpha|beta|beam|mean|norm|err(?:or)?"
    r"|(?:rms|noise|mean|snr|component|threshold)\W?map"
    r"|(?<!image\W)pb(?!\W?cor)"  # WSClean's image-pb is the corrected image, as is CASA's pbcor.
    r")(?![a-z])"
)
# An image's own name may have these, so they count only beside an image of the same pointing.
_ALSO_NAMES = {"alpha", "beta", "beam", "mean", "norm", "model", "mask", "background", "pb", "wt"}
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


def is_mosaic(path: Path) -> bool:
    return is_fits(path.name) and not path.name.startswith(".") and not holds_only_tables(path)


def find_mosaics(images: PathLike | Sequence[PathLike], quietly: bool = False) -> list[Path]:
    """The sky images that these files, folders and patterns name. Links are followed."""
    found = []
    for image in map(as_path, [images] if isinstance(images, str | os.PathLike) else images):
        if image.is_file():
            found.append(image)
            continue
        matches = [str(image)] if image.is_dir() else glob.glob(str(image))  # noqa: PTH207
        paths = (
            path for each in matches for path in (walk(each) if Path(each).is_dir() else [each])
        )
        if not (mosaics := sorted(filter(is_mosaic, map(Path, paths)))):
            raise InputError(f"--image {image} matches no FITS image.")
        found += mosaics
    by_target: dict[Path, Path] = {}
    for path in found:
        by_target.setdefault(path.resolve(), path)
    return without_by_products(list(by_target.values()), quietly)


def without_by_products(paths: Sequence[Path], quietly: bool = False) -> list[Path]:
    """Leave out noise maps, models and the like, unless there is nothing else.

    Their headers are often those of the image, so only their names tell.
    """
    names = [_WORD_START.sub(" ", str(path.absolute())).lower() for path in paths]
    words = [Counter(_BY_PRODUCT.findall(name)) for name in names]
    # A word in every path, such as their folder's, tells none of them apart.
    shared = reduce(operator.and_, words) if words else Counter()
    signs = {path: own - shared for path, own in zip(paths, words, strict=True)}
    kept = [path for path in paths if signs[path].keys() <= _ALSO_NAMES] or list(paths)
    if any(signs[path] for path in kept):
        pointings = {path: _pointing(path) for path in kept}
        fewest: dict[tuple[float, ...], int] = {}
        for path in sorted(kept, key=lambda path: signs[path].total()):
            fewest.setdefault(pointings[path], signs[path].total())
        kept = [path for path in kept if signs[path].total() == fewest[pointings[path]]]
    if not quietly and (left := sorted(path.name for path in signs.keys() - kept)):
        log.info(f"Left out, as their names are not those of sky images: {listed(left, 3)}.")
    return kept


def _pointing(path: Path) -> tuple[float, ...]:
    with suppress(InputError):  # The atlas reports it.
        header = FitsImage(path, str(path)).header
        return tuple(round(header.number(key), 5) for key in ("CRVAL1", "CRVAL2"))
    return ()


class Atlas:
    """Where each mosaic lies on the sky. Only headers are read.

    Args:
        seen: Those of the paths that were there when the command began.
    """

    def __init__(self, paths: Sequence[Path], seen: Container[Path] = ()) -> None:
        self.images: dict[Path, FitsImage] = {}
        outlines, problems = [], []
        for path in paths:
            try:
                image = FitsImage(path, str(path))
                grid = np.meshgrid(
                    *(np.linspace(-0.5, side - 0.5, 3) for side in image.shape[::-1])
                )
                sky = image.to_icrs(grid[1].ravel(), grid[0].ravel())
            except InputError as problem:
                stop_if_machine_fault(problem, path, [path] if path in seen else [])
                problems.append(str(problem))
                continue
            self.images[path] = image
            outlines.append(unit_vectors(*sky))
        if not outlines:
            raise InputError(problems[0])
        for line in problems:
            log.warning("%s Sources that only it holds will be off_map.", line)
        self._centres = np.nan_to_num(np.array(outlines)[:, 4])
        radii = np.linalg.norm(outlines - self._centres[:, None], axis=-1).max(axis=1)
        # The corners of a map of the whole sky lie nowhere.
        self._cosines = np.nan_to_num(1 - (1.1 * radii) ** 2 / 2, nan=-1)

    def holding(
        self, ra: NDArray[np.float64], dec: NDArray[np.float64]
    ) -> Iterator[tuple[Path, int, float, tuple[float, float], NDArray[np.float64]]]:
        """For each position inside each mosaic: which, and its margin, pixel and `steps` there."""
        near = self._centres @ unit_vectors(ra, dec).T >= self._cosines[:, None]
        paths = list(self.images)
        for mosaic in np.flatnonzero(near.any(axis=1)):
            image, held = self.images[paths[mosaic]], np.flatnonzero(near[mosaic])
            rows, columns = image.to_pixels(ra[held], dec[held])
            height, width = image.shape
            margins = 0.5 + np.min([rows, columns, height - 1 - rows, width - 1 - columns], axis=0)
            steps = image.steps_at(rows, columns)
            for at in np.flatnonzero(margins > 0):
                margin = margins[at] / steps[at, 0, 0]
                yield paths[mosaic], held[at], margin, (rows[at], columns[at]), steps[at]
