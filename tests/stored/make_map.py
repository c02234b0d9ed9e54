"""Store a map's run, with its scene and the map that it made.

    python -m tests.stored.make_map tests/stored/map-4.tar.xz

Run it once for each new format, and never replace an archive.
"""

from pathlib import Path

import numpy as np

from rgkeras import api
from tests.data.earth_files import save_raster
from tests.data.maps_files import BANDS, CLASSES, landscape, points, save_layer
from tests.stored.make_archive import archive_of


def store_map():
    values, truth = landscape(40, 50)
    y, x = np.mgrid[3:40:8, 3:50:8].reshape(2, -1)
    save_raster(Path("scene.tif"), values, names=BANDS)
    save_layer(Path("labels.gpkg"), points(x, y), np.take(CLASSES, truth[y, x]))
    api.train("scene.tif", "run", labels="labels.gpkg", no_pool=True)
    api.predict("run", "scene.tif", "expected.tif")


if __name__ == "__main__":
    archive_of(store_map)
