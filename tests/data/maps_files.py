"""A simulated landscape of three classes, of which two differ only in texture."""

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from scipy.ndimage import gaussian_filter

from tests.data.earth_files import ORIGIN, UTM

CLASSES = ("field", "orchard", "water")
BANDS = ("blue", "green", "red", "nir")


def landscape(rows=150, columns=170, seed=0):
    """(bands, rows, columns) of reflectance × 10,000, and each pixel's class number."""
    random = np.random.default_rng(seed)
    truth = gaussian_filter(random.normal(size=(3, rows, columns)), (0, 12, 12)).argmax(axis=0)
    colours = np.array([[500, 800, 700, 3000], [500, 800, 700, 3000], [400, 450, 300, 250]])
    grain = random.normal(size=(rows, columns, 1)) * np.take([0.02, 0.2, 0.02], truth)[..., None]
    values = colours[truth] * np.exp(grain + 0.03 * random.normal(size=(rows, columns, 4)))
    return np.moveaxis(values, 2, 0).astype(np.uint16), truth


def on_ground(x, y, metres=10):
    return ORIGIN[0] + metres * np.asarray(x), ORIGIN[1] - metres * np.asarray(y)


def points(x, y):
    return shapely.points(*on_ground(np.add(x, 0.5), np.add(y, 0.5)))


def square(x, y, side):
    return shapely.box(*on_ground(x, y + side), *on_ground(x + side, y))


def save_layer(path, shapes, labels, crs=UTM):
    column = [np.array(labels, object)]
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), column, ["class"], crs=crs, geometry_type="Unknown"
    )
    return path


def classes_in(path):
    """Each pixel's class number, or −1."""
    with rasterio.open(path) as file:
        return file.read(1).astype(int) - 1
