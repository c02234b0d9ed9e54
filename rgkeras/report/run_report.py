"""`report.html`: how a model was trained, and how it does on labelled images."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels, Rows, Texts
from rgkeras.inference.model import Model
from rgkeras.inference.run_folder import History
from rgkeras.report import plots
from rgkeras.report.html import write_page
from rgkeras.report.next_step import NextStep
from rgkeras.report.pictures import for_display

MISTAKES_SHOWN = 12


class Card(NamedTuple):
    picture: Pixels
    id: str
    caption: str


def mistake_cards(
    probabilities: Array, labels: Texts, ids: Texts, model: Model, read: Callable[[Rows], Pixels]
) -> list[Card]:
    """The images that were most confidently wrong."""
    called, confidence = np.take(model.classes, probabilities.argmax(1)), probabilities.max(axis=1)
    wrong = np.flatnonzero(called != labels)
    rows = wrong[np.argsort(-confidence[wrong])][:MISTAKES_SHOWN]
    pictures = for_display(read(rows), model.preparation) if len(rows) else ()
    return [
        Card(picture, ids[row], f"{labels[row]}, called {called[row]} at {confidence[row]:.0%}")
        for row, picture in zip(rows, pictures, strict=True)
    ]


def write_report(
    path: Path,
    title: str,
    facts: Mapping[str, Any],
    scores: Mapping[str, Any] | None,
    mistakes: Sequence[Card],
    histories: Mapping[str, History],
    step: NextStep,
    drawn_map: Figure | None = None,
) -> None:
    figures = plots.run_figures(scores, histories)
    write_page(
        path,
        "run.html",
        title=title,
        facts=facts,
        scores=scores,
        step=step,
        drawn_map=drawn_map,
        confusion=figures.pop("confusion", None),
        reliability=figures.pop("reliability", None),
        mistakes=mistakes,
        curves=figures,
    )
