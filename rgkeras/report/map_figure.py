"""A map, drawn beside its scene."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rgkeras.data.earth.grids import Box
from rgkeras.data.image_set import ImageSet
from rgkeras.data.maps.map_file import class_colours
from rgkeras.data.maps.reader import PointReader
from rgkeras.inference.maps.mapping import Mapping
from rgkeras.inference.model import Model
from rgkeras.parallel import in_order
from rgkeras.report.pictures import for_display

_SIDE, _STRIP = 1200, 300  # Of a larger scene, the part amid the labels is drawn.
_NO_LABEL = (255, 255, 255)


def map_beside_scene(model: Model, points: ImageSet) -> Figure:
    reader, is_labelled = PointReader.of(points.reader), points.is_labelled
    mapping, preparation = Mapping(model, reader), model.preparation
    entries, x, y = reader.points[points.rows[is_labelled | ~is_labelled.any()]].T
    entry = int(np.bincount(entries).argmax())
    grid, step = reader.grids[entry], reader.step(entry, preparation)
    x, y, size = (
        x[entries == entry] // step,
        y[entries == entry] // step,
        np.array(grid[:2]) // step,
    )
    shown = np.minimum(size, _SIDE)
    corner = np.clip(np.median([x, y], axis=1).astype(int) - shown // 2, 0, size - shown)
    box = Box(*corner.tolist(), *shown.tolist())
    strips = in_order(mapping.window, [(entry, part) for part in box.parts(_SIDE, _STRIP)])
    classes = np.vstack([strip.bands[0, ::step, ::step] for strip in strips])
    scene = reader.window(entry, box, preparation).within(preparation.size // 2).pixels
    colours = np.array([_NO_LABEL, *class_colours(model.classes)], np.uint8)

    figure = Figure((9.2, 0.9 + 4.5 * min(box.height / box.width, 1.5)), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    left.imshow(for_display(scene, preparation))
    right.imshow(colours[classes], interpolation="nearest")
    if is_labelled.any():
        left.plot(x - box.x, y - box.y, "o", ms=3, mfc="yellow", mec="black", mew=0.5)
    name = reader.entries[entry].id
    left.set_title(name if (shown == size).all() else f"part of {name}", parse_math=False)
    right.set(
        title="the map",
        xlim=(-0.5, box.width - 0.5),
        ylim=(box.height - 0.5, -0.5),
        xticks=[],
        yticks=[],
    )
    names = ["no label", *(name.replace("$", r"\$") for name in model.classes)]
    keys = [Patch(fc=colours[at] / 255, ec="0.5") for at in np.unique(classes)]
    figure.legend(
        keys, np.take(names, np.unique(classes)), loc="outside lower center", ncols=6, frameon=False
    )
    return figure
