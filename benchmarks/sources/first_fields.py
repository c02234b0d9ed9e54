"""The fields of MiraBest's training galaxies, and which rows of a table belong to each galaxy."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.data.sky import ARCSECOND, unit_vectors


class Fields:
    def __init__(self, data: Path) -> None:
        self.survey = data / "first_survey"
        self.folder, self.hosts = self.survey / "fields", pd.read_csv(self.survey / "hosts.csv")
        self.catalogue = cache(self._catalogue)

    def _catalogue(self) -> ImageSet:
        """All of FIRST is joined, and the sources on the fields are kept."""
        sources = open_data(self.survey / "first_catalogue.csv.gz", image=self.folder)
        return sources[self.nearest(sources)[0] < 250 * ARCSECOND]

    def nearest(self, sources: ImageSet) -> tuple[Array, Array]:
        """Each source's distance from the nearest host, in radians, and which galaxy's that is."""
        places = unit_vectors(sources.columns["ra"], sources.columns["dec"])
        return KDTree(self._places()).query(places, distance_upper_bound=0.01)

    def _places(self) -> Array:
        return unit_vectors(self.hosts.ra.to_numpy(), self.hosts.dec.to_numpy())

    def near(self, ra: Array, dec: Array, flux: Array, margin: float) -> list[Array]:
        """For each galaxy, the rows within 0.6 of its size and this margin, brightest first."""
        radii = (0.6 * self.hosts.size_arcsec.to_numpy() + margin) * ARCSECOND
        found = KDTree(unit_vectors(ra, dec)).query_ball_point(self._places(), radii)
        return [np.array(sorted(rows, key=lambda row: -flux[row]), int) for rows in found]

    def rows_in(self, sources: ImageSet) -> list[Array]:
        rows = sources.members.table
        return self.near(rows["RAJ2000"], rows["DEJ2000"], rows["Fint"], 6)
