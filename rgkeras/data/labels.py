"""Label tables: a column of ids and a column of classes, as people save them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Texts
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.tables import columns
from rgkeras.tables.columns import Table, column_for, find_column, listed
from rgkeras.tables.files import is_table, read_table

_NO_LABEL = ("", "nan", "na", "n/a", "#n/a", "null", "-", "--", "?", "-1")
_SUFFIX = re.compile(r"\.(fits?|fts|png|jpe?g|tiff?)?(\.?(gz|fz))?$")
_SPACING = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)|\.$")
_NO_FRACTION = re.compile(r"^(-?\d+)\.0+$")  # As pandas writes a column with a blank in it.
NOT_FOUND, _AMBIGUOUS, _LEFT_OUT, _SIDELOBE = -1, -2, -3, -4

type Locator = Callable[[ImageSet, PathLike, Mapping[str, str] | None], Rows | None]


def apply_labels(
    images: ImageSet,
    table_path: PathLike,
    chosen: Mapping[str, str] | None = None,
    locate: Locator | None = None,
) -> ImageSet:
    """The same images with the table's labels, and with none where the table gives none.

    A label on any component labels its source. Ids that match no image, ids with conflicting labels
    (which are left unlabelled) and classes with one example are logged by name.

    Args:
        chosen: The option `columns`.
        locate: Finds each row's image by its position, for rows whose ids match none.
    """
    table = read_table(table_path, chosen, as_text=True)
    label_name = _label_column(table, chosen, table_path)
    labels = one_spelling(table[label_name], images.classes)
    if not (given := labels != UNLABELLED).any():
        raise InputError(f"{table_path} has no labels: its column {label_name} is blank.")
    labels = labels[given]
    candidates = [table[name][given] for name in _id_columns(table, label_name, chosen, table_path)]
    names, rows = max(
        ((names, _places(names, images)) for names in candidates),
        key=lambda found: (found[1] >= 0).sum(),
    )
    noun, placed = images.noun.removesuffix("s"), None
    # Two tables may each number their rows from 1, so a position says more than such an id.
    is_open = (rows == NOT_FOUND) | (np.strings.isdigit(names) & (images.members is not None))
    if locate and is_open.any():
        # Where ids serve, a fault in the positions is no reason to refuse the table.
        with suppress(InputError) if (rows >= 0).any() else nullcontext():
            placed = locate(images, table_path, chosen)
    if placed is not None:
        placed = placed[given]
        if 2 * np.sum((rows >= 0) & (rows == placed)) > np.sum(rows >= 0):
            is_open = rows == NOT_FOUND
        if moved := np.sum(is_open & (placed >= 0)):
            log.info(
                f"{moved:,} labels of {table_path} go to the {images.noun} at their positions."
            )
            rows = np.where(is_open, placed, rows)
    if not (matched := rows >= 0).any():
        raise InputError(
            f"No id in {table_path} names one {noun} of {images.name}"
            f"{'' if placed is None else ', and no position lies on one'}: it has "
            f"{listed(names, 2)}, and the {images.noun} are {listed(images.ids, 2)}."
        )
    unmatched = {
        f"ids that match no {noun}": names[np.isin(rows, [NOT_FOUND, _LEFT_OUT])],
        f"ids that match several {images.noun} (give the whole path)": names[rows == _AMBIGUOUS],
        "ids of sidelobes, which are not sources": names[rows == _SIDELOBE],
    }
    return with_labels(images, rows[matched], labels[matched], table_path, unmatched)


def _places(names: Texts, images: ImageSet) -> Rows:
    """`match_ids`, where a source answers to the id of any of its components."""
    if (members := images.members) is None:
        return match_ids(names, images.ids)
    rows, places = match_ids(names, members.ids), images.member_places()
    places = np.where(places >= 0, places, np.where(members.is_real, _LEFT_OUT, _SIDELOBE))
    return np.where(rows >= 0, places[np.maximum(rows, 0)], rows)


def with_labels(
    images: ImageSet, rows: Rows, labels: Texts, path: PathLike, unmatched: Mapping[str, Array]
) -> ImageSet:
    """The images with these labels alone. One that is given two has none. Logs what is amiss."""
    applied = np.full(len(images), UNLABELLED, labels.dtype)
    applied[rows] = labels
    conflicts = np.unique(rows[applied[rows] != labels])
    applied[conflicts] = UNLABELLED
    classes, counts = np.unique(applied, return_counts=True)
    for finding, which in {
        **unmatched,
        f"{images.noun} with conflicting labels, left unlabelled": images.ids[conflicts],
        "classes with fewer than two examples": np.setdiff1d(labels, classes[counts > 1]),
    }.items():
        if len(which):
            log.warning(f"{path} has {finding}: {listed(which, 20)}.")
    return replace(images, labels=applied)


def were_chosen(table_path: PathLike) -> bool:
    """Whether a label table's column `picked` says that any image was not drawn at random."""
    if not is_table(Path(table_path)):
        return False
    table = read_table(table_path, as_text=True)
    name = find_column(table, ["picked"])
    return name is not None and bool({how.casefold() for how in table[name]} - {"", "random"})


