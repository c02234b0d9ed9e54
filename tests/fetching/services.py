"""Stand-ins for SkyView, VizieR and GIBS, after their documented behaviour."""

import io
import math
import re

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from PIL import Image

FORM = b"""<form action="runquery.pl"><input name="Position" type="text">
<select name="survey" id="radio"><option>VLA FIRST (1.4 GHz)</option><option>NVSS</option></select>
<input name="pixels" value="300"><input name="projection" value="Tan"></form>"""
NOISE = 1.5e-4  # Jy a beam.
SOUTHERN_LIMIT = -11


def sky_image(ra, dec, side=300):
    """A double source 29 arcseconds long, and a point source 90 arcseconds from it."""
    rows, columns = np.indices((side, side)) - (side - 1) / 2
    image = np.random.default_rng(round(ra * 1e4)).normal(0, NOISE, (side, side))
    for row, column in ((0, -8), (0, 8), (50, 0)):
        image += 0.02 * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 8)
    header = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": ra, "CRVAL2": dec}
    header |= {"CRPIX1": (side + 1) / 2, "CRPIX2": (side + 1) / 2, "CDELT1": -5e-4, "CDELT2": 5e-4}
    header |= {"BUNIT": "JY/BEAM", "SURVEY": "FIRST", "COMMENT": "a TAB"}
    buffer = io.BytesIO()
    fits.PrimaryHDU(image.astype(">f4"), fits.Header(header)).writeto(buffer)
    return buffer.getvalue().replace(b"a TAB", b"a \t  ")


def skyview(request):
    if request.path == "/current/cgi/basicform.pl":
        return 200, FORM
    if request.path == "/current/cgi/runquery.pl":
        name = "_".join([*request.query["Position"].split(), request.query["pixels"]])
        return 200, f'<a href="../../tempspace/fits/skv_{name}.fits">FITS</a>'.encode()
    ra, dec, side = request.path.removesuffix(".fits").split("_")[1:]
    if float(dec) < SOUTHERN_LIMIT:
        return 404, b"Not found"
    return 200, sky_image(float(ra), float(dec), int(side))


def vizier(request, entries):
    """`entries` maps a catalogue's name to its one (ra, dec)."""
    query = dict(line.split("=") for line in request.body.splitlines())
    if query["-source"] not in entries:
        infos = '<INFO name="QUERY_STATUS" value="ERROR"/><INFO name="Error" value="Not found"/>'
        return 200, f'<?xml version="1.0"?><VOTABLE version="1.4">{infos}</VOTABLE>'.encode()
    centre = SkyCoord(*map(float, re.findall(r"[+-]?[\d.]+", query["-c"])), unit="deg")
    distance = centre.separation(SkyCoord(*entries[query["-source"]], unit="deg")).arcsec
    buffer = io.BytesIO()
    Table({"_r": [distance]})[: int(distance <= float(query["-c.rs"]))].write(
        buffer, format="votable"
    )
    return 200, buffer.getvalue()


CAPABILITIES = b"""<Capabilities xmlns="http://www.opengis.net/wmts/1.0"
 xmlns:ows="http://www.opengis.net/ows/1.1"><Contents><Layer><ows:Identifier>Snow</ows:Identifier>
<Dimension><ows:Identifier>Time</ows:Identifier></Dimension><Format>image/png</Format>
<TileMatrixSetLink><TileMatrixSet>1km</TileMatrixSet></TileMatrixSetLink></Layer></Contents>
</Capabilities>"""
LAYERS = {
    "MODIS_Terra_CorrectedReflectance_TrueColor": ("250m", "jpg"),
    "MODIS_Combined_L3_IGBP_Land_Cover_Type_Annual": ("500m", "png"),
    "OSM_Land_Mask": ("250m", "png"),
    "Snow": ("1km", "png"),
}
_TILE_PATH = r"/wmts/epsg4326/best/(\w+)/default/(?:([^/]+)/)?([\w.]+m)/(\d+)/(\d+)/(\d+)\.(\w+)"


def earth_colour(longitude, latitude):
    """Each place's colour tells where it is. There is no data east of 10° east."""
    channels = 128 + 100 * np.sin(longitude), 128 + 100 * np.sin(latitude), 200
    has_data = np.asarray(longitude) < 10
    return (np.stack(np.broadcast_arrays(*channels, 255), -1) * has_data[..., None]).astype("u1")


def gibs(request):
    if request.path.endswith("/1.0.0/WMTSCapabilities.xml"):
        return 200, CAPABILITIES
    layer, time, matrix_set, *place, suffix = re.fullmatch(_TILE_PATH, request.path).groups()
    level, row, column = map(int, place)
    span = 288 / 2**level
    if LAYERS.get(layer) != (matrix_set, suffix) or (time is None) != (layer == "OSM_Land_Mask"):
        return 400, b"<ExceptionReport><ExceptionText>LAYER does not exist</ExceptionText>"
    if row >= math.ceil(180 / span) or column >= math.ceil(360 / span):
        return 400, b"<ExceptionReport><ExceptionText>TileOutOfRange</ExceptionText>"
    if time and time < "2000":
        return 404, b""
    steps = (np.arange(512) + 0.5) / 512
    grid = np.meshgrid((column + steps) * span - 180, 90 - (row + steps) * span)
    image, buffer = Image.fromarray(earth_colour(*grid)), io.BytesIO()
    if suffix == "jpg":
        image.convert("RGB").save(buffer, "jpeg", quality=95)
    else:
        image.save(buffer, "png", compress_level=1)
    actual = f"{time[:4]}-01-01" if "Annual" in layer else time
    return 200, buffer.getvalue(), {"Layer-Time-Actual": f"{actual}T00:00:00Z"} if time else {}
