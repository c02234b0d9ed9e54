"""A study's values over seeds, beside the published ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgkeras.studies.study import Point, Study
from rgkeras.tables.columns import Table
from rgkeras.tables.files import read_table


class Mean(NamedTuple):
    value: float = np.nan
    error: float = np.nan


Means = Mapping[Point, Mean]


def over_seeds(study: Study, values: Mapping[Point, Sequence[float]]) -> Means:
    """Each mean and its standard error, and then the study's conclusions."""
    means = {
        point: Mean(float(np.mean(each)), np.std(each, ddof=1) / len(each) ** 0.5)
        if len(each) > 1
        else Mean(each[0])
        for point, each in values.items()
    }
    found = study.conclude({point: mean.value for point, mean in means.items()})
    return means | {Point("", "", name): Mean(value) for name, value in found.items()}


def published(study: Study) -> Means:
    """The values that the papers state in their text. None is read off a plot."""
    table = read_table(Path(__file__).with_name("published.csv"), {"id": "at"})
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return {
        Point(series, float(at) if at.isdecimal() else at, measure): Mean(value, error)
        for name, series, at, measure, value, error in rows
        if name in (study.name, *study.published_in)
    }


def text(at: float | str) -> str:
    return at if isinstance(at, str) else f"{at:g}"


def as_table(values: Mapping[Point, Sequence[float]], ours: Means, theirs: Means) -> Table:
    means, errors = np.array([*ours.values()], float).round(5).T
    stated, stated_errors = np.array([theirs.get(point, Mean()) for point in ours]).T
    return {
        "series": np.array([point.series for point in ours]),
        "at": np.array([text(point.at) for point in ours]),
        "measure": np.array([point.measure for point in ours]),
        "mean": means,
        "standard_error": errors,
        "published": stated,
        "published_error": stated_errors,
        "each_seed": np.array([" ".join(f"{v:.5g}" for v in values.get(p, ())) for p in ours]),
    }
