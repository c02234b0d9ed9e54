"""DATA, whatever it is, as an image set; and labels, whatever they are, on one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rgkeras.console import log
from rgkeras.data.file_sets import find_files, is_table_of_data, open_file_table, open_paths
from rgkeras.data.idle_options import refuse_idle_options
from rgkeras.data.image_set import ImageSet, for_members
from rgkeras.data.labels.placing import (
    NothingLabelledError,
    Placed,
    place_by_ids,
    with_every_place,
    with_labels,
)
from rgkeras.data.named.packs import is_tfds_name, open_tfds
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.cutouts import is_fits
from rgkeras.data.radio.sky_labels import images_at_positions
from rgkeras.data.radio.source_sets import catalogue_sources, open_catalogue, open_mosaics
from rgkeras.data.rasters.arrays import open_arrays, open_npy
from rgkeras.data.rasters.formats import is_vector
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.parallel import Mapper
from rgkeras.tables.columns import listed
from rgkeras.tables.where import matching

Data = ImageSet | PathLike | Sequence[PathLike] | NDArray[Any] | tuple[NDArray[Any], ArrayLike]
Labels = PathLike | Sequence[PathLike]

MIN_TILE, MAX_TILE = 8, 1024


def open_data(
    data: Data, preparation: Preparation | None = None, **options: Unpack[DataOptions]
) -> ImageSet:
    """Open DATA. No pixels are read yet. An `ImageSet` is returned as it is.

    Args:
        data: A file, folder, archive or table; several files or folders; a TFDS name, unless a
            path of that name exists; an array of images; or such an array and its labels.
        preparation: Of the model that will read the images, if there is one already. Scenes are
            then cut into tiles that cover the same ground as its training images.
    """
    return open_labelled(data, None, preparation, options)


def open_sources(
    data: PathLike | Sequence[PathLike], mapper: Mapper, options: DataOptions
) -> ImageSet:
    """A catalogue, which needs no mosaics here; or FITS images, which are mosaics at any size."""
    _check(options)
    given = [data] if isinstance(data, str | os.PathLike) else data
    if not len(given) or not all(isinstance(each, str | os.PathLike) for each in given):
        raise InputError(f"DATA must be a catalogue, or FITS mosaics; got {data!r:.60}.")
    paths = [Path(each) for each in given]
    if len(paths) == 1 and is_table_of_data(paths[0]):
        found = catalogue_sources(paths[0], options)
    else:
        name, files, _ = find_files(paths)
        if not any(map(is_fits, files)):
            raise InputError(
                f"{name} is neither a catalogue nor FITS images, so it has no sources."
            )
        found = open_mosaics(name, files, options, mapper)
    refuse_idle_options(options, found, has_label_table=False)
    return _chosen(found, options)


def open_labelled(
    data: Data, labels: Labels | None, preparation: Preparation | None, options: DataOptions
) -> ImageSet:
    """DATA, with the labels of these tables in place of its own if there are any."""
    images = open_shared(data, labels, preparation, options)
    if not isinstance(data, ImageSet):
        refuse_idle_options(options, images, has_label_table=labels is not None)
    return images


def open_shared(
    data: Data,
    labels: Labels | None,
    preparation: Preparation | None,
    options: DataOptions,
    to_score: bool = False,
) -> ImageSet:
    """`open_labelled`, with options that serve other DATA too, and so need not act on this.

    Args:
        to_score: An image is listed once for each labelled place that it holds.
    """
    if isinstance(data, ImageSet) and labels is None:
        return data
    _check(options)
    images = data if isinstance(data, ImageSet) else _open(data, preparation, options)
    if images.members is not None and not len(images):
        raise InputError(f"{images.name} has no sources, only noise or sidelobes; give other DATA.")
    if labels is not None:
        parts = _all_placed(images, labels, options.get("columns"))
        by_place = to_score and any(part.is_of_places for part in parts)
        images = (with_every_place if by_place else with_labels)(images, parts)
    return _chosen(images, options)


def read_labels(images: ImageSet, path: Labels, **options: Unpack[DataOptions]) -> ImageSet:
    """The images with the labels of one or more tables of ids or of positions, or vector files.

    Images that no file labels have none. Of the options, `columns` and `classes` apply.
    """
    parts = _all_placed(images, path, options.get("columns"))
    return keep_classes(with_labels(images, parts), options.get("classes"))


def _all_placed(images: ImageSet, path: Labels, chosen: Mapping[str, str] | None) -> list[Placed]:
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not len(paths) or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError(f"Labels must be a table's path, or a list of those; got {path!r:.60}.")
    parts, idle = [], []
    for each in dict.fromkeys(map(Path, paths)):
        try:
            parts.append(_placed(images, each, chosen))
        except NothingLabelledError as error:
            idle.append(error)
    if not parts:
        raise idle[0]
    for reason in idle:
        log.warning(reason)
    return parts


def _placed(images: ImageSet, path: Path, chosen: Mapping[str, str] | None) -> Placed:
    if is_vector(path) or "crs" in images.columns:
        from rgkeras.data.earth.map_labels import place_on_map

        if placed := place_on_map(images, path, chosen):
            return placed
    return place_by_ids(images, path, chosen, images_at_positions)


def select(images: ImageSet, text: str) -> ImageSet:
    """The images whose columns, `id` and `label` meet the condition.

    A source does if any of its components does, and only those components stay listed.
    """
    table = {"id": images.ids, "label": images.labels, **images.columns}
    if (members := images.members) is None:
        chosen = matching({**table, **images.own_columns}, text, images.name)
    else:
        places = images.member_places()
        table = {name: for_members(values, places) for name, values in table.items()}
        meets = matching({**table, "id": members.ids, **members.table}, text, images.name)
        chosen = np.isin(images.rows, members.rows[meets])
        if not chosen.any() and meets.any():
            raise InputError(f"Only sidelobes of {images.name} meet --where {text!r}.")
        images = replace(images, members=replace(members, is_listed=members.is_listed & meets))
    if not chosen.any():
        raise InputError(f"No row of {images.name} meets --where {text!r}.")
    return images[chosen]


def keep_classes(images: ImageSet, classes: Sequence[str] | None) -> ImageSet:
    """Drop the images of other classes. Unlabelled ones stay, since they could be of any."""
    if not classes or not (present := images.classes):
        return images
    wanted = {str(name).casefold() for name in classes}
    if unknown := wanted - {name.casefold() for name in present}:
        given = [name for name in classes if str(name).casefold() in unknown]
        raise InputError(
            f"{images.name} has no class {listed(given)}; it has {listed(present, 50)}."
        )
    kept = [name for name in present if name.casefold() in wanted]
    return images[np.isin(images.labels, kept) | ~images.is_labelled]


def _chosen(images: ImageSet, options: DataOptions) -> ImageSet:
    if condition := options.get("where"):
        images = select(images, condition)
    return keep_classes(images, options.get("classes"))


def _check(options: DataOptions) -> None:
    if unknown := options.keys() - DataOptions.__annotations__.keys():
        raise InputError(f"There is no option {listed(sorted(unknown))}.")
    tile, resolution = options.get("tile"), options.get("resolution")
    if tile is not None and not MIN_TILE <= tile <= MAX_TILE:
        raise InputError(f"--tile must lie from {MIN_TILE} to {MAX_TILE} pixels; got {tile}.")
    if resolution is not None and not 0 < resolution < np.inf:
        raise InputError(f"--resolution must be a positive number of metres; got {resolution}.")


def _open(data: Any, preparation: Preparation | None, options: DataOptions) -> ImageSet:
    match data:
        case np.ndarray():
            return open_arrays(data, None, options)
        case (np.ndarray() as images, labels) if images.ndim > 2 and np.ndim(labels) < 3:
            return open_arrays(images, labels, options)
        case str() | os.PathLike():
            return _open_path(os.fspath(data), preparation, options)
        case [str() | os.PathLike() as only]:
            return _open_path(os.fspath(only), preparation, options)
        case [_, *_] if all(isinstance(each, str | os.PathLike) for each in data):
            return open_paths([Path(each) for each in data], preparation, options)
    raise InputError(
        "DATA must be a path, a list of paths, a data set's name, an array of images, or "
        f"(images, labels); got {data!r:.60}."
    )


def _open_path(text: str, preparation: Preparation | None, options: DataOptions) -> ImageSet:
    path = Path(text)
    if not text or not path.exists():
        if is_tfds_name(text):
            return open_tfds(text, options.get("manual_dir"))
        raise InputError(f"{text!r} is not a file, a folder or the name of a data set.")
    if path.is_file() and path.suffix.lower() == ".npy":
        return open_npy(path, options)
    if is_table_of_data(path):
        if options.get("image"):
            return open_catalogue(path, **options)
        return open_file_table(path, preparation, options) or open_catalogue(path, **options)
    return open_paths([path], preparation, options)
