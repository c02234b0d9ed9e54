"""DATA, whatever it is, as an image set; and labels, whatever they are, on one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, cast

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
from rgkeras.data.memory.images import (
    as_files,
    is_image,
    items_of,
    name_of,
    open_held,
    with_held_mosaics,
)
from rgkeras.data.memory.labels import (
    apart_from_labels,
    label_files,
    place_in_turn,
    type_in_table,
    type_of_labels,
)
from rgkeras.data.named.packs import is_tfds_name, open_tfds
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.cutouts import is_fits
from rgkeras.data.radio.sky_labels import images_at_positions
from rgkeras.data.radio.source_sets import catalogue_sources, open_catalogue, open_mosaics
from rgkeras.data.rasters.arrays import open_arrays, open_npy
from rgkeras.data.rasters.formats import is_class_raster, is_vector
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.in_memory import InMemory, as_path
from rgkeras.parallel import Mapper
from rgkeras.tables.columns import listed
from rgkeras.tables.where import matching

# Each may also be an object of astropy, pandas, xarray or rasterio; see docs/api.md.
Data = ImageSet | PathLike | Sequence[PathLike] | NDArray[Any] | Any
Labels = PathLike | Sequence[PathLike] | ArrayLike | Any

MIN_TILE, MAX_TILE = 8, 1024


def open_data(
    data: Data, preparation: Preparation | None = None, **options: Unpack[DataOptions]
) -> ImageSet:
    """Open DATA. No pixels are read yet. An `ImageSet` is returned as it is.

    Args:
        data: A file, folder, archive or table; several files or folders; a TFDS name, unless a
            path of that name exists; an object in memory, as docs/api.md lists; or a pair of such
            DATA and its labels.
        preparation: Of the model that will read the images, if there is one already. Scenes are
            then cut into tiles that cover the same ground as its training images.

    Returns:
        The images' `ids`, `labels` and `columns`. Indexing it selects some, and it is DATA itself.

    Example:
        >>> rgkeras.open_data((images, labels))[:10]
        <10 images of the array, 10 labelled>
    """
    return open_labelled(data, None, preparation, options)


def open_sources(data: Data, mapper: Mapper, options: DataOptions) -> ImageSet:
    """A catalogue, which needs no mosaics here; or FITS images, which are mosaics at any size."""
    options = _checked(options)
    if not (paths := as_files(data)):
        raise InputError(f"DATA must be a catalogue, or FITS mosaics; got {data!r:.60}.")
    if len(paths) == 1 and is_table_of_data(paths[0]):
        found = catalogue_sources(paths[0], options)
    else:
        is_held = isinstance(paths[0], InMemory)
        name, files = (name_of(paths), paths) if is_held else find_files(paths)[:2]
        if not any(is_fits(as_path(file).name) for file in files):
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
    data, own_labels = apart_from_labels(data)
    labels = own_labels if labels is None else labels
    if isinstance(data, ImageSet) and labels is None:
        return data
    options = _checked(options)
    images = data if isinstance(data, ImageSet) else _open(data, preparation, options)
    if images.members is not None and not len(images):
        raise InputError(f"{images.name} has no sources, only noise or sidelobes; give other DATA.")
    if labels is not None:
        images = _labelled(images, data, labels, options.get("columns"), to_score)
    return _chosen(images, options)


def read_labels(images: ImageSet, labels: Labels, **options: Unpack[DataOptions]) -> ImageSet:
    """The images with the labels of one or more tables of ids or of positions, or vector files.

    Images that no file labels have none. Of the options, `columns` and `classes` apply.
    """
    labelled = _labelled(images, images, labels, options.get("columns"), to_score=False)
    labelled = labelled[: len(images)]  # Labels on other pixels add points.
    return keep_classes(labelled, options.get("classes"))


def _labelled(
    images: ImageSet, data: Data, labels: Labels, chosen: Mapping[str, str] | None, to_score: bool
) -> ImageSet:
    if paths := label_files(labels, images):
        images, parts = _all_placed(images, paths, chosen, to_score)
        label_type, *others = {type_in_table(path, chosen) for path in paths}
        label_type = "text" if others else label_type
    else:
        parts, label_type = [place_in_turn(images, data, labels)], type_of_labels(labels)
    by_place = to_score and any(part.is_of_places for part in parts)
    images = (with_every_place if by_place else with_labels)(images, parts)
    return replace(images, label_type=label_type)


def labels_any(images: ImageSet, path: Path) -> bool:
    """False for a table or a layer that is still blank."""
    try:
        return bool(_all_placed(images, [path], None, to_score=False))
    except NothingLabelledError:
        return False


def _all_placed(
    images: ImageSet, paths: Sequence[Path], chosen: Mapping[str, str] | None, to_score: bool
) -> tuple[ImageSet, list[Placed]]:
    if not images.is_of_points:
        return images, _of_each(paths, lambda path: _placed(images, path, chosen))
    from rgkeras.data.maps.labels import PixelLabeller

    labeller = PixelLabeller(images, to_score)
    parts = _of_each(paths, lambda path: labeller.place(path, chosen))
    return labeller.grouped(), parts


def _of_each(paths: Sequence[Path], place: Callable[[Path], Placed]) -> list[Placed]:
    parts, idle = [], []
    for each in paths:
        try:
            parts.append(place(each))
        except NothingLabelledError as error:
            idle.append(error)
    if not parts:
        raise idle[0]
    for reason in idle:
        log.warning(reason)
    return parts


def _placed(images: ImageSet, path: Path, chosen: Mapping[str, str] | None) -> Placed:
    if is_class_raster(path):
        raise InputError(f"{path} labels pixels, so it needs a scene and the recipe earth-map.")
    if is_vector(path) or "crs" in images.columns:
        from rgkeras.data.earth.map_labels import place_on_map

        if placed := place_on_map(images, path, chosen):
            return placed
    try:
        return place_by_ids(images, path, chosen, images_at_positions)
    except NothingLabelledError:
        if "x" in images.columns and "crs" not in images.columns:
            from rgkeras.data.earth.map_labels import place_on_map

            place_on_map(images, path, chosen)  # For a table of places, it says what is lacking.
        raise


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


def _checked(options: DataOptions) -> DataOptions:
    if unknown := options.keys() - DataOptions.__annotations__.keys():
        raise InputError(f"There is no option {listed(sorted(unknown))}.")
    tile, resolution = options.get("tile"), options.get("resolution")
    if tile is not None and not MIN_TILE <= tile <= MAX_TILE:
        raise InputError(f"--tile must lie from {MIN_TILE} to {MAX_TILE} pixels; got {tile}.")
    if resolution is not None and not 0 < resolution < np.inf:
        raise InputError(f"--resolution must be a positive number of metres; got {resolution}.")
    return with_held_mosaics(options)


def _open(data: Any, preparation: Preparation | None, options: DataOptions) -> ImageSet:
    match as_files(data):
        case [InMemory(parsed=None), *_] as files:
            return open_held(cast(list[InMemory], files), preparation, options)
        case [InMemory() as table]:
            opened = _open_table(table, preparation, options)
            return replace(opened, label_type=type_in_table(table, options.get("columns")))
        case [only]:
            return _open_path(data if isinstance(data, str) else str(only), preparation, options)
        case [*paths]:
            return open_paths(paths, preparation, options)
    items = items_of(data)
    if items and all(
        hasattr(each, "__array_interface__") or hasattr(each, "__array__") for each in items
    ):
        arrays = list(map(np.asanyarray, items))
        bands = len(preparation.bands) if preparation else None
        is_stack = items[0] is data and not is_image(arrays[0], bands)
        return open_arrays(arrays[0] if is_stack else arrays, options)
    raise InputError(
        "DATA must be a path, a data set's name, a table, an image, or a list of paths or of "
        f"images; got {data!r:.60}."
    )


def _open_table(path: Path, preparation: Preparation | None, options: DataOptions) -> ImageSet:
    if options.get("image"):
        return open_catalogue(path, **options)
    return open_file_table(path, preparation, options) or open_catalogue(path, **options)


def _open_path(text: str, preparation: Preparation | None, options: DataOptions) -> ImageSet:
    path = Path(text)
    if not text or not path.exists():
        if is_tfds_name(text):
            return open_tfds(text, options.get("manual_dir"))
        raise InputError(f"{text!r} is not a file, a folder or the name of a data set.")
    if path.is_file() and path.suffix.lower() == ".npy":
        return open_npy(path, options)
    if is_table_of_data(path):
        return _open_table(path, preparation, options)
    return open_paths([path], preparation, options)
