"""Ordinary 8-bit pictures, grey or colour, as a model takes them."""

import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from rgkeras.arrays import Array, square
from rgkeras.data.image_set import Pixels
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.centring import host_offset
from rgkeras.data.rasters.formats import PICTURE_FORMATS, Readable
from rgkeras.errors import InputError

MAX_IMAGE_BYTES = 400_000_000
# Shares of the way from an image's median to its farthest value. Aerial photographs typically have
# 0.7 and 0.14, and radio cutouts under 0.1 and 0.01; or 0.5 and 0.03, stretched to show the noise.
_ONE_SIDED, _EVEN = 0.15, 0.04

_ENORMOUS = (
    f"it claims to be an image of over {MAX_IMAGE_BYTES // 10**6} MB; "
    "a true scene can be saved as a tiled GeoTIFF and cut with --tile"
)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # We have a limit.


def decode_picture(
    source: Readable, shrunk_to: int | None = None
) -> tuple[Pixels, NDArray[np.bool_] | None]:
    """(rows, columns, 1 or 3) pixels, and where they are transparent, if anywhere.

    Args:
        shrunk_to: The side that it will be resized to. A large JPEG then decodes faster.
    """
    try:
        with Image.open(source, formats=PICTURE_FORMATS) as image:
            refuse_if_enormous(*image.size, bytes_a_pixel=3)
            if shrunk_to:
                image.draft(None, (2 * shrunk_to, 2 * shrunk_to))
            ImageOps.exif_transpose(image, in_place=True)
            mode = "L" if _is_grey(image) else "RGB"
            if not image.has_transparency_data:
                plain = image if image.mode == mode else image.convert(mode)
                return np.atleast_3d(np.asarray(plain)), None
            pixels = np.asarray(image.convert(mode + "A"))
    except InputError:
        raise
    except Image.UnidentifiedImageError:
        raise InputError("it is not an image in a format that rgkeras reads") from None
    except Image.DecompressionBombError:
        raise InputError(_ENORMOUS) from None
    except (OSError, SyntaxError, ValueError) as error:  # Each is Pillow's word for damage.
        raise InputError(f"it is damaged ({error})") from error
    colours = pixels[..., :-1]
    is_clear = np.broadcast_to(pixels[..., -1:] == 0, colours.shape)
    return colours * ~is_clear, is_clear


def refuse_if_enormous(width: float, height: float, bytes_a_pixel: int) -> None:
    if width * height * bytes_a_pixel > MAX_IMAGE_BYTES:
        raise InputError(_ENORMOUS)


def _is_grey(image: Image.Image) -> bool:
    if image.mode == "P":
        return not np.ptp(np.reshape(image.getpalette() or (), (-1, 3)), axis=1).any()
    return Image.getmodebase(image.mode) == "L"


def is_mostly_empty(image: Array) -> bool:
    """Whether a (rows, columns) image is of a few things on even ground, as one of the sky is."""
    image = image[(slice(None, None, max(image.shape) // 512 + 1),) * 2].astype(np.float64)
    level = np.median(image)
    near, far = sorted([level - image.min(), image.max() - level])
    if image.min() < 0 and abs(level) <= _EVEN * far:  # Noise about zero, however lumpy.
        return True
    across = min(8, min(image.shape) // 8 or 1)
    rows, columns = (side // across for side in image.shape)
    blocks = image[: across * rows, : across * columns].reshape(across, rows, across, columns)
    unevenness = np.percentile(np.abs(np.median(blocks, axis=(1, 3)) - level), 60)
    return bool(near <= _ONE_SIDED * far or unevenness <= _EVEN * far)


def prepare_picture(picture: Pixels, preparation: Preparation) -> Pixels:
    """Fit a (rows, columns) or (rows, columns, 1 or 3) uint8 picture to `preparation.shape`.

    Radio pictures are cropped, or padded with zeros, about the centre. Earth pictures are resized
    with an antialiasing filter. A picture that fits already is returned as it is.
    """
    picture = np.atleast_3d(picture)
    bands, size = len(preparation.bands), preparation.size
    if picture.shape[2] != bands:
        if {picture.shape[2], bands} != {1, 3}:
            raise InputError(
                f"The model needs the bands {', '.join(preparation.bands)}, "
                f"but the images have {picture.shape[2]}."
            )
        image = Image.fromarray(picture[..., 0] if bands == 3 else picture)
        picture = np.atleast_3d(np.asarray(image.convert("RGB" if bands == 3 else "L")))
    if preparation.kind == "earth":
        return resize(picture, size)
    top, left = (side // 2 - size // 2 for side in picture.shape[:2])  # Pixel n // 2 is the centre.
    if preparation.follows_source:
        down, right = host_offset(square(picture[..., 0], top, left, size), np.nan, is_host=True)
        top, left = top + down, left + right
    return square(picture, top, left, size)


def resize(image: Pixels, size: int) -> Pixels:
    """Resize (rows, columns, bands) to a square, bicubic and antialiased."""
    if image.shape[:2] == (size, size):
        return image
    planes = [image] if image.shape[2] == 3 else np.moveaxis(image, 2, 0)
    resized = (
        Image.fromarray(each).resize((size, size), Image.Resampling.BICUBIC) for each in planes
    )
    return np.dstack([np.asarray(each) for each in resized])
