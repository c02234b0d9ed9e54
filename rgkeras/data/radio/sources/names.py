"""Names for what is found in an image."""

from collections import Counter

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import Texts


def position_names(ra: Array, dec: Array) -> Texts:
    """Jhhmmss.s±ddmmss, truncated as the IAU asks. Where two agree, the second ends in `-2`."""
    names, seen = [], Counter[str]()
    tenths, seconds = (ra % 360 * 2400).astype(int), (np.abs(dec) * 3600).astype(int)
    for time, arc, is_south in zip(tenths.tolist(), seconds.tolist(), dec < 0, strict=True):
        name = (
            f"J{time // 36000:02}{time // 600 % 60:02}{time // 10 % 60:02}.{time % 10}"
            f"{'-' if is_south else '+'}{arc // 3600:02}{arc // 60 % 60:02}{arc % 60:02}"
        )
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return np.array(names, str)


def component_names(names: Texts, source: Array, flux: Array) -> Texts:
    """As in a catalogue, the brightest has its source's name. The next ends in `_2`, and so on."""
    order = np.lexsort((-np.nan_to_num(flux), source))
    rank = np.empty(len(order), int)
    rank[order] = np.arange(len(order)) - np.searchsorted(source[order], source[order])
    pairs = zip(names[source].tolist(), rank.tolist(), strict=True)
    return np.array([f"{name}_{at + 1}" if at else name for name, at in pairs], str)
