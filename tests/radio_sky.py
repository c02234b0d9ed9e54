"""Small simulated radio images, and MiraBest's recipe written plainly with astropy."""

import warnings

import numpy as np
from astropy.io import fits
from astropy.stats import sigma_clipped_stats
from astropy.wcs import WCS

from rgkeras.data.image_set import ImageSet

NOISE = 1.5e-4
DOUBLE = [(0, -20, 0.02), (0, 20, 0.03)]


def sky(sources=DOUBLE, side=300, scale=1.8, beam=5.4, centre=None, seed=0, noise=NOISE):
    """Noise and point sources, each (arcseconds up, arcseconds right, peak) from the centre."""
    rows, columns = np.indices((side, side), float)
    row, column = centre or ((side - 1) / 2,) * 2
    image = np.random.default_rng(seed).normal(0, noise, (side, side))
    for up, right, peak in sources:
        squared = ((rows - row) * scale - up) ** 2 + ((columns - column) * scale - right) ** 2
        image += peak * np.exp(-4 * np.log(2) * squared / beam**2)
    return image.astype(np.float32)


def header(side=300, scale=1.8, beam=5.4, ra=150.0, dec=30.0, **cards):
    values = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CRVAL1": ra, "CRVAL2": dec}
    values |= {"CRPIX1": (side + 1) / 2, "CRPIX2": (side + 1) / 2}
    values |= {"CDELT1": -scale / 3600, "CDELT2": scale / 3600}
    values |= {"BMAJ": beam / 3600, "BMIN": beam / 3600} if beam else {}
    return fits.Header(values | cards)


def save(path, image, **settings):
    """Write an image, and return its WCS."""
    cards = header(len(image), **settings)
    fits.writeto(path, image, cards)
    return WCS(cards)


def plainly_prepared(cutout):
    with warnings.catch_warnings(action="ignore"):
        sigma = sigma_clipped_stats(cutout)[2]
    image = np.where(cutout > 3 * sigma, cutout, 0).astype(np.float32)[75:225, 75:225]
    return ((image - image.min()) / (image.max() - image.min()) * 255).astype(np.uint8)


def without_pixels(ids, **columns):
    arrays = {name: np.array(values) for name, values in columns.items()}
    return ImageSet("sky", None, np.arange(len(ids)), np.array(ids), np.full(len(ids), ""), arrays)
