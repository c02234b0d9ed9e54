"""How well and how fast components are joined, with no images.

python benchmarks/sources/linker.py ../shared/data
"""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.linking.patches import ARCSECONDS


def places(ra: Array, dec: Array) -> Array:
    ra, dec = np.radians(ra), np.radians(dec)
    return ARCSECONDS * np.c_[np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]


def half_of(name: str) -> int:
    return zlib.crc32(name.encode()) % 2


class Truth:
    """The rows of Radio Galaxy Zoo's sources and of MiraBest's galaxies, each with its half."""

    def __init__(self, data: Path, rows: Components) -> None:
        self.flux, place = rows.flux, places(rows.ra, rows.dec)
        tree = KDTree(place)
        self.several, self.single, self.galaxies = [], [], []
        for each in pd.read_csv(data / "first_survey" / "rgz_sources.csv").itertuples():
            ra, dec = (
                np.array(v.split(";"), float) for v in (each.component_ras, each.component_decs)
            )
            islands = places(ra, dec)
            nearest = tree.query(islands)[1]
            if each.components > 1:
                self.several.append((half_of(each.name), nearest))
                continue
            own = tree.query_ball_point(islands[0], max(0.75 * each.extent_arcsec, 10))
            if set(tree.query_ball_point(islands[0], 90)) - {*own, nearest[0]}:
                self.single.append(
                    (half_of(each.name), np.union1d(own, nearest).astype(int), nearest[0])
                )
        for each in pd.read_csv(data / "first_survey" / "hosts.csv").itertuples():
            own = tree.query_ball_point(places(each.ra, each.dec)[0], 0.6 * each.size_arcsec + 6)
            if own:
                self.galaxies.append((half_of(each.field), np.array(own)))

    def scores(self, source: Array) -> dict[str, Array]:
        """For each measure, rows of a half and whether that case is right."""
        count, flux = np.bincount(source), np.bincount(source, self.flux)
        joined = [(half, len(set(source[rows])) == 1) for half, rows in self.several]
        apart = [
            (half, (source[own] == source[row]).sum() == count[source[row]])
            for half, own, row in self.single
        ]
        whole, once, clean = [], [], []
        for half, rows in self.galaxies:
            names, which = np.unique(source[rows], return_inverse=True)
            parts = np.bincount(which, self.flux[rows])
            whole.append((half, parts.max() >= 0.9 * parts.sum()))
            once.append((half, len(names) == 1))
            clean.append((half, flux[names[parts.argmax()]] - parts.max() < 0.1 * parts.sum()))
        found = {"joined": joined, "apart": apart, "whole": whole, "once": once, "clean": clean}
        return {name: np.array(cases) for name, cases in found.items()}

    def line(self, title: str, source: Array) -> str:
        cells = []
        for cases in self.scores(source).values():
            half, right = cases.T
            a, b = (100 * right[half == each].mean() for each in (0, 1))
            cells.append(f"{100 * right.mean():.1f} ({a:.1f}, {b:.1f})")
        return f"| {title} | {' | '.join(cells)} |"
