"""Image sets of files: from folders, archives, lists, and tables that name them."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.file_reader import FileReader
from rgkeras.data.folders import as_id, list_files, single_files, with_masks
from rgkeras.data.image_set import UNLABELLED, ImageSet, Texts
from rgkeras.data.labels.folders import read_folders
from rgkeras.data.labels.names import how_picked, one_spelling, table_labels
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.catalogues.reading import as_catalogue, whole_sources
from rgkeras.data.radio.cutouts import is_fits, sky_columns
from rgkeras.data.radio.fits_image import holds_only_tables
from rgkeras.data.radio.source_sets import are_mosaics, open_mosaics
from rgkeras.data.radio.sources.survey import catalogued
from rgkeras.data.rasters.bands import named
from rgkeras.data.rasters.formats import HDF_ADVICE, HDF_SUFFIXES, IMAGE_SUFFIXES, Entry
from rgkeras.data.rasters.sensors import LANDSAT_8_AND_9
from rgkeras.data.unpacking import is_packed, unpack
from rgkeras.errors import InputError
from rgkeras.files import walk
from rgkeras.tables.columns import KEY_NAMES, Table, column_for, find_column, listed, texts
from rgkeras.tables.files import is_table, read_table

_MOSAIC_ADVICE = (
    "A cutout with no emission at its centre is blank. To find the sources anywhere in a FITS "
    "image, give --mosaic."
)


def is_table_of_data(path: Path) -> bool:
    """A FITS file is one only if it holds no image."""
    return path.is_file() and (holds_only_tables(path) if is_fits(path.name) else is_table(path))


def find_files(paths: Sequence[Path]) -> tuple[str, list[str], Path]:
    """A name for these files and folders or this archive, every file there, and their folder."""
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"
    was_packed = len(paths) == 1 and is_packed(paths[0])
    files: list[str] = []
    folders = set()
    for path in [unpack(paths[0])] if was_packed else paths:
        if not path.exists():
            raise InputError(f"{path} is not a file or a folder.")
        if is_packed(path):
            raise InputError(f"{path} is an archive; give it alone, or unpack it.")
        absolute = os.path.abspath(path)  # noqa: PTH100  (a link keeps its own name)
        files += walk(absolute) if path.is_dir() else [absolute]
        folders.add(absolute if path.is_dir() else str(Path(absolute).parent))
    return name, list(dict.fromkeys(files)), Path(os.path.commonpath(list(folders)))


def open_paths(
    paths: Sequence[Path], preparation: Preparation | None, options: DataOptions
) -> ImageSet:
    """One archive, or any files and folders. Ids start at the folder that holds them all."""
    name, files, folder = find_files(paths)
    was_packed = len(paths) == 1 and is_packed(paths[0])
    if are_mosaics(files, options):
        return open_mosaics(name, files, options)
    images = [file for file in files if file.lower().endswith(IMAGE_SUFFIXES)]
    if not images and (hdf := [file for file in files if file.lower().endswith(HDF_SUFFIXES)]):
        raise InputError(f"{Path(hdf[0]).name}: {HDF_ADVICE}.")
    if not images and not (len(paths) == 1 and paths[0].is_file() and not was_packed):
        raise InputError(f"{name} holds no FITS, GeoTIFF, PNG or JPEG images.")
    entries = sorted(list_files(images or files, folder, _needs_pan(preparation, options)))
    labels, is_test = read_folders([entry.id for entry in entries], was_packed)
    opened = open_entries(name, entries, labels, preparation, options)
    assert isinstance(opened.reader, FileReader)
    opened = replace(opened, is_test=is_test[opened.reader.entry_of_row])
    may_be_fields = options.get("mosaic") is None and any(map(is_fits, images))
    return replace(opened, if_blank=_MOSAIC_ADVICE) if may_be_fields else opened


def _needs_pan(preparation: Preparation | None, options: DataOptions) -> bool:
    if preparation and preparation.measures:
        return "pan" in preparation.measures
    asked = named([str(band) for band in options.get("bands") or ()], LANDSAT_8_AND_9)
    return (
        bool(preparation and preparation.bands) or "pan" in asked.measures
    )  # 0.1.0 always kept it.


def open_file_table(
    path: Path, preparation: Preparation | None, options: DataOptions
) -> ImageSet | None:
    """The files that a table names, relative to its own folder; None if it names none."""
    chosen = options.get("columns") or {}
    table = read_table(path, chosen)
    if (file_column := _file_column(table, chosen, path)) is None:
        return None
    table = {name: values[texts(table[file_column]) != ""] for name, values in table.items()}
    written = [name.replace("\\", "/") for name in texts(table[file_column]).tolist()]
    folder = path.parent.absolute()
    if options.get("mosaic") and any(map(is_fits, written)):
        return open_mosaics(str(path), [str(folder / name) for name in written], options)
    entries = with_masks(single_files((as_id(name), str(folder / name)) for name in written))
    labels = np.full(len(entries), UNLABELLED)
    if label_column := column_for("label", table, chosen, path):
        labels = one_spelling(table_labels(table[label_column], path))
    sky, sources, groups = {}, {}, None
    if column_for("ra", table, chosen, path) and column_for("dec", table, chosen, path):
        unlabelled: DataOptions = {**options, "columns": {**chosen, "label": ""}}
        catalogue = whole_sources(rows := as_catalogue(table, path, **unlabelled))
        # Each file stays an image, but those of one source stay on one side of a split.
        groups = rows.groups if rows.components is None else catalogued(rows, options).members.rows
        sky = {"ra": catalogue.ra, "dec": catalogue.dec, "size": catalogue.size}
        sources = {"size": catalogue.size, "level": catalogue.level}
    elif group_column := column_for("group", table, chosen, path):
        names = texts(table[group_column])
        groups = np.where(names == "", [entry.id for entry in entries], names)
    images = open_entries(str(path), entries, labels, preparation, options, sources)
    assert isinstance(images.reader, FileReader)
    entry = images.reader.entry_of_row
    own = {name: values[entry] for name, values in table.items()}
    is_on_map = "crs" in images.columns or "x" in images.columns
    return replace(
        images,
        columns={**own, **images.columns, **{name: each[entry] for name, each in sky.items()}},
        groups=images.groups if groups is None else groups[entry],
        picked=how_picked(table, labels)[entry],
        table=None if is_on_map else own,
    )


def _file_column(table: Table, chosen: Mapping[str, str], source: Path) -> str | None:
    if "file" in chosen:
        return column_for("file", table, chosen, source)
    for name in filter(None, (find_column(table, [each]) for each in reversed(KEY_NAMES))):
        if any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in texts(table[name][:100])):
            return name
    return None


def open_entries(
    name: str,
    entries: Sequence[Entry],
    labels: Texts,
    preparation: Preparation | None,
    options: DataOptions,
    sources: Mapping[str, NDArray[Any]] | None = None,
) -> ImageSet:
    if not entries:
        raise InputError(f"{name} names no images.")
    if repeats := [each for each, count in Counter(e.id for e in entries).items() if count > 1]:
        raise InputError(f"{name} has {listed(repeats)} more than once; keep one of each.")
    if preparation and preparation.maps_pixels and not any(entry.is_fits for entry in entries):
        from rgkeras.data.maps.points import open_points

        return open_points(name, entries, options)
    could_be_cut = options.get("tile") or (preparation and preparation.tile)
    if not (could_be_cut or any(entry.may_be_mapped for entry in entries)):
        reader = FileReader(name, entries, options, sources=sources)
        ids = np.array([entry.id for entry in entries])
        sky = {} if sources else sky_columns(e.sources[0] if e.is_fits else None for e in entries)
        return ImageSet(name, reader, np.arange(len(entries)), ids, labels, sky)
    from rgkeras.data.earth.tiles import cut

    entry, tiles, ids, columns, groups = cut(entries, options, preparation)
    reader = FileReader(name, entries, options, entry, tiles, sources)
    return ImageSet(name, reader, np.arange(len(ids)), ids, labels[entry], columns, groups)
