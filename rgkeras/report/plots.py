"""The plots of a training report. They use no global state, so they need no display."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes

from rgkeras.inference.run_folder import History


class Figure(matplotlib.figure.Figure):
    """A notebook displays it whether or not pyplot is in use."""

    def _repr_png_(self) -> bytes:
        self.savefig(encoded := io.BytesIO(), format="png")
        return encoded.getvalue()


def run_figures(
    scores: Mapping[str, Any] | None, histories: Mapping[str, History]
) -> dict[str, Figure]:
    """`confusion` and `reliability` if there are scores, and curves under each stage's name."""
    figures = {stage: curves(history) for stage, history in histories.items()}
    if scores:
        figures["confusion"] = confusion(scores["confusion"], list(scores["classes"]))
        figures["reliability"] = reliability(**scores["reliability"])
    return figures


def tidy(axes: Axes, **labels: Any) -> None:
    axes.set(**labels)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small")


def curves(history: History) -> Figure:
    """Losses on the left, and shares from 0 to 1 on the right."""
    losses = [name for name in history if name.endswith("loss")]
    shares = [name for name in history if name not in losses]
    panels = [names for names in (losses, shares) if names]
    figure = Figure((4.6 * len(panels), 3), layout="constrained")
    for axes, names in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for name in names:
            points = np.array(history[name])
            # Long curves are means over runs of epochs: single epochs are too noisy to read.
            means = np.array(
                [run.mean(axis=0) for run in np.array_split(points, min(len(points), 80))]
            )
            axes.plot(*means.T, label=name.replace("_", " "), marker="." if len(means) < 12 else "")
        tidy(axes, xlabel="epoch", ylim=(0, None if names is losses else 1.02))
    return figure


def confusion(counts: Sequence[Sequence[int]], classes: Sequence[str]) -> Figure:
    matrix = np.array(counts)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    side = min(3 + 0.22 * len(classes), 14)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    size = 11 if len(classes) < 8 else 7
    text: dict[str, Any] = {"fontsize": size, "parse_math": False}
    axes.set_xticks(range(len(classes)), classes, rotation=90 * (len(classes) > 3), **text)
    axes.set_yticks(range(len(classes)), classes, **text)
    axes.set(xlabel="predicted", ylabel="true")
    for row, column in zip(*matrix.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, matrix[row, column], ha="center", va="center", c=colour, size=size)
    return figure


def reliability(confidence: Sequence[float], accuracy: Sequence[float]) -> Figure:
    figure = Figure((3.44, 3.44), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], c="0.7", ls="--", label="perfectly calibrated")
    axes.plot(confidence, accuracy, "o-", label="bins of equal count")
    tidy(axes, xlabel="confidence", ylabel="accuracy", xlim=(0, 1.02), ylim=(0, 1.02))
    return figure
