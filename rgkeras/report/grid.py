"""A grid of images, in one call."""

from typing import Unpack

import numpy as np

from rgkeras.data.image_set import Status
from rgkeras.data.open import Data, Labels, open_labelled
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.scan import judge
from rgkeras.report.pictures import for_display
from rgkeras.report.plots import Figure
from rgkeras.wording import called_from_python

MOST_SHOWN = 200
_COLUMNS, _INCHES, _LETTERS = 6, 1.5, 22
_TALL = 1.3  # A cell, in widths: it has room for three lines under its picture.


@called_from_python
def show(
    data: Data,
    labels: Labels | None = None,
    *,
    model: Model | PathLike | None = None,
    n: int = 12,
    **options: Unpack[DataOptions],
) -> Figure:
    """Draw images as a model sees them, each with its id and label.

    Args:
        labels: In place of DATA's own.
        model: Prepare the images for this model, and add its answers.
        n: How many, up to 200. Of more images, these are spread evenly from first to last.

    Returns:
        A matplotlib figure, which a notebook displays.

    Example:
        >>> figure = rgkeras.show(images, labels, model="mirabest", n=6)
        >>> figure.savefig("galaxies.png")
    """
    if not 1 <= n <= MOST_SHOWN:
        raise InputError(f"-n must lie from 1 to {MOST_SHOWN}; got {n}.")
    model = None if model is None else load_model(model)
    images = open_labelled(data, labels, model.preparation if model else None, options)
    preparation = model.preparation if model else images.preparation()
    images = images[np.linspace(0, len(images) - 1, min(n, len(images))).round().astype(int)]
    prepared = images.read(preparation)
    verdicts = ["" if status == Status.OK else status for status in prepared.status.tolist()]
    if model and model.classes:
        rows = judge(model, prepared.pixels, prepared.status).columns(model.classes, images.ids)
        answers = zip(rows["label"], rows["confidence"], rows["status"], strict=True)
        verdicts = [f"called {name}, {sure:.0%}" if name else why for name, sure, why in answers]

    columns = min(len(images), _COLUMNS)
    lines = -(-len(images) // columns)
    figure = Figure((_INCHES * columns, _TALL * _INCHES * lines))
    for at, picture in enumerate(for_display(prepared.pixels, preparation)):
        name = str(images.ids[at])
        caption = [name if len(name) <= _LETTERS else f"…{name[1 - _LETTERS :]}"]
        caption += filter(None, [images.labels[at], verdicts[at]])
        # Placed by hand: a layout engine would take most of the time.
        line, column = divmod(at, columns)
        left, bottom = (column + 0.03) / columns, 1 - (line + 1 / _TALL) / lines
        axes = figure.add_axes((left, bottom, 0.94 / columns, 0.94 / _TALL / lines))
        axes.set_axis_off()
        axes.imshow(picture, interpolation="nearest")
        axes.set_title("\n".join(caption), y=0, pad=-3, va="top", size=8, parse_math=False)
    return figure
