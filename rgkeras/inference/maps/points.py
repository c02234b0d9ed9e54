"""A map's answers at single pixels."""

import numpy as np

from rgkeras.data.image_set import Rows, Texts
from rgkeras.data.maps.reader import PointReader
from rgkeras.data.rasters.ground import BLANK, STATUSES
from rgkeras.errors import InputError
from rgkeras.inference.model import Model, Outputs


def at_points(model: Model, reader: PointReader, rows: Rows) -> tuple[Outputs, Texts] | None:
    """What their images would give, but with neighbours sharing the work. None if one is bad."""
    reader.check(model.preparation)
    codes, parts, places = np.empty(len(rows), np.uint8), [], []
    try:
        for (own, box, x, y), ground in reader.windows(rows, model.preparation):
            codes[own] = ground.within(model.preparation.size // 2).status[y, x]
            if (seen := codes[own] != BLANK).any():
                outputs = model.run_window(ground.pixels)
                parts.append(Outputs(*(each[(y * box.width + x)[seen]] for each in outputs)))
                places.append(own[seen])
    except InputError:
        return None
    if not parts:
        return None
    order = np.concatenate(places).argsort()
    return Outputs(*(each[order] for each in Outputs.joined(parts))), STATUSES[codes]
