"""A study's lines, with the published values dashed beside them; or its rows of pictures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from rgkeras.report.pictures import contact_sheet, for_display
from rgkeras.report.plots import tidy
from rgkeras.studies.results import Means
from rgkeras.studies.study import Point, Study


def lines(study: Study, ours: Means, theirs: Means) -> Figure:
    figure = Figure((1.2 + 4.2 * len(study.panels), 3.8), layout="constrained")
    panels = figure.subplots(1, len(study.panels), squeeze=False)[0]
    names = [series for series in dict.fromkeys(point.series for point in ours) if series]
    for axes, measure in zip(panels, study.panels, strict=True):
        for number, series in enumerate(names):
            style = {"c": f"C{number}", "capsize": 2}
            _draw(axes, study, ours, series, measure, label=series, marker=".", **style)
            style |= {"ls": "--", "lw": 1, "marker": "o", "mfc": "white", "alpha": 0.6}
            _draw(axes, study, theirs, series, measure, label=f"{series}, published", **style)
        across = study.across or study.sweep
        if across == "labels":
            axes.set_xscale("log")
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
            axes.minorticks_off()
        elif isinstance(study.points[0], str):
            axes.set_xticks(range(len(study.points)), map(str, study.points))
        tidy(axes, xlabel=across, ylabel=measure)
    return figure


def _draw(axes: Axes, study: Study, means: Means, series: str, measure: str, **style: Any) -> None:
    points = [point for point in means if (point.series, point.measure) == (series, measure)]
    if not points:
        return
    against = [point._replace(measure=study.across or "") for point in points]
    places: list[Any] = [means[each].value if each in means else each.at for each in against]
    if against[0] in means or isinstance(places[0], str):
        style["ls"] = ""  # These places have no order for a line to follow.
    if isinstance(places[0], str):
        places = [study.points.index(each) + 0.06 * len(axes.containers) - 0.09 for each in places]
    axes.errorbar(places, *np.array([means[point] for point in points]).T, **style)


def pictures(values: Mapping[Point, Any]) -> Figure:
    rows: dict[str, list[Any]] = {}
    for point, ((pixels, preparation), *_) in values.items():
        rows.setdefault(point.series, []).append(for_display(pixels, preparation))
    figure = Figure((9, 0.7 + 1.1 * len(rows)), layout="constrained")
    panels = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, (series, row) in zip(panels, rows.items(), strict=True):
        axes.imshow(contact_sheet(row, len(row)))
        axes.set(ylabel=series, xticks=[], yticks=[], frame_on=False)
        axes.yaxis.label.set_size("small")
    return figure
