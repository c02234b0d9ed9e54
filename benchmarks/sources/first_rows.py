"""FIRST's catalogue as components, for the linker's training and its benchmark."""

from pathlib import Path

import numpy as np
import pandas as pd

from rgkeras.data.radio.sources.components import Components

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
