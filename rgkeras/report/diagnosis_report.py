"""The page that `diagnose` writes: a few sentences, then the evidence."""

from collections.abc import Mapping
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.data.image_set import ImageSet
from rgkeras.data.preparation import Preparation
from rgkeras.diagnostics.diagnosis import Diagnosis
from rgkeras.diagnostics.summary import sentences
from rgkeras.report.html import write_page
from rgkeras.report.next_step import NextStep
from rgkeras.report.pictures import for_display
from rgkeras.report.plots import Figure, tidy
from rgkeras.report.run_report import Card

_SHOWN, _CLASSES_A_PLOT = 12, 7


def write_diagnosis(
    path: Path,
    result: Mapping[str, Any],
    diagnosis: Diagnosis,
    images: ImageSet,
    preparation: Preparation,
    step: NextStep,
) -> None:
    order = np.argsort(-diagnosis.unlikeness)[:_SHOWN]
    odd = images[diagnosis.archive.sampled[order]]
    captions = [f"{value:.1f} times the usual distance" for value in diagnosis.unlikeness[order]]
    pictures = for_display(odd.read(preparation).pixels, preparation)
    figures = diagnosis_figures(result, diagnosis)
    write_page(
        path,
        "diagnosis.html",
        title=f"How far to trust the model on {result['data']}",
        sentences=sentences(result),
        result=result,
        fractions=figures.pop("fractions"),
        overlap=figures.pop("overlap"),
        sweep=figures.pop("sweep", None),
        selection=list(figures.values()),
        step=step,
        cards=list(map(Card, pictures, odd.ids, captions)),
    )


def diagnosis_figures(result: Mapping[str, Any], diagnosis: Diagnosis) -> dict[str, Figure]:
    """`fractions` and `overlap`; any `sweep`; and after an audit, `purity` and `completeness`."""
    figures = {"fractions": _fractions(result), "overlap": _overlap(diagnosis)}
    if "sweep" in result:
        figures["sweep"] = _sweep(result["sweep"])
    return figures | _selection(result.get("selection", {}))


def _fractions(result: Mapping[str, Any]) -> Figure:
    fractions, usable = result["class_fractions"], max(sum(result["predicted"].values()), 1)
    figure = Figure((4.6, max(3, 1 + 0.22 * len(fractions))), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(fractions))
    middle, low, high = np.array([list(each.values()) for each in fractions.values()]).T
    axes.errorbar(middle, places, xerr=[middle - low, high - middle], fmt="o", label="estimate")
    counted = [result["predicted"].get(name, 0) / usable for name in fractions]
    axes.plot(counted, places + 0.15, "x", c="0.4", label="count of predictions")
    axes.set_yticks(places, list(fractions), parse_math=False)
    tidy(axes, xlabel="fraction", xlim=(0, None), ylim=(len(fractions) - 0.4, -0.9))
    return figure


def _overlap(diagnosis: Diagnosis) -> Figure:
    sample = diagnosis.archive.sample[:2000]
    centre = sample.mean(axis=0)
    plane = np.linalg.eigh(np.cov(sample.T))[1][:, :-3:-1]
    figure = Figure((4.6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(*((sample - centre) @ plane).T, ".", c="0.7", ms=3, label="archive")
    axes.plot(*((diagnosis.known.labelled[:500] - centre) @ plane).T, ".", ms=4, label="labelled")
    tidy(axes, xticks=[], yticks=[], xlabel="the embedding's two main directions")
    return figure


def _sweep(sweep: Mapping[str, Any]) -> Figure:
    figure = Figure((4.6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(sweep["cut"], sweep["frechet_distance"], "o-")
    axes.axvline(sweep["recommended"], c="0.6", ls="--", label="recommended")
    axes.set_xlabel(f"least {sweep['column']} kept", parse_math=False)
    tidy(axes, ylabel="Fréchet distance", ylim=(0, None))
    return figure


def _selection(selection: Mapping[str, Any]) -> dict[str, Figure]:
    """Of every class that the audit met, a few to a plot."""
    met = [(name, curve) for name, curve in selection.items() if curve["threshold"]]
    figures = {}
    for page, some in enumerate(batched(met, _CLASSES_A_PLOT, strict=False), 1):
        for measure in ("purity", "completeness"):
            figure = Figure((4.6, 3), layout="constrained")
            figures[f"{measure} {page}" if page > 1 else measure] = figure
            axes = figure.subplots()
            for name, curve in some:
                axes.plot(curve["threshold"], curve[measure], label=name.replace("$", r"\$"))
            tidy(axes, xlabel="least probability kept", ylabel=measure, xlim=(0, 1), ylim=(0, 1.02))
    return figures
