"""astropy's images, as the FITS files that they would be saved as."""

import io
from typing import Any

import numpy as np

from rgkeras.console import without_warnings
from rgkeras.in_memory import is_a

_HDUS = tuple(f"astropy.io.fits.{name}" for name in ("HDUList", "PrimaryHDU", "ImageHDU"))


def is_sky_image(value: Any) -> bool:
    return is_a(value, *_HDUS, "astropy.nddata.NDData", "astropy.nddata.Cutout2D")


def as_fits(image: Any) -> bytes:
    from astropy.io import fits

    with without_warnings():  # About cards that are not standard, which the reader bears with.
        if not is_a(image, *_HDUS):
            header = fits.Header(getattr(image, "meta", {}))
            if image.wcs:
                for matrix in ("CD?_?", "PC?_?", "CROTA?"):  # The WCS brings its own.
                    del header[matrix]
                header.update(image.wcs.to_header(relax=True))
            mask: Any = getattr(image, "mask", None)
            image = fits.PrimaryHDU(np.where(mask, np.float32(np.nan), image.data), header)
        image.writeto(file := io.BytesIO(), output_verify="ignore")
    return file.getvalue()
