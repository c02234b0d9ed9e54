"""Labels in memory: tables, or a label for each of DATA's items in turn."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.file_reader import FileReader
from rgkeras.data.image_set import UNLABELLED, ImageSet, LabelType, Rows, Texts
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.labels.placing import Placed
from rgkeras.data.memory.images import items_of
from rgkeras.data.memory.scenes import file_of
from rgkeras.data.memory.tables import FRAME, TABLE, as_table, column, held_table, known_values
from rgkeras.data.rasters.formats import is_vector
from rgkeras.errors import InputError
from rgkeras.in_memory import InMemory, as_path, is_a
from rgkeras.tables.columns import INPUT_ROW, column_for, texts
from rgkeras.tables.files import is_table

_TYPES: dict[str, LabelType] = {"b": "bool", "i": "int", "u": "int", "f": "float"}


def apart_from_labels(data: Any) -> tuple[Any, Any]:
    """The two halves of `(images, labels)`. Any other DATA comes back with None."""
    if type(data) in (list, tuple) and len(data) == 2:
        images, labels = data
        is_stack = isinstance(images, np.ndarray) and images.ndim > 2
        is_column = type(labels) in (list, tuple, range) or getattr(labels, "ndim", 0) == 1
        if is_column or (is_stack and getattr(labels, "ndim", 0) == 2):
            return images, labels
    return data, None


def label_files(labels: Any, images: ImageSet | None) -> list[Path] | None:
    """The tables that these labels are, or None if they are a label for each item."""
    if is_a(labels, "pandas.Series") and labels.index.dtype.kind not in "iu" and images:
        is_by_id = (images.places_of(texts(column(labels.index))) >= 0).any()
        labels = labels.to_dict() if is_by_id else labels
    if isinstance(labels, Mapping) and not any(map(np.ndim, labels.values())):
        labels = {"id": list(labels), "label": list(labels.values())}
    if hasattr(labels, "__array__") and as_table(labels) is None:
        return None
    items = items_of(labels)
    is_alone = len(items) == 1 and (items[0] is labels or images is None or len(images) > 1)
    files = [_file(each, is_alone) for each in items[:1]]
    if not files or files[0] is None:
        return None
    files += (_file(each, is_alone=True) for each in items[1:])
    if None in files:
        raise InputError(f"Labels must be tables, or else a label an image; got {labels!r:.60}.")
    return list(dict.fromkeys(filter(None, files)))


def _file(value: Any, is_alone: bool) -> Path | None:
    if (table := as_table(value)) is not None:
        return held_table(table, is_data=False)
    if not isinstance(value, str | os.PathLike):
        return None
    path = as_path(value)
    return path if is_alone or path.is_file() or is_table(path) or is_vector(path) else None


def place_in_turn(images: ImageSet, data: Any, labels: Any) -> Placed:
    """None, NaN, an empty string and scikit-learn's −1 are no label."""
    places, names = places_of_items(images, data), label_texts(labels)
    if names.shape != places.shape:
        raise InputError(
            f"{len(places):,} images need as many labels, or else tables of labels; "
            f"got {type(labels).__name__} of shape {names.shape}."
        )
    kept = (names != UNLABELLED) & (places >= 0)
    return Placed("`labels`", places[kept], names[kept], np.full(kept.sum(), ""), {})


def label_texts(labels: Any) -> Texts:
    if np.shape(labels)[1:] == (1,):  # As Keras's data sets have them.
        labels = np.ravel(labels)
    if np.ndim(labels) != 1:
        return np.full(np.shape(labels), UNLABELLED)
    text = np.strings.strip(texts(column(labels)))
    return one_spelling(np.where(np.isin(text, ["-1", "-1.0", "nan"]), UNLABELLED, text))


def type_of_labels(labels: Any) -> LabelType:
    return _TYPES.get(known_values(labels)[0].dtype.kind, "text")


def type_in_table(path: Path, chosen: Mapping[str, str] | None) -> LabelType:
    """A file's labels are text, as they were typed."""
    if not isinstance(path, InMemory) or path.parsed is None:
        return "text"
    table = path.parsed.table if is_vector(path) else path.parsed
    name = column_for("label", table, chosen, path, if_present=True)
    return type_of_labels(table[name]) if name else "text"


def places_of_items(images: ImageSet, data: Any) -> Rows:
    """For each row of a table or item of a list, its image's place; -1 if it has none.

    Where DATA was cut into tiles, searched for sources or found in a folder, each image is an item.
    """
    if images.members is not None:
        return images.member_places() if images.members.is_listed.any() else np.arange(len(images))
    if isinstance(reader := images.reader, FileReader) and not reader.tiles.any():
        if is_a(data, FRAME, TABLE):
            return _inverted(images.columns[INPUT_ROW], len(data))
        # Files are read in the order of their names, and once each, however they were listed.
        known = {file: at for at, entry in enumerate(reader.entries) for file in entry.files}
        entries = [known.get(_absolute(file_of(each) or each), -1) for each in items_of(data)]
        if -1 not in entries:
            return _inverted(reader.entry_of_row[images.rows], len(reader.entries))[entries]
    return np.arange(len(images))


def _absolute(path: object) -> str:
    return os.path.abspath(path) if isinstance(path, str | os.PathLike) else ""  # noqa: PTH100


def _inverted(numbers: Array, count: int) -> Rows:
    places = np.full(count, -1)
    places[numbers] = np.arange(len(numbers))
    return places
