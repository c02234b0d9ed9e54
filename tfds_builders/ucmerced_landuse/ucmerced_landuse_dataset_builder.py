"""UC Merced Land Use: aerial photographs of 21 kinds of scene."""

from tfds_builders.scenes import SceneBuilder

_CLASSES = """
    agricultural airplane baseballdiamond beach buildings chaparral denseresidential forest freeway
    golfcourse harbor intersection mediumresidential mobilehomepark overpass parkinglot river runway
    sparseresidential storagetanks tenniscourt
"""


class Builder(SceneBuilder):
    HOMEPAGE = "http://weegee.vision.ucmerced.edu/datasets/landuse.html"
    CLASSES = _CLASSES.split()

    def official_names(self, label: str) -> list[str]:
        return [f"{label}{number:02}.tif" for number in range(100)]
