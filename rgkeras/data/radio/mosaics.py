"""Cutting a catalogue's sources from survey mosaics, each from the one that holds it best."""

from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, Unpack

import numpy as np

from rgkeras.data.image_set import ImageSet, Prepared, Rows, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.atlas import Atlas, find_mosaics
from rgkeras.data.radio.catalogue import Catalogue, read_catalogue
from rgkeras.data.radio.cutouts import beam_of, fits_preparation, prepare_from
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.data.radio.pixels import Target, model_scale_and_beam
from rgkeras.errors import InputError
from rgkeras.files import PathLike, fingerprint

_OPEN_FILES = 100
# With one of these, from worst to best, another mosaic may hold the source better.
_POOR = (Status.OFF_MAP, Status.UNREADABLE, Status.BLANK, Status.BEAM_MISMATCH, Status.EDGE)


def open_catalogue(path: PathLike, **options: Unpack[DataOptions]) -> ImageSet:
    """One image a row, cut on demand from the mosaics that the option `image` names."""
    catalogue = read_catalogue(path, **options)
    if not (images := options.get("image")):
        raise InputError(f"{path} lists sky positions; name their mosaics with --image.")
    sky = {"ra": catalogue.ra, "dec": catalogue.dec, "size": catalogue.size}
    reader = MosaicReader(find_mosaics(images), catalogue, options)
    return ImageSet(
        name=str(path),
        reader=reader,
        rows=np.arange(len(catalogue.ids)),
        ids=catalogue.ids,
        labels=catalogue.labels,
        columns={**catalogue.table, **sky},
        groups=catalogue.groups,
        notes=catalogue.notes,
        table=catalogue.table,
    )


class _Place(NamedTuple):
    margin: float  # Arcseconds to the nearest side.
    path: Path
    target: Target


class MosaicReader:
    """The `Reader` of a catalogue. Threads may share it."""

    def __init__(self, paths: list[Path], catalogue: Catalogue, options: DataOptions) -> None:
        self.paths, self.catalogue, self.options = paths, catalogue, options
        self._lock = Lock()  # astropy's WCS is not safe in threads.
        self._open = lru_cache(_OPEN_FILES)(lambda path: FitsImage(path, str(path)))

    def __reduce__(self) -> tuple[Any, ...]:
        paths = [path.absolute() for path in self.paths]
        return MosaicReader, (paths, replace(self.catalogue, table={}), self.options)

    @cached_property
    def _atlas(self) -> Atlas:
        return Atlas(self.paths)

    def preparation(self, rows: Rows) -> Preparation:
        files = ((path, str(path)) for path in self.paths)
        return fits_preparation(files, self.catalogue.size[rows], **self.options)

    def fingerprint(self) -> str:
        sky = (getattr(self.catalogue, name).tobytes() for name in ("ra", "dec", "size", "level"))
        return fingerprint(map(Path.resolve, self.paths), self.options.get("beam"), *sky)

    def read(self, rows: Rows, preparation: Preparation) -> Prepared:
        model_scale_and_beam(preparation)  # The wrong kind of model is no fault of any one row.
        pixels = np.zeros((len(rows), *preparation.shape), np.uint8)
        status = np.full(len(rows), Status.OFF_MAP, "U16")
        problems, sky = {}, self.catalogue
        for at in np.flatnonzero(np.isnan(sky.ra[rows] + sky.dec[rows])).tolist():
            status[at] = Status.UNREADABLE
            problems[at] = f"Row {rows[at] + 1} of the catalogue has no position."
        for at, places in self._places(rows).items():
            for _, path, target in sorted(places, key=lambda place: -place.margin):
                try:
                    image, found, *_ = prepare_from(self._open(path), target, preparation)
                except InputError as problem:
                    image, found, problems[at] = pixels[at], Status.UNREADABLE, str(problem)
                if found not in _POOR or _POOR.index(found) > _POOR.index(status[at]):
                    pixels[at], status[at] = image, found
                if found not in _POOR:
                    break
        lines = tuple(problems[at] for at in np.flatnonzero(status == Status.UNREADABLE).tolist())
        return Prepared(pixels, status, lines)

    def _places(self, rows: Rows) -> dict[int, list[_Place]]:
        catalogue = self.catalogue
        places: dict[int, list[_Place]] = {}
        with self._lock:
            held = self._atlas.holding(catalogue.ra[rows], catalogue.dec[rows])
            for path, at, margin, centre, steps in held:
                beam = beam_of(self._atlas.images[path], self.options)
                size, level = catalogue.size[rows[at]], catalogue.level[rows[at]]
                target = Target(centre, steps, beam, size, level, in_mosaic=True)
                places.setdefault(at, []).append(_Place(margin, path, target))
        return places
