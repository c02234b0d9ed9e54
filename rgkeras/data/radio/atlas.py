"""Which files are a survey's mosaics, and where each lies on the sky."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rgkeras.console import log
from rgkeras.data.radio.cutouts import is_fits
from rgkeras.data.radio.fits_image import FitsImage, holds_only_tables
from rgkeras.data.sky import unit_vectors
from rgkeras.errors import InputError
from rgkeras.files import PathLike


def is_mosaic(path: Path) -> bool:
    return is_fits(path.name) and not path.name.startswith(".") and not holds_only_tables(path)


def find_mosaics(images: PathLike | Sequence[PathLike]) -> list[Path]:
    """The files that these files, folders and patterns name."""
    found = []
    for image in map(Path, [images] if isinstance(images, str | os.PathLike) else images):
        if image.is_file():
            found.append(image)
            continue
        paths = image.rglob("*") if image.is_dir() else map(Path, glob.glob(str(image)))  # noqa: PTH207
        if not (mosaics := sorted(filter(is_mosaic, paths))):
            raise InputError(f"--image {image} matches no FITS image.")
        found += mosaics
    return list(dict.fromkeys(found))


class Atlas:
    """Where each mosaic lies on the sky. Only headers are read."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.images: dict[Path, FitsImage] = {}
        outlines, problems = [], []
        for path in paths:
            try:
                image = FitsImage(path, str(path))
                grid = np.meshgrid(
                    *(np.linspace(-0.5, side - 0.5, 3) for side in image.shape[::-1])
                )
                sky = image.wcs.pixel_to_world(*grid).icrs
            except InputError as problem:
                problems.append(str(problem))
                continue
            self.images[path] = image
            outlines.append(unit_vectors(sky.ra.deg.ravel(), sky.dec.deg.ravel()))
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
        from astropy.coordinates import SkyCoord

        near = self._centres @ unit_vectors(ra, dec).T >= self._cosines[:, None]
        paths = list(self.images)
        for mosaic in np.flatnonzero(near.any(axis=1)):
            image, held = self.images[paths[mosaic]], np.flatnonzero(near[mosaic])
            columns, rows = image.wcs.world_to_pixel(SkyCoord(ra[held], dec[held], unit="deg"))
            height, width = image.shape
            margins = 0.5 + np.min([rows, columns, height - 1 - rows, width - 1 - columns], axis=0)
            steps = image.steps_at(rows, columns)
            for at in np.flatnonzero(margins > 0):
                margin = margins[at] / steps[at, 0, 0]
                yield paths[mosaic], held[at], margin, (rows[at], columns[at]), steps[at]
