"""Labels given at places on the sky, which is how they carry over from one survey to another."""

from collections.abc import Mapping

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Rows
from rgkeras.data.labels.placing import NOT_FOUND
from rgkeras.data.radio.catalogues.reading import as_catalogue
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.data.sky import ARCSECOND, unit_vectors
from rgkeras.files import PathLike
from rgkeras.tables.columns import column_for
from rgkeras.tables.files import read_table

REACH = 0.6  # Of the size of a source, or of one of its components.
LEAST_REACH = 5.0  # Arcseconds, for what has no size.
_NEAREST = 8


def images_at_positions(
    images: ImageSet, path: PathLike, chosen: Mapping[str, str] | None
) -> Rows | None:
    """For each row of a table, the place of the image there. None if either has no positions.

    A position may be the host's, between the lobes, or any component's. Where sources overlap, it
    goes to the one that it is deepest inside.
    """
    if not {"ra", "dec"} <= images.columns.keys():
        return None
    table = read_table(path, chosen)
    names = {role: column_for(role, table, chosen, path, if_present=True) for role in ("ra", "dec")}
    named = {role: name for role, name in names.items() if name}
    if len(named) < 2 and not {"source_ra", "source_dec"} <= table.keys():
        return None
    given = as_catalogue(table, path, columns={**named, "label": ""})
    ra, dec, size, owner = _discs(images)
    placed, asked = np.isfinite(ra + dec), np.isfinite(given.ra + given.dec)
    found = np.full(len(asked), NOT_FOUND)
    if not placed.any() or not asked.any():
        return found
    from scipy.spatial import KDTree

    tree = KDTree(unit_vectors(ra[placed], dec[placed]))
    ranks = np.arange(min(_NEAREST, tree.n)) + 1
    distance, near = tree.query(unit_vectors(given.ra[asked], given.dec[asked]), ranks)
    depth = distance / ARCSECOND / np.fmax(REACH * size[placed][near], LEAST_REACH)
    best = np.arange(len(near)), depth.argmin(axis=1)
    found[asked] = np.where(depth[best] <= 1, owner[placed][near[best]], NOT_FOUND)
    return found


def _discs(images: ImageSet) -> tuple[Array, ...]:
    """Centres, sizes and whose each is. What was left out is there too, to keep its own labels."""
    if not (isinstance(images.reader, MosaicReader) and (survey := images.reader.survey)):
        size = images.columns.get("size", np.zeros(len(images)))
        size = size if size.dtype.kind == "f" else np.zeros(len(images))
        return images.columns["ra"], images.columns["dec"], size, np.arange(len(images))
    whole, parts = survey.summary, survey.components
    places = np.full(len(survey), NOT_FOUND)
    places[images.rows] = np.arange(len(images))
    real, is_part = whole.is_real, whole.count[survey.members.rows] > 1
    sources = whole.ra[real], whole.dec[real], whole.size[real], places[real]
    widths = np.hypot(parts.major, np.nan_to_num(parts.beam))
    components = (
        each[is_part] for each in (parts.ra, parts.dec, widths, places[survey.members.rows])
    )
    return tuple(map(np.concatenate, zip(sources, components, strict=True)))