def _label_column(table: Table, chosen: Mapping[str, str] | None, source: object) -> str:
    name = column_for("label", table, chosen, source, if_present=True)
    others = [each for each in table if not find_column([each], (*columns.KEY_NAMES, "picked"))]
    if name is None and len(table) == 2 and len(others) == 1:
        return others[0]
    if name is None:
        raise InputError(
            f"{source} has no label column among {listed(list(table), 12)}; "
            "head its columns id and label."
        )
    return name


def _id_columns(
    table: Table, label_name: str, chosen: Mapping[str, str] | None, source: object
) -> list[str]:
    """The columns that could hold ids. The one that matches most images is used."""
    others = [name for name in table if name != label_name]
    usual = [name for name in others if find_column([name], columns.KEY_NAMES)]
    named = column_for("id", table, chosen, source, if_present=True)
    if named and chosen and "id" in chosen:
        return [named]
    if not (names := list(dict.fromkeys(filter(None, [named, *usual]))) or others[:1]):
        raise InputError(f"{source} has no id column; head its columns id and label.")
    return names


def one_spelling(labels: Texts, known: Iterable[str] = ()) -> Texts:
    """Merge spellings such as "FRI" and "fr-i": into a known class, or else the commonest."""
    distinct, inverse, counts = np.unique(labels, return_inverse=True, return_counts=True)
    commonest_last = distinct[np.argsort(-counts, kind="stable")[::-1]].tolist()
    spelling = {_plain_label(label): label for label in [*commonest_last, *known]}
    spelling |= dict.fromkeys(_NO_LABEL, UNLABELLED)
    return np.array([spelling[_plain_label(label)] for label in distinct.tolist()], str)[inverse]


def _plain_label(label: str) -> str:
    plain = _SPACING.sub("", unicodedata.normalize("NFKC", label).casefold())
    return _NO_FRACTION.sub(r"\1", plain)


def match_ids(names: Texts, ids: Texts) -> Rows:
    """Each name's place among the ids; negative if it matches none, or several.

    Where the exact id is missing, a name may differ in case and slashes, lack the file's suffix or
    leading zeros, or have more or fewer folders.
    """
    rows = np.full(len(names), NOT_FOUND)
    spellings: list[Callable[[str], str]] = [str, _tidy, _stem]
    for spell in spellings:
        if not len(missing := np.flatnonzero(rows == NOT_FOUND)):
            break
        wanted = [spell(name) for name in names[missing].tolist()]
        keys = {tail for name in wanted for tail in _tails(name)}
        whole: dict[str, int] = {}
        ending: dict[str, int] = {}
        for row, name in enumerate(map(spell, map(str, ids))):
            for depth, tail in enumerate(_tails(name)):
                if tail in keys:
                    places = ending if depth else whole
                    places[tail] = _AMBIGUOUS if tail in places else row
        for at, name in zip(missing, wanted, strict=True):
            longer = (whole[tail] for tail in _tails(name) if tail in whole)
            rows[at] = whole.get(name, ending.get(name, next(longer, NOT_FOUND)))
    return rows


def _tails(path: str) -> list[str]:
    return [path.split("/", cut)[-1] for cut in range(path.count("/") + 1)]


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


def _stem(name: str) -> str:
    return re.sub(r"(?:^|(?<=/))0+(?=\d+$)", "", _SUFFIX.sub("", _tidy(name)))
