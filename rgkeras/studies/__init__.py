"""The tables and figures of Slijepcevic et al. (2022) and of CELESTIAL (Kotha et al.)."""

from rgkeras.errors import InputError
from rgkeras.studies import celestial, slijepcevic
from rgkeras.studies.study import Study

STUDIES = {study.name: study for study in (*slijepcevic.STUDIES, *celestial.STUDIES)}


def named_study(name: str) -> Study:
    if (study := STUDIES.get(name.lower())) is None:
        raise InputError(f"There is no study {name!r}; choose from {', '.join(STUDIES)}.")
    return study
