"""Image sets with an image for each source: of a catalogue, or of what is found in mosaics."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from rgkeras.console import log
from rgkeras.data.image_set import UNLABELLED, ImageSet
from rgkeras.data.labels.names import how_picked
from rgkeras.data.labels.placing import Placed, with_labels
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.atlas import find_mosaics, is_mosaic, without_by_products
from rgkeras.data.radio.catalogues.reading import read_catalogue
from rgkeras.data.radio.cutouts import is_fits
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.data.radio.mosaics import MosaicReader, Targets
from rgkeras.data.radio.sources.survey import Survey, catalogued, searched
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.in_memory import as_path
from rgkeras.parallel import Mapper, in_order

LARGEST_CUTOUT = 1024  # Pixels along the longer side.


def open_catalogue(path: PathLike, **options: Unpack[DataOptions]) -> ImageSet:
    """One image a source, cut on demand from the mosaics that the option `image` names."""
    if not options.get("image"):
        read_catalogue(path, **options)  # A table that is no catalogue needs other advice.
        raise InputError(f"{path} lists sky positions; name their mosaics with --image.")
    return catalogue_sources(path, options)


def catalogue_sources(path: PathLike, options: DataOptions) -> ImageSet:
    """As `open_catalogue`, but with no mosaics there are merely no pixels."""
    mosaics = find_mosaics(given) if (given := options.get("image")) else []
    catalogue = read_catalogue(path, **options)
    survey = catalogued(catalogue, options)
    images = _image_set(str(path), survey, mosaics, options, catalogue.notes)
    labels, picked = catalogue.labels, how_picked(catalogue.table, catalogue.labels)
    if len(images) == len(catalogue.ids):
        return replace(
            images, labels=labels, picked=picked, groups=catalogue.groups, table=catalogue.table
        )
    images = images.with_note("counts are of sources")
    places = images.member_places()
    if not (given := (labels != UNLABELLED) & (places >= 0)).any():
        return images
    return with_labels(images, [Placed(path, places[given], labels[given], picked[given], {})])


def open_mosaics(
    name: str, files: Iterable[PathLike], options: DataOptions, mapper: Mapper = in_order
) -> ImageSet:
    """One image for each source that is found in the FITS images among these files."""
    if not (mosaics := without_by_products(sorted(filter(is_mosaic, map(as_path, files))))):
        raise InputError(f"{name} holds no FITS image.")
    note = f"sources found in {len(mosaics):,} mosaic{'s' * (len(mosaics) > 1)}"
    return _image_set(name, searched(mosaics, options, mapper), mosaics, options, (note,))


def are_mosaics(files: Iterable[PathLike], options: DataOptions) -> bool:
    """Whether these files are to be searched for sources, and not taken for one source each."""
    paths = [
        as_path(file)
        for file in files
        if is_fits(file if isinstance(file, str) else as_path(file).name)
    ]
    if (chosen := options.get("mosaic")) is not None:
        return chosen and bool(paths)
    is_large: dict[Path, bool] = {}
    for path in paths:
        with suppress(InputError):  # Whichever reader gets it will say what is wrong.
            is_large[path] = max(FitsImage(path, str(path)).shape) > LARGEST_CUTOUT
    if not any(is_large.values()):
        return False
    images = without_by_products(list(is_large), quietly=True)
    if len(by_kind := {is_large[path]: path.name for path in images}) == 2:
        raise InputError(
            f"{by_kind[True]} is a mosaic, over {LARGEST_CUTOUT:,} pixels a side, and "
            f"{by_kind[False]} is a cutout; give them apart, or give --mosaic to search every "
            "file for sources, or --no-mosaic to take each for one source."
        )
    return True in by_kind


def on_the_map(images: ImageSet) -> ImageSet:
    """Without the sources that no mosaic holds, which may be nearly all of a large catalogue."""
    if not isinstance(images.reader, MosaicReader):
        return images
    if not (held := images.reader.holds(images.rows)).any():
        raise InputError(f"No source of {images.name} lies on a mosaic; check --image.")
    if not held.all():
        log.info(f"{held.sum():,} of the {len(held):,} sources of {images.name} lie on a mosaic.")
    return images[held]


def _image_set(
    name: str, survey: Survey, mosaics: list[Path], options: DataOptions, notes: tuple[str, ...]
) -> ImageSet:
    whole = survey.summary
    targets = Targets(whole.ra, whole.dec, whole.size, survey.level, survey.is_host, whole.is_real)
    columns = survey.columns(rows := np.flatnonzero(whole.is_real))
    return ImageSet(
        name=name,
        reader=MosaicReader(mosaics, targets, options, survey),
        rows=rows,
        ids=columns["source"],
        labels=np.full(len(rows), UNLABELLED),
        columns={**columns, **{key: columns[f"source_{key}"] for key in ("ra", "dec", "size")}},
        notes=notes,
        members=survey.members,
    )
