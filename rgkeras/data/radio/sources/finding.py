"""Radio components in mosaics that have no catalogue, found a block at a time."""

import math
import os
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, product, tee
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from rgkeras.console import log, progress
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.cutouts import beam_of
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.data.radio.pixels import PIXELS_PER_BEAM, Beam
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.islands import MAX_ISLAND, Box, Found, search_block
from rgkeras.data.radio.sources.noise import CELL
from rgkeras.data.radio.sources.on_sky import on_sky
from rgkeras.data.radio.sources.overlaps import Sighted, each_once, margins
from rgkeras.errors import InputError, stop_if_machine_fault
from rgkeras.parallel import CORES, Mapper, in_order

# Pixels a side. The answer does not depend on it, so it is set to bound the memory of all threads.
BLOCK = max(768, min(2048, int(2900 / math.sqrt(CORES))))
_PER_BIN = 2, 15


class _Mosaic(NamedTuple):
    path: Path
    image: FitsImage
    beam: Beam
    per_bin: int


def find_components(
    paths: Sequence[Path], options: DataOptions, mapper: Mapper = in_order
) -> Components:
    """The components in these FITS images, file by file and from each one's first row.

    A component that several hold is given once. A bad file is logged and skipped, but if all are
    bad, `InputError` is raised. Of the options, `beam` stands in for a header's.
    """
    problems: list[str] = []
    sighted = []
    mosaics = _opened(dict.fromkeys(paths), options, problems)
    ahead, behind = tee((mosaic, block) for mosaic in mosaics for block in _blocks(mosaic))
    results = mapper(_Search(), ((mosaic.path, block, mosaic.per_bin) for mosaic, block in ahead))
    with progress("Finding components", len(paths)) as advance:
        for mosaic, pairs in groupby(
            zip(results, behind, strict=True), key=lambda pair: pair[1][0]
        ):
            try:
                sighted.append(_gathered(mosaic, [(box, found) for found, (_, box) in pairs]))
            except InputError as problem:
                problems.append(str(problem))
            advance(1)
    if not sighted:
        raise InputError(problems[0] if problems else "There are no FITS images to search.")
    for line in problems:
        log.warning("%s It was skipped.", line)
    return each_once(sighted)


def _opened(
    paths: Collection[Path], options: DataOptions, problems: list[str]
) -> Iterator[_Mosaic]:
    has_warned, seen = False, set(filter(os.path.exists, paths))
    for path in paths:
        try:
            image = FitsImage(path, str(path))
            image.wcs, image.frame  # noqa: B018  It refuses an image with no sky coordinates.
            if (steps := image.central_steps()) is None:
                raise InputError(f"{path} has no pixel scale (CDELT or CD).")
            beam = beam_of(image, options)
        except InputError as problem:
            stop_if_machine_fault(problem, path, seen & {path})
            problems.append(str(problem))
            continue
        per_arcsecond = math.sqrt(abs(np.linalg.det(steps)))
        if beam is None:
            beam = Beam(*2 * [PIXELS_PER_BEAM / per_arcsecond])
            if not has_warned:
                log.warning(
                    f"{path} states no beam, so it is taken to be {PIXELS_PER_BEAM} pixels wide. "
                    "Fluxes and sizes depend on it; give --beam ARCSECONDS."
                )
            has_warned = True
        width = math.sqrt(beam.major * beam.minor) * per_arcsecond
        yield _Mosaic(path.absolute(), image, beam, int(np.clip(round(width), *_PER_BIN)))


def _blocks(mosaic: _Mosaic) -> Iterator[Box]:
    """Of nearly equal size, and whole cells."""
    cell, sides = CELL * mosaic.per_bin, []
    for length in mosaic.image.shape:
        step = cell * math.ceil(length / math.ceil(length / BLOCK) / cell)
        sides.append([slice(start, start + step) for start in range(0, length, step)])
    return product(sides[0], sides[1])


class _Search:
    """The work on one block. It keeps its last files open, as some must be unpacked to be read."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._image = lru_cache(2)(lambda path: FitsImage(path, str(path)))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    def __call__(self, item: tuple[Path, Box, int]) -> Found | InputError:
        path, block, per_bin = item
        try:
            with self._lock:
                image = self._image(path)
            return search_block(image, block, per_bin)
        except InputError as problem:
            stop_if_machine_fault(problem, path, [path])
            return problem


def _gathered(mosaic: _Mosaic, blocks: list[tuple[Box, Found | InputError]]) -> Sighted:
    rows: dict[int, list[Found]] = {}
    for box, found in blocks:
        if isinstance(found, InputError):
            raise found
        rows.setdefault(box[0].start, []).append(found)
    every = [found for row in rows.values() for found in row]
    if any(found.too_large for found in every):
        log.warning(f"{mosaic.path}: emission over {MAX_ISLAND:,} pixels long was left out.")
    gaussians = np.concatenate([found.gaussians for found in every])
    gaussians = gaussians[np.lexsort((*gaussians["top"].T[::-1], gaussians["island"]))]
    components = on_sky(gaussians, mosaic.image, mosaic.beam)
    covered = np.block([[found.covered for found in row] for row in rows.values()])
    inside = margins(gaussians["top"], mosaic.image.shape, covered, CELL * mosaic.per_bin)
    is_placed = np.isfinite(components.ra)  # The corners of a map of the whole sky lie nowhere.
    return Sighted(components[is_placed], (inside / mosaic.per_bin * components.beam)[is_placed])
