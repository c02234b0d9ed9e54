"""The file names of a catalogue's cutouts, and the table that makes them DATA."""

import hashlib
import re
from collections import Counter

import numpy as np

from rgkeras.data.radio.catalogues.reading import Catalogue
from rgkeras.tables.columns import FILE_NAMES, ROLES, Column, find_column, plain_name, texts

TABLE = "catalogue.csv"


def file_names(ids: list[str]) -> list[str]:
    """Each id as a file name that is safe, visible and distinct on any file system."""
    stems = [re.sub(r"[^\w.+-]", "_", each, flags=re.ASCII).lstrip(".")[:100] for each in ids]
    counts = Counter(stem.lower() for stem in stems)
    return [
        f"{stem}.fits"
        if stem and counts[stem.lower()] == 1
        else f"{stem}_{hashlib.sha256(each.encode()).hexdigest()[:8]}.fits"
        for each, stem in zip(ids, stems, strict=True)
    ]


def cutout_table(catalogue: Catalogue) -> dict[str, Column]:
    """The catalogue's own columns, after ours.

    Ours have the names that the table reader looks for first, and the units that it assumes, so
    the result needs none of the options that the catalogue did.
    """
    table = {"file": np.array(file_names(catalogue.ids.tolist()))}
    table |= {"ra_deg": catalogue.ra, "dec_deg": catalogue.dec}
    groups = np.full(len(catalogue.ids), "") if catalogue.groups is None else catalogue.groups
    for role, name, values in (
        ("label", "label", catalogue.labels),
        ("size", "LAS", catalogue.size),
        ("level", "OL", catalogue.level),
        ("group", "assoc_id", groups),
    ):
        if (texts(values) != "").any() or find_column(catalogue.table, ROLES[role]):
            table[name] = values
    taken = {*map(plain_name, table), *FILE_NAMES, "match"}
    for name, values in catalogue.table.items():
        table[f"catalogue_{name}" if plain_name(name) in taken else name] = values
    return table
