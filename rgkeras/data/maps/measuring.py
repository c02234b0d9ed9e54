"""What a new map's model needs to know of its scenes' values."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.preparation import Preparation
from rgkeras.data.rasters.bands import Bands
from rgkeras.data.rasters.ground import usual_ground
from rgkeras.data.rasters.raster import Raster, with_measured_bands

type _Layout = tuple[Bands, tuple[int, ...], bool]


def for_a_map(suited: Preparation, squares: Iterable[tuple[Raster, bool]]) -> Preparation | None:
    """From what suits these squares as images. Each comes with whether its centre is labelled.

    None if they are all blank. Where their bands differ, the commonest kind wins.
    """
    found: dict[_Layout, list[tuple[Array, Array]]] = {}
    for raster, is_labelled in squares:
        centre = (len(raster.values) // 2,) * 2
        is_known = is_labelled and (raster.missing is None or not raster.missing[centre].any())
        layout = raster.bands._replace(are_guessed=False), tuple(raster.used), raster.is_eight_bit
        if len(pixels := raster.sample()):
            found.setdefault(layout, []).append((pixels, raster.values[centre][None][[is_known]]))
    if not found:
        return None
    bands, used, is_eight_bit = layout = max(found, key=lambda layout: len(found[layout]))
    samples, labelled = zip(*found[layout], strict=True)
    # Even 8-bit pictures are stretched, so that every map's network sees like values.
    measured = with_measured_bands(suited, bands, used, samples, eight_bit=False)
    assert measured.statistics
    return replace(
        measured,
        footprint=None,
        tile=None,
        statistics=replace(measured.statistics, eight_bit=is_eight_bit),
        ground=usual_ground(*(np.concatenate(each)[:, list(used)] for each in (samples, labelled))),
    )
