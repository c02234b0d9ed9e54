"""Whether labels ask for a map of pixels, or for a class an image."""

import re
from pathlib import Path

import numpy as np

from rgkeras.data.earth.map_labels import Chosen, read_map_labels
from rgkeras.data.earth.tiles import LARGEST_UNCUT
from rgkeras.data.image_set import ImageSet
from rgkeras.data.maps.points import POINT_ID
from rgkeras.data.maps.reader import PointReader
from rgkeras.data.rasters.formats import IMAGE_SUFFIXES, is_class_raster, is_vector
from rgkeras.errors import InputError
from rgkeras.tables.columns import texts
from rgkeras.tables.files import read_table

_TRIED = 20
_TILE_ID = re.compile(r"#x\d+_y\d+_w")


def labels_places(path: Path, chosen: Chosen) -> bool:
    """Whether this file labels places on the ground, and names no files or tiles."""
    if is_class_raster(path):
        return True
    try:
        given = read_map_labels(path, chosen)
    except InputError:  # It is reported when the labels are placed.
        return False
    if given and is_vector(path):
        cells = given.ids[:_TRIED].tolist()
    else:
        columns = read_table(path, chosen, as_text=True).values()
        cells = [cell for column in columns for cell in texts(column[:_TRIED]).tolist()]
    names_images = any(
        _TILE_ID.search(cell) or cell.lower().endswith(IMAGE_SUFFIXES) for cell in cells
    )
    return any(map(POINT_ID.fullmatch, cells)) or (given is not None and not names_images)


def are_scenes(points: ImageSet) -> bool:
    """A scene is large, or holds several classes. A chip has one, however its label is given."""
    if not isinstance(reader := points.reader, PointReader):
        return False
    labelled = points[points.is_labelled]
    classes = set(zip(reader.entry_of_row[labelled.rows].tolist(), labelled.labels, strict=True))
    entries, counts = np.unique([entry for entry, _ in classes], return_counts=True)
    longest = np.array([max(reader.grids[entry][:2]) for entry in entries.tolist()])
    return bool(2 * np.sum((counts > 1) | (longest > LARGEST_UNCUT)) > len(entries))
