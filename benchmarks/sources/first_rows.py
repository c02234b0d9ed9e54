"""FIRST's catalogue as components, for the linker's training and its benchmark."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from rgkeras.arrays import Array, linked_groups
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.linking.patches import patches_of

BEAM = 5.4
COLUMNS = {
    "ra": "RAJ2000",
    "dec": "DEJ2000",
    "flux": "Fint",
    "peak": "Fpeak",
    "noise": "Rms",
    "major": "Maj",
    "minor": "Min",
    "angle": "PA",
    "sidelobe": "p(S)",
}


def read_first(data: Path) -> Components:
    path = data / "first_survey" / "first_catalogue.csv.gz"
    table = pd.read_csv(path, usecols=list(COLUMNS.values()))
    values = {field: table[column].to_numpy(float) for field, column in COLUMNS.items()}
    return Components(**values, beam=np.full(len(table), BEAM), island=np.full(len(table), -1))


def folded(rows: Components, strip: float) -> tuple[Components, Array]:
    """With every other strip of right ascension laid on the last; and which rows were moved."""
    moved = rows.ra // strip % 2 == 1
    return replace(rows, ra=rows.ra - strip * moved), moved


def smoothed(rows: Components, beam: float) -> tuple[Components, Array]:
    """Roughly as a wider beam of the same noise would list them; and each old row's new row."""
    fine = patches_of(rows)
    blend = linked_groups(KDTree(fine.place).query_pairs(beam, output_type="ndarray"), len(rows))
    wide = fine.merged(blend)
    # A fitted shape errs by a share of the beam, the more for a faint source.
    error = np.random.default_rng(0).normal(size=(3, len(wide))) * [[2], [2], [1.4]]
    east, north, skew = wide.shape.T + error * (beam**2 - BEAM**2) * wide.noise / wide.flux
    mean, stretch = (east + north) / 2, np.hypot((north - east) / 2, skew)
    major, minor = (np.sqrt(np.maximum(mean + each, 0)) for each in (stretch, -stretch))
    x, y, z = wide.place.T
    return Components(
        ra=np.degrees(np.arctan2(y, x)) % 360,
        dec=np.degrees(np.arctan2(z, np.hypot(x, y))),
        flux=wide.flux,
        peak=wide.flux * beam**2 / np.hypot(major, beam) / np.hypot(minor, beam),
        noise=wide.noise,
        major=major,
        minor=minor,
        angle=np.degrees(np.arctan2(2 * skew, north - east)) / 2,
        beam=np.full(len(wide), beam),
        sidelobe=np.bincount(blend, rows.sidelobe) / wide.count,
        island=np.full(len(wide), -1),
    ), blend
