"""One image as the page shows it: its picture, its catalogue's values, and its components."""

import io
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from rgkeras.arrays import Array
from rgkeras.data.earth.places import BOUNDS
from rgkeras.data.image_set import ImageSet, Pixels
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.errors import InputError
from rgkeras.report.gallery import known_facts
from rgkeras.report.overlay import overlay
from rgkeras.report.pictures import COLOUR_MAPS, STRETCHES, for_display, shown_bands
from rgkeras.tables.columns import texts, unit_of

_ZOOMS = "1×", "2×", "3×"
_SAID_BY_POSITION = {"ra", "dec", "lon", "lat", "crs", *BOUNDS}
_wcs_in_use = threading.Lock()  # astropy's WCS is not safe in threads.


def display_choices(preparation: Preparation) -> dict[str, Any]:
    if preparation.kind == "radio":
        return {"zoom": _ZOOMS, "stretch": list(STRETCHES), "colour_map": COLOUR_MAPS}
    return {"bands": preparation.bands, "shown": shown_bands(preparation)}


def pixels_of(image: ImageSet, preparation: Preparation) -> Pixels:
    if not (prepared := image.read(preparation)).has_pixels[0]:
        raise InputError(f"{image.ids[0]} can no longer be read.")
    return prepared.pixels[0]


def as_png(
    pixels: Pixels, preparation: Preparation, stretch: str, colour_map: str, bands: Sequence[int]
) -> bytes:
    known_bands = len(bands) in (0, 3) and set(bands) <= set(range(len(preparation.bands)))
    if stretch not in STRETCHES or colour_map not in COLOUR_MAPS or not known_bands:
        raise InputError("There is no such stretch, colour map or band.")
    shown = for_display(pixels, preparation, stretch, colour_map, bands)
    Image.fromarray(shown).save(encoded := io.BytesIO(), "png", compress_level=1)
    return encoded.getvalue()


def facts(image: ImageSet) -> dict[str, str]:
    """Its position and catalogue values, as text."""
    known, columns = known_facts(image, 0), dict(image.own_columns)
    if (members := image.members) is not None:  # A source is named after its brightest row.
        row = np.flatnonzero(members.rows == image.rows[0])
        row = row[members.ids[row] == image.ids[0]]
        columns = {key: values[row] for key, values in members.table.items()}
    elif known:
        columns = {key: columns[key] for key in columns if key not in _SAID_BY_POSITION}
    cells = {key: (_cell(values), unit_of(values)) for key, values in columns.items()}
    return known | {key: f"{text} {unit}".strip() for key, (text, unit) in cells.items() if text}


def components(image: ImageSet, preparation: Preparation) -> dict[str, Any] | None:
    """A radio source's `Overlay`."""
    if not isinstance(reader := image.reader, MosaicReader):
        return None
    with _wcs_in_use:
        seen = reader.cut(row := image.rows.item(), preparation)
        return seen and overlay(*seen, reader.components_of(row))._asdict()


def _cell(values: Array) -> str:
    if values.ndim > 1:
        return ""
    return str(texts(values.round(5) if values.dtype.kind == "f" else values)[0])
