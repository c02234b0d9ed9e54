"""Target catalogues: what each row is called, where it lies, and which rows are one source."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import linked_groups
from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.data.labels import one_spelling
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.angles import angles, position
from rgkeras.data.sky import ARCSECOND, ra_and_dec, unit_vectors
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.tables import columns
from rgkeras.tables.columns import Table, find_column, listed, numbers, texts
from rgkeras.tables.files import read_table

Numbers = NDArray[np.float64]

_FIELD_NAMES = ("mosaicid", "fieldid", "field", "tileid", "tile", "subtile", "sbid")
# Catalogues restart their island numbers in each field, and fill the column with one value for
# "alone". So rows are one source only if they are this near (arcseconds) and this few.
MAX_COMPONENT_GAP = 1800
MAX_COMPONENTS = 100


@dataclass(frozen=True)
class Catalogue:
    """A table, and what it says of each row.

    Attributes:
        ra, dec: Degrees; of the whole source's centre where the row is one of its components.
        size: Of the whole source, in arcseconds. Here and above, NaN where unknown.
        level: Radio Galaxy Zoo's outermost contour, or NaN.
        groups: Equal for one source's components; None if every row is a source.
        notes: Whether a count of rows is one of components or of sources.
    """

    table: Table
    ids: Texts
    labels: Texts
    ra: Numbers
    dec: Numbers
    size: Numbers
    level: Numbers
    groups: NDArray[np.intp] | None
    notes: tuple[str, ...]


def read_catalogue(path: PathLike, **options: Unpack[DataOptions]) -> Catalogue:
    """Read a table of sky positions. The option `columns` names those with unusual names."""
    return as_catalogue(read_table(path, options.get("columns")), path, **options)


def as_catalogue(table: Table, source: object, **options: Unpack[DataOptions]) -> Catalogue:
    def column(role: str) -> str | None:
        return columns.column_for(role, table, options.get("columns"), source)

    ra_name, dec_name = column("ra"), column("dec")
    if ra_name is None or dec_name is None:
        raise InputError(
            f"{source} has no RA and Dec among its columns ({listed(list(table), 12)}); "
            "name them with --columns ra=NAME,dec=NAME."
        )
    if not (count := len(table[ra_name])):
        raise InputError(f"{source} has no rows.")
    ra = position(table[ra_name], ra_name, source, limit=360)
    dec = position(table[dec_name], dec_name, source, limit=90)
    ids = _ids(table, column("id"), "id" in (options.get("columns") or {}), ra, dec, source)

    size = level = np.broadcast_to(np.nan, count)
    if name := column("size"):
        size = np.array(angles(table[name], name, source, "arcsec"))
        size[np.isinf(size) | (size < 0)] = np.nan
    if name := column("level"):
        level = numbers(table[name], f"Column {name} of {source}")
    groups = _groups(table, name, ra, dec) if (name := column("group")) else None
    note = "each row is counted as one source"
    if groups is not None:
        note = f"counts are of components, classified together where they share {name}"
        ra, dec, size = _whole_sources(groups, ra, dec, size)
    labels = one_spelling(texts(table[name])) if (name := column("label")) else None
    labels = np.full(count, UNLABELLED) if labels is None else labels
    return Catalogue(table, ids, labels, ra, dec, size, level, groups, (note,))


def _ids(
    table: Table, name: str | None, chosen: bool, ra: Numbers, dec: Numbers, source: object
) -> Texts:
    """The first name column that tells all rows apart; else the position."""
    usual = (find_column(table, [each]) for each in columns.ID_NAMES)
    for candidate in filter(None, [name] if chosen else usual):
        ids = texts(table[candidate])
        if not len(faulty := _repeated(ids)) and (ids != "").all():
            return ids
        if chosen:
            raise InputError(
                f"Column {name} of {source} cannot be the id: it has blanks or repeats "
                f"({listed(ids[faulty])})."
            )
    ids = np.fromiter(map("{:.5f}{:+.5f}".format, ra, dec), "U19", len(ra))
    if not len(repeats := _repeated(ids)):
        return ids
    numbered, seen = ids.astype(columns.TEXT), dict[str, int]()
    for row in repeats:
        seen[ids[row]] = seen.get(ids[row], 1) + 1
        numbered[row] = f"{ids[row]}_{seen[ids[row]]}"
    return texts(numbered)


def _repeated(values: Texts) -> NDArray[np.intp]:
    """The rows whose value an earlier row has, found without a sorted copy of all the text."""
    order = np.argsort(values, kind="stable")
    blocks = (order[start : start + 10_001] for start in range(0, len(order), 10_000))
    return np.sort(np.concatenate([b[1:][values[b[1:]] == values[b[:-1]]] for b in blocks]))


def _groups(table: Table, name: str, ra: Numbers, dec: Numbers) -> NDArray[np.intp] | None:
    names = texts(table[name])
    alone = (names == "") | np.strings.startswith(names, "-") | np.isnan(ra + dec)
    if field := find_column(table, _FIELD_NAMES):
        names = texts(table[field]) + " " + names
    _, islands, counts = np.unique(names, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(~alone & (counts[islands] > 1) & (counts[islands] <= MAX_COMPONENTS))
    if not len(rows):
        return None
    from scipy.spatial import KDTree

    # With the island as a fourth coordinate, only rows of one island can be neighbours.
    points = np.column_stack([unit_vectors(ra[rows], dec[rows]), islands[rows]])
    pairs = rows[KDTree(points).query_pairs(MAX_COMPONENT_GAP * ARCSECOND, output_type="ndarray")]
    return linked_groups(pairs, len(ra)) if len(pairs) else None


def _whole_sources(
    groups: NDArray[np.intp], ra: Numbers, dec: Numbers, size: Numbers
) -> tuple[Numbers, Numbers, Numbers]:
    """Each component's source: the mean position, and the circle about it that holds them all."""
    rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    sources, points = (
        np.unique(groups[rows], return_inverse=True)[1],
        unit_vectors(ra[rows], dec[rows]),
    )
    centres = np.zeros((sources.max() + 1, 3))
    np.add.at(centres, sources, points)
    centres = (centres / np.linalg.norm(centres, axis=1, keepdims=True))[sources]
    spans = 2 * np.linalg.norm(points - centres, axis=1) / ARCSECOND + np.nan_to_num(size[rows])
    widest = np.zeros(len(centres))
    np.maximum.at(widest, sources, spans)
    ra, dec, size = ra.copy(), dec.copy(), size.copy()
    (ra[rows], dec[rows]), size[rows] = ra_and_dec(centres), widest[sources]
    return ra, dec, size
