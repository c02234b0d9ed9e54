"""Prepared pixels, shown as their field looks at them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from rgkeras.data.image_set import Pixels
from rgkeras.data.preparation import Preparation


@cache
def _radio_palette() -> Pixels:
    from matplotlib import colormaps

    # A square-root stretch shows faint lobes beside a bright core.
    return colormaps["inferno"](np.sqrt(np.linspace(0, 1, 256)), bytes=True)[:, :3]


def for_display(pixels: Pixels, preparation: Preparation) -> Pixels:
    """RGB pictures of prepared images. Radio ones are turned north up, from FITS row order."""
    if preparation.kind == "radio":
        return _radio_palette()[pixels[..., ::-1, :, 0]]
    bands = preparation.colour or ((0, 1, 2) if pixels.shape[-1] >= 3 else (0, 0, 0))
    return pixels[..., list(bands)]


def contact_sheet(pictures: Sequence[Pixels] | Pixels, columns: int, gap: int = 2) -> Image.Image:
    height, width = (side + gap for side in pictures[0].shape[:2])
    rows = -(-len(pictures) // columns)
    sheet = Image.new("RGB", (columns * width - gap, rows * height - gap), "white")
    for number, picture in enumerate(pictures):
        row, column = divmod(number, columns)
        sheet.paste(Image.fromarray(picture), (column * width, row * height))
    return sheet
