"""Radio catalogues: what each row is called, where it lies, and whether it is a whole source."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import linked_groups
from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.data.labels.names import one_spelling, table_labels
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.catalogues.conventions import FIELDS
from rgkeras.data.radio.catalogues.gaussians import Gaussians
from rgkeras.data.radio.catalogues.positions import read_positions
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.sky import ARCSECOND, ra_and_dec, unit_vectors
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.tables import columns
from rgkeras.tables.columns import Table, column_for, find_column, listed, numbers, texts
from rgkeras.tables.files import read_table

Numbers = NDArray[np.float64]

KINDS = ("components", "sources")
# Catalogues restart their numbers in each field, and fill the column with one value for "alone".
# So rows that share a number belong together only if they are this near (arcseconds) and this few.
MAX_COMPONENT_GAP = 1800
MAX_COMPONENTS = 100


@dataclass(frozen=True)
class Catalogue:
    """A table, and what it says of each row.

    Attributes:
        ra, dec: ICRS, in degrees. Here and below, NaN where unknown.
        size: Largest angular size in arcseconds. That of a Gaussian is its major axis as it
            appears in the image: a deconvolved one is convolved with the beam, if that is known.
        level: Radio Galaxy Zoo's outermost contour.
        groups: Equal for the rows that the table associates as one source, and numbered from zero
            with no gaps; None if it has no such column.
        components: The rows as Gaussians; None if they are taken to be hosts or whole sources.
        notes: Which kind of table it was taken for, and why.
    """

    table: Table
    ids: Texts
    labels: Texts
    ra: Numbers
    dec: Numbers
    size: Numbers
    level: Numbers
    groups: NDArray[np.intp] | None
    components: Components | None
    notes: tuple[str, ...]


def read_catalogue(path: PathLike, **options: Unpack[DataOptions]) -> Catalogue:
    """Read a table of sky positions. The option `columns` names those with unusual names."""
    return as_catalogue(read_table(path, options.get("columns")), path, **options)


@np.errstate(over="ignore", invalid="ignore")  # What overflows is refused, or taken as unknown.
def as_catalogue(table: Table, source: object, **options: Unpack[DataOptions]) -> Catalogue:
    chosen = {**_own_columns(table, options), **(options.get("columns") or {})}

    def column(role: str) -> str | None:
        return column_for(role, table, chosen, source)

    frame, *as_given = read_positions(table, chosen, source)
    ra, dec = frame.to_icrs(*as_given)
    count = len(ra)
    ids = _ids(table, column("id"), "id" in chosen, ra, dec, source)

    gaussians, size_name = Gaussians(table, source, options), column("size")
    is_whole = bool(size_name and not gaussians.is_axis(size_name))
    size = gaussians.arcseconds(size_name if is_whole else None)
    if chosen.get("size") != "":  # LoTSS gives a whole size only to sources that people joined.
        size = np.where(np.isnan(size), gaussians.size(), size)
    whole_size, islands = size_name if is_whole else None, column("island")
    kind, why = _kind(gaussians, whole_size, islands, options.get("rows_are"))
    notes, groups, components = [why], None, None
    if not frame.is_icrs:
        notes.append(
            f"positions are converted to ICRS from {frame}, which the table declares; "
            "if they are J2000 already, head them RAJ2000 and DEJ2000"
        )
    if name := column("group"):
        groups = _linked(table, name, ra, dec)
        if groups.max() + 1 < count:
            notes.append(f"rows that share {name} are one source")
        elif "group" not in chosen and len(_repeated(texts(table[name]))):
            groups = None  # The column is empty, or sorts the rows in some other way.
    if kind == "components":
        island = np.full(count, -1)
        if islands:
            is_known = ~_is_blank(texts(table[islands]))
            island[is_known] = _linked(table, islands, ra, dec)[is_known]
        components = gaussians.components(ra, dec, frame.north(*as_given), island)
    level = np.broadcast_to(np.nan, count)
    if name := column("level"):
        level = numbers(table[name], f"Column {name} of {source}")
    labels = one_spelling(table_labels(table[name], source)) if (name := column("label")) else None
    labels = np.full(count, UNLABELLED) if labels is None else labels
    return Catalogue(table, ids, labels, ra, dec, size, level, groups, components, tuple(notes))


def _own_columns(table: Table, options: DataOptions) -> dict[str, str]:
    """The roles in a table that `sources` or `predict` wrote, of sources or of components."""
    own = {role: f"source_{role}" for role in ("ra", "dec", "size")}
    if not all(name in table for name in own.values()):
        return {}
    names = texts(table["source"]) if "source" in table else np.array([], str)
    names = names[names != ""]
    if len(names) and (len(_repeated(names)) or options.get("rows_are") == "components"):
        has_positions = find_column(table, columns.RA_NAMES)
        return {"group": "source"} | ({} if has_positions else own)
    return own


def _kind(
    gaussians: Gaussians, whole_size: str | None, islands: str | None, given: str | None
) -> tuple[str, str]:
    """One of `KINDS`, and a note that says why."""
    if given is not None:
        if given not in KINDS:
            raise InputError(f"--rows-are takes components or sources; got {given!r}.")
        return given, f"rows are taken as {given}, as --rows-are says"
    flux, maker = gaussians.flux or gaussians.peak, gaussians.convention.name
    signs = [flux, gaussians.major] if flux and gaussians.major else [islands]
    if signs[0] and not whole_size:
        whose = f"{maker}'s" if maker else "a source finder's"
        return "components", (
            f"rows are taken as components, since it has {whose} {' and '.join(map(str, signs))}; "
            "if each is a whole source, give --rows-are sources"
        )
    why = f"{whole_size} is a whole source's size" if whole_size else "no flux and shape are given"
    return "sources", (
        f"rows are taken as whole sources, since {why}; to join them, give --rows-are components"
    )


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


def _is_blank(names: Texts) -> NDArray[np.bool_]:
    return (names == "") | np.strings.startswith(names, "-")


def _linked(table: Table, name: str, ra: Numbers, dec: Numbers) -> NDArray[np.intp]:
    """A number for each row, equal for neighbours in one field that have one value in a column."""
    names = texts(table[name])
    alone = _is_blank(names) | np.isnan(ra + dec)
    keys = np.unique(names, return_inverse=True)[1]
    # A bare number starts again in each field, but in the column that `fetch` writes.
    if table[name].dtype.kind in "iuf" and name != "assoc_id":
        for field in filter(None, (find_column(table, [each]) for each in FIELDS)):
            fields = np.unique(table[field], return_inverse=True)[1]
            keys = np.unique(keys * len(keys) + fields, return_inverse=True)[1]
    counts = np.bincount(keys)[keys]
    rows = np.flatnonzero(~alone & (counts > 1) & (counts <= MAX_COMPONENTS))
    if not len(rows):
        return np.arange(len(ra))
    from scipy.spatial import KDTree

    # With the key as a fourth coordinate, only rows that share it can be neighbours.
    points = np.column_stack([unit_vectors(ra[rows], dec[rows]), keys[rows]])
    pairs = rows[KDTree(points).query_pairs(MAX_COMPONENT_GAP * ARCSECOND, output_type="ndarray")]
    return linked_groups(pairs, len(ra))


def whole_sources(catalogue: Catalogue) -> Catalogue:
    """With the position and size of each row's group, or else its island, in place of its own.

    That is the rows' mean position, and the circle about it that holds them all. It serves for
    cutouts, which have a file a row and are never joined.
    """
    groups = catalogue.groups
    if groups is None and catalogue.components is not None:
        island = catalogue.components.island
        groups = np.where(island < 0, len(island) + np.arange(len(island)), island)
    if groups is None or not len(rows := np.flatnonzero(np.bincount(groups)[groups] > 1)):
        return replace(catalogue, groups=None)
    ra, dec, size = catalogue.ra.copy(), catalogue.dec.copy(), catalogue.size.copy()
    sources = np.unique(groups[rows], return_inverse=True)[1]
    points = unit_vectors(ra[rows], dec[rows])
    centres = np.zeros((sources.max() + 1, 3))
    np.add.at(centres, sources, points)
    centres = (centres / np.linalg.norm(centres, axis=1, keepdims=True))[sources]
    spans = 2 * np.linalg.norm(points - centres, axis=1) / ARCSECOND + np.nan_to_num(size[rows])
    widest = np.zeros(len(centres))
    np.maximum.at(widest, sources, spans)
    (ra[rows], dec[rows]), size[rows] = ra_and_dec(centres), widest[sources]
    groups = np.unique(groups, return_inverse=True)[1]
    return replace(catalogue, ra=ra, dec=dec, size=size, groups=groups)
