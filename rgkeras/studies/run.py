"""Carrying a study out, and writing its table and its plot."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.console import log
from rgkeras.files import atomic
from rgkeras.studies import plots, results
from rgkeras.studies.bench import Bench
from rgkeras.studies.study import Point, Study
from rgkeras.tables.columns import Table
from rgkeras.tables.files import write_table


def run_study(study: Study, benches: Sequence[Bench], points: Sequence[Any], stem: Path) -> Table:
    """Write `stem` as .csv and .png. Pictures are drawn with the first seed alone."""
    benches = benches if study.panels else benches[:1]
    about = _describe(study, benches)
    values: dict[Point, list[Any]] = defaultdict(list)
    for bench in benches:
        for at in points:
            log.info(f"{study.name}: seed {bench.seed}, {study.sweep} {results.text(at)}.")
            for point, value in study.measure(bench, at):
                values[point].append(value)

    if study.panels:
        ours, theirs = results.over_seeds(study, values), results.published(study)
        table, figure = results.as_table(values, ours, theirs), plots.lines(study, ours, theirs)
    else:
        series, ids, _ = np.array([*values]).T
        table, figure = {"series": series, "id": ids}, plots.pictures(values)
    table = {**table, "about": np.full(len(table["series"]), about)}
    figure.suptitle(f"{study.title}\n{about}", size="small", wrap=True, parse_math=False)
    write_table(f"{stem}.csv", [table])
    with atomic(Path(f"{stem}.png")) as scratch:
        figure.savefig(scratch, dpi=100)
    return table


def _describe(study: Study, benches: Sequence[Bench]) -> str:
    first, last = benches[0], benches[-1]
    parts = [first.recipe.name, *(f"{key}={value}" for key, value in first.settings.items())]
    parts.append(f"seed {first.seed}" if first is last else f"seeds {first.seed} to {last.seed}")
    if study.pool:
        pool = first.pool
        name = (
            pool.name
            if pool.name == study.pool
            else f"{Path(pool.name).name}, a stand-in for {study.pool}"
        )
        parts.append("; ".join([f"pool {name}", *pool.notes]))
    return ", ".join(parts)
