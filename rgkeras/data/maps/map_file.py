"""A map as a cloud-optimised GeoTIFF, with the legend that QGIS and GDAL read beside it."""

import colorsys
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

import numpy as np
import rasterio.shutil
from rasterio.windows import Window

from rgkeras.arrays import Array
from rgkeras.data.earth.grids import Box
from rgkeras.data.earth.scenes import Scene
from rgkeras.files import scratch_beside, write_text

MAX_CLASSES = 255
CLASS_TAG = "CLASS_"

Colour = tuple[int, int, int]

_OURS = " Written by rgkeras with the map. Remove this line to keep your changes. "
# What readers of land-cover maps expect, for the first class whose name has one of these.
_CUSTOMARY: dict[str, Colour] = {
    "water|river|lake|ocean|^sea": (44, 123, 182),
    "forest|tree|wood": (26, 110, 54),
    "urban|built|build|develop|settle|residen": (215, 48, 39),
    "crop|agri|farm": (238, 200, 70),
    "grass|herb|pasture|meadow|veget": (145, 207, 96),
    "shrub|scrub": (160, 140, 60),
    "bare|barren|sand|sediment|soil": (222, 203, 172),
    "road|highway": (70, 70, 80),
    "wetland|marsh|swamp": (70, 175, 165),
    "snow|glacier|^ice|cloud": (225, 235, 245),
}


def class_colours(classes: Sequence[str]) -> list[Colour]:
    free, colours = dict(_CUSTOMARY), []
    for number, name in enumerate(classes):
        words = next((each for each in free if re.search(each, name, re.IGNORECASE)), None)
        # Steps of the golden angle keep any number of hues apart.
        other = colorsys.hsv_to_rgb((0.78 + number * 0.382) % 1, 0.6, 0.9 - 0.2 * (number % 3 == 2))
        red, green, blue = free.pop(words) if words else (round(255 * each) for each in other)
        colours.append((red, green, blue))
    return colours


def write_map(
    path: Path, scene: Scene, classes: Sequence[str], windows: Iterable[tuple[Box, Array]]
) -> None:
    """Each window is (2, rows, columns): the class, counted from 1; and confidence in per cent."""
    grid = {"width": scene.width, "height": scene.height, "crs": scene.crs}
    grid["transform"] = None if scene.transform.is_identity else scene.transform
    layout = {"tiled": True, "interleave": "band", "photometric": "palette", "bigtiff": "if_safer"}
    with scratch_beside(path) as draft:
        with rasterio.open(
            draft, "w", "GTiff", count=2, dtype="uint8", nodata=0, **grid, **layout
        ) as file:
            file.descriptions, file.units = ("class", "confidence"), ("", "%")
            file.update_tags(1, **{f"{CLASS_TAG}{at}": name for at, name in enumerate(classes, 1)})
            file.write_colormap(1, dict(enumerate([(0, 0, 0), *class_colours(classes)])))
            for box, bands in windows:
                file.write(bands.astype(np.uint8, copy=False), window=Window(*box))
        packing = {
            "compress": "deflate",
            "level": 1,
            "num_threads": "all_cpus",
            "bigtiff": "if_safer",
        }
        rasterio.shutil.copy(draft, path, "COG", overview_resampling="nearest", **packing)


def write_legend(path: Path, classes: Sequence[str]) -> None:
    """Without a style, QGIS would show the map's two bands as red and green."""
    style = Element("qgis", styleCategories="Symbology", version="3.22")
    style.append(Comment(_OURS))
    kind = {"type": "paletted", "band": "1", "opacity": "1", "alphaBand": "-1"}
    palette = SubElement(
        SubElement(SubElement(style, "pipe"), "rasterrenderer", kind), "colorPalette"
    )
    for number, (name, colour) in enumerate(zip(classes, class_colours(classes), strict=True), 1):
        shown = {"color": f"#{bytes(colour).hex()}", "alpha": "255", "label": name}
        SubElement(palette, "paletteEntry", {"value": str(number), **shown})
    if not (qml := path.with_suffix(".qml")).exists() or _OURS.encode() in qml.read_bytes():
        _write_xml(qml, style)

    extras = Element("PAMDataset")
    categories = SubElement(SubElement(extras, "PAMRasterBand", band="1"), "CategoryNames")
    for name in ("", *classes):
        SubElement(categories, "Category").text = name
    _write_xml(path.with_name(f"{path.name}.aux.xml"), extras)


def _write_xml(path: Path, root: Element) -> None:
    indent(root)
    write_text(path, tostring(root, "unicode") + "\n")
