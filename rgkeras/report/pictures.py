"""Prepared pixels, shown as their field looks at them."""

import io
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from PIL import Image

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels
from rgkeras.data.preparation import Preparation

# The square root shows faint lobes beside a bright core.
STRETCHES: dict[str, Callable[[Array], Array]] = {
    "sqrt": np.sqrt,
    "linear": np.asarray,
    "log": lambda x: np.log1p(255 * x) / np.log(256),
}
COLOUR_MAPS = ("inferno", "viridis", "gray", "gray_r")
THUMBNAIL_SIDES = {"radio": 150, "earth": 96}  # Radio images are mostly black, and cost little.


@cache
def _palette(stretch: str, colour_map: str) -> Pixels:
    from matplotlib import colormaps

    return colormaps[colour_map](STRETCHES[stretch](np.linspace(0, 1, 256)), bytes=True)[:, :3]


def shown_bands(preparation: Preparation) -> Sequence[int]:
    return preparation.colour or ((0, 1, 2) if len(preparation.bands) >= 3 else (0, 0, 0))


def for_display(
    pixels: Pixels,
    preparation: Preparation,
    stretch: str = "sqrt",
    colour_map: str = "inferno",
    bands: Sequence[int] = (),
) -> Pixels:
    """RGB pictures of prepared images. Radio ones are turned north up, from FITS row order."""
    if preparation.kind == "radio":
        return _palette(stretch, colour_map)[pixels[..., ::-1, :, 0]]
    return pixels[..., list(bands or shown_bands(preparation))]


def thumbnail(picture: Pixels, side: int, quality: int = 75) -> bytes:
    """A WebP file of at most this side."""
    image, encoded = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((side, side))
    image.save(encoded, "webp", quality=quality, method=2)
    return encoded.getvalue()


def contact_sheet(pictures: Sequence[Pixels] | Pixels, columns: int, gap: int = 2) -> Image.Image:
    height, width = (side + gap for side in pictures[0].shape[:2])
    rows = -(-len(pictures) // columns)
    sheet = Image.new("RGB", (columns * width - gap, rows * height - gap), "white")
    for number, picture in enumerate(pictures):
        row, column = divmod(number, columns)
        sheet.paste(Image.fromarray(picture), (column * width, row * height))
    return sheet
