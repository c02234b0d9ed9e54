"""NWPU-RESISC45: aerial and satellite images of 45 kinds of scene."""

from tfds_builders.scenes import SceneBuilder

_CLASSES = """
    airplane airport baseball_diamond basketball_court beach bridge chaparral church
    circular_farmland cloud commercial_area dense_residential desert forest freeway golf_course
    ground_track_field harbor industrial_area intersection island lake meadow medium_residential
    mobile_home_park mountain overpass palace parking_lot railway railway_station
    rectangular_farmland river roundabout runway sea_ice ship snowberg sparse_residential stadium
    storage_tank tennis_court terrace thermal_power_station wetland
"""


class Builder(SceneBuilder):
    HOMEPAGE = "https://doi.org/10.1109/JPROC.2017.2675998"
    CLASSES = _CLASSES.split()

    def official_names(self, label: str) -> list[str]:
        return [f"{label}_{number:03}.jpg" for number in range(1, 701)]
