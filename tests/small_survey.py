"""A field with a double, a point source, a sidelobe and a source off the map, and its catalogue."""

import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

from rgkeras.tables.files import write_table
from tests import radio_sky

MIDDLE = SkyCoord(150, 30, unit="deg")
# Name, arcseconds east and north, peak in mJy, deconvolved major axis, angle, chance of a sidelobe.
ROWS = [
    ("lobe NE", 12, 18, 30, 9, 30, 0.01),
    ("point", -150, 140, 20, 0, 0, 0.01),
    ("far", 4000, 0, 20, 0, 0, 0.01),
    ("sidelobe", 160, -150, 1.1, 0, 0, 0.99),
    ("lobe SW", -12, -18, 20, 9, 120, 0.01),
]


def save(folder, names=None, **cards):
    """Write `field.fits` and `rows.csv`, and return their paths."""
    given, east, north, peak, major, angle, sidelobe = map(np.array, zip(*ROWS, strict=True))
    places = MIDDLE.spherical_offsets_by(east * u.arcsec, north * u.arcsec)
    header = radio_sky.header(400, BUNIT="Jy/beam", **cards)
    sky = WCS(header).pixel_to_world(*np.indices((400, 400))[::-1]).icrs
    x, y = (each.arcsec for each in MIDDLE.spherical_offsets_to(sky))
    image = radio_sky.sky([], side=400)
    for x0, y0, height, length, turn in zip(
        east, north, peak, major, np.radians(angle), strict=True
    ):
        along = (x - x0) * np.sin(turn) + (y - y0) * np.cos(turn)
        across = (x - x0) * np.cos(turn) - (y - y0) * np.sin(turn)
        image += height / 1000 * 0.5 ** (4 * along**2 / (length**2 + 5.4**2) + (across / 2.7) ** 2)
    fits.writeto(folder / "field.fits", image, header)
    table = {"FIRST": given if names is None else np.array(names)}
    table |= {"RAJ2000": places.ra.deg, "DEJ2000": places.dec.deg, "p(S)": sidelobe}
    table |= {"Fpeak": peak, "Fint": peak * np.hypot(major / 5.4, 1), "Rms": np.full(5, 0.15)}
    table |= {"Maj": major, "Min": 0 * major, "PA": angle, "status": np.arange(5)}
    write_table(folder / "rows.csv", [table])
    return folder / "rows.csv", folder / "field.fits"
