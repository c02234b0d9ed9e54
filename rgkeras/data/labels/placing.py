"""Label tables: a column of ids and a column of classes, as people save them."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Texts
from rgkeras.data.labels.names import how_picked, one_spelling, table_labels
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.tables import columns
from rgkeras.tables.columns import Table, column_for, find_column, listed
from rgkeras.tables.files import read_table

_SUFFIX = re.compile(r"\.(fits?|fts|png|jpe?g|tiff?)?(\.?(gz|fz))?$")
NOT_FOUND, _AMBIGUOUS, _LEFT_OUT, _SIDELOBE = -1, -2, -3, -4
PLACES = "one for each labelled place"

type Locator = Callable[[ImageSet, PathLike, Mapping[str, str] | None], Rows | None]


class NothingLabelledError(InputError):
    """A file is sound, but labels none of the images."""


class Placed(NamedTuple):
    """The labels of one file, each with its image's place. An image may have several.

    Attributes:
        unmatched: What labels no image, under a phrase that says why.
        is_of_places: The file labels places on the ground, of which an image may hold several.
    """

    source: PathLike
    rows: Rows
    labels: Texts
    picked: Texts
    unmatched: Mapping[str, Array]
    is_of_places: bool = False


def place_by_ids(
    images: ImageSet,
    table_path: PathLike,
    chosen: Mapping[str, str] | None = None,
    locate: Locator | None = None,
) -> Placed:
    """The labels of a table of ids. One on any component is its source's.

    Args:
        chosen: The option `columns`.
        locate: Finds each row's image by its position, for rows whose ids match none.
    """
    table = read_table(table_path, chosen, as_text=True)
    label_name = _label_column(table, chosen, table_path)
    labels = table_labels(table[label_name], table_path)
    if not (given := labels != UNLABELLED).any():
        raise NothingLabelledError(f"{table_path} has no labels: its column {label_name} is blank.")
    labels, picked = labels[given], how_picked(table, labels)[given]
    id_names = _id_columns(table, label_name, chosen, table_path)
    candidates = [table[name][given] for name in id_names]
    if any(_names_files(names) for names in candidates):
        # Beside files' names, numbers count rows or tasks: 1 does not then mean 001.png.
        candidates = [
            names
            for names in candidates
            if not np.strings.isdigit(names).all() or np.isin(names, images.ids).any()
        ]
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
        raise NothingLabelledError(
            f"No id in {table_path} names one {noun} of {images.name}"
            f"{'' if placed is None else ', and no position lies on one'}: it has "
            f"{listed(names, 2)}, and the {images.noun} are {listed(images.ids, 2)}."
        )
    what = "ids"
    ra, dec = (find_column(table, columns.ROLES[role]) for role in ("ra", "dec"))
    if ra and dec and id_names[0] in (ra, dec):  # It has no ids, and its first column stood in.
        what, names = "positions", table[ra][given] + " " + table[dec][given]
    unmatched = {
        f"{what} that match no {noun}": names[np.isin(rows, [NOT_FOUND, _LEFT_OUT])],
        f"ids that match several {images.noun} (give the whole path)": names[rows == _AMBIGUOUS],
        "ids of sidelobes, which are not sources": names[rows == _SIDELOBE],
    }
    return Placed(table_path, rows[matched], labels[matched], picked[matched], unmatched)


def _names_files(names: Texts) -> bool:
    return any(_SUFFIX.search(name.lower()) for name in names[:100].tolist())


def _places(names: Texts, images: ImageSet) -> Rows:
    """`match_ids`, where a source answers to the id of any of its components."""
    if (members := images.members) is None:
        return match_ids(names, images.ids)
    rows, places = match_ids(names, members.ids), images.member_places()
    places = np.where(places >= 0, places, np.where(members.is_real, _LEFT_OUT, _SIDELOBE))
    return np.where(rows >= 0, places[np.maximum(rows, 0)], rows)


def with_every_place(images: ImageSet, parts: Sequence[Placed]) -> ImageSet:
    """An image for each labelled place, so that a score leaves out none of the hard ones."""
    rows, labels = _joined(images, parts)
    _report(parts)
    return replace(images[rows], labels=labels).with_note(PLACES)


def with_labels(images: ImageSet, parts: Sequence[Placed]) -> ImageSet:
    """The images with these labels alone, in whatever order and files they come.

    An image that is given two classes has none. Logs what is amiss.
    """
    rows, labels = _joined(images, parts)
    applied = np.full(len(images), UNLABELLED, labels.dtype)
    applied[rows] = labels
    conflicts = np.unique(rows[applied[rows] != labels])
    applied[conflicts] = UNLABELLED

    ways = np.concatenate([part.picked for part in parts])
    picked = np.full(len(images), "", ways.dtype)
    # An image that was ever drawn at random is a fair sample, however else it was met.
    for way in sorted(set(ways.tolist()), key=lambda way: (way == "random", way)):
        picked[rows[ways == way]] = way
    picked[conflicts] = ""

    classes, counts = np.unique(applied, return_counts=True)
    whole = " with ".join(str(part.source) for part in parts)
    _report(
        parts,
        (whole, f"{images.noun} with conflicting labels, left unlabelled", images.ids[conflicts]),
        (whole, "classes with fewer than two examples", np.setdiff1d(labels, classes[counts > 1])),
    )
    return replace(images, labels=applied, picked=picked)


def _joined(images: ImageSet, parts: Sequence[Placed]) -> tuple[Rows, Texts]:
    labels = one_spelling(np.concatenate([part.labels for part in parts]), images.classes)
    return np.concatenate([part.rows for part in parts]), labels


def _report(parts: Sequence[Placed], *others: tuple[str, str, Array]) -> None:
    unmatched = ((part.source, *each) for part in parts for each in part.unmatched.items())
    for source, finding, which in (*unmatched, *others):
        if len(which):
            log.warning(f"{source} has {finding}: {listed(which, 20)}.")


def _label_column(table: Table, chosen: Mapping[str, str] | None, source: object) -> str:
    name = column_for("label", table, chosen, source, if_present=True)
    others = [each for each in table if not find_column([each], (*columns.KEY_NAMES, "picked"))]
    if name is None and len(table) == 2 and len(others) == 1:
        log.info(f"The classes in {source} are taken from its column {others[0]}.")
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


def match_ids(names: Texts, ids: Texts) -> Rows:
    """Each name's place among the ids; negative if it matches none, or several.

    Where the exact id is missing, a name may differ in case and slashes, lack the file's suffix or
    leading zeros, have more or fewer folders, or have Label Studio's prefix.
    """
    rows = np.full(len(names), NOT_FOUND)
    spellings: list[Callable[[str], str]] = [str, _tidy, _stem, _before_upload]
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


def _before_upload(name: str) -> str:
    return _stem(re.sub(r"(?<=/)(upload/\d+/)[0-9a-f]{8}-", r"\1", name))
