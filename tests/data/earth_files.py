"""Small pictures and GeoTIFF files, in the real formats."""

import numpy as np
import rasterio
from PIL import Image
from rasterio.transform import Affine
from scipy.ndimage import gaussian_filter

from rgkeras.data.open import open_data

UTM = "EPSG:32633"
ORIGIN = (500_000, 5_000_000)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(1, 256, shape, np.uint8)


def land(rows, columns, bands=4, seed=0):
    """(bands, rows, columns) of smooth reflectances that are correlated, as real ones are."""
    fields = np.random.default_rng(seed).normal(size=(bands + 1, rows, columns))
    fields = gaussian_filter(fields, (0, 2, 2)) * 7
    levels = np.linspace(600, 3000, bands)[:, None, None]
    return (levels * np.exp(0.3 * fields[0] + 0.05 * fields[1:])).astype(np.uint16)


def save_picture(path, pixels, mode=None, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(path, **settings)
    return path


def save_raster(path, values, metres=10, origin=ORIGIN, names=None, scale=None, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    transform = Affine(metres, 0, origin[0], 0, -metres, origin[1])
    profile = {"driver": "GTiff", "crs": UTM, "transform": transform, **profile}
    shape = {"width": width, "height": height, "count": count, "dtype": values.dtype}
    with rasterio.open(path, "w", **shape, **profile) as file:
        file.write(values)
        if names:
            file.descriptions = names
        if scale:
            file.scales, file.offsets = [scale[0]] * count, [scale[1]] * count
    return path


def read(data, preparation=None, **options):
    images = open_data(data, preparation, **options)
    return images.read(preparation or images.preparation())


def in_xarray(values, names, **attributes):
    """As stackstac makes them."""
    import xarray as xr

    _, rows, columns = values.shape
    y, x = ORIGIN[1] - 5 - 10.0 * np.arange(rows), ORIGIN[0] + 5 + 10.0 * np.arange(columns)
    return xr.DataArray(
        values, {"band": list(names), "y": y, "x": x}, attrs={"crs": UTM} | attributes
    )
