"""What folders say of the images in them: their class, and whether they are for testing."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile, zip_longest

import numpy as np
from numpy.typing import NDArray

from rgkeras.console import log
from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.data.labels.names import one_spelling

type Folder = tuple[str, ...]

_POOL = {"unlabelled", "unlabeled"}
_TRAIN, _TEST = {"train", "training"}, {"test", "testing"}
_SPLITS = {*_TRAIN, *_TEST, "val", "valid", "validation", "labelled", "labeled"}
_GENERIC = {*_SPLITS, "images", "cutouts", "tiles", "scenes", "data", "fits"}
_ENDING = re.compile(r"[ _-](set|data|images)$")


def read_folders(ids: Sequence[str], was_packed: bool = False) -> tuple[Texts, NDArray[np.bool_]]:
    """Each image's class, and whether it is a test image.

    The class is its first folder, past any that only wrap or split the data set.
    """
    folders = [tuple(name.split("/")[:-1]) for name in ids]
    distinct = set(folders)
    levels = [set(names) - {None} for names in zip_longest(*distinct)]
    wrappers = len(list(takewhile(lambda names: len(names) == 1, levels)))
    if wrappers == len(levels) and not (was_packed and wrappers == 1):
        wrappers -= 1  # A lone folder of images is a class, unless it is what was zipped.

    labels, tests = dict.fromkeys(distinct, UNLABELLED), set[Folder]()
    undecided = {folder for folder in distinct if not _POOL & set(map(_role, folder))}
    for depth in range(max(wrappers, 0), len(levels)):
        deep_enough = [folder for folder in distinct if len(folder) > depth]
        undecided.intersection_update(deep_enough)
        passed = _not_classes({folder[depth:] for folder in undecided})
        trained = {each[:depth] for each in deep_enough if _role(each[depth]) in _TRAIN}
        for folder in deep_enough:
            name = folder[depth]
            if folder in undecided and name not in passed:
                labels[folder] = name
                undecided.remove(folder)
            elif _role(name) in _TEST and (folder in undecided or folder[:depth] in trained):
                tests.add(folder)
    for name in sorted(name for name in set(labels.values()) if _role(name) in _GENERIC):
        log.info(f"{name}/ is a class, like the folders beside it. A pool goes in unlabelled/.")
    spelt = one_spelling(np.array([labels[folder] for folder in folders], str))
    return spelt, np.array([folder in tests for folder in folders], bool)


def _not_classes(folders: Collection[Folder]) -> set[str]:
    """Of these folders' first names, those that wrap or split the data set.

    A name such as `train` or `tiles` may be either. It is a class if it looks like one beside it.
    """
    names = {folder[0] for folder in folders}
    generic = {name for name in names if _role(name) in _GENERIC}
    splits = {name for name in names if _role(name) in _SPLITS}
    roles, ordinary = set(map(_role, names)), names - generic
    with_images = {folder[0] for folder in folders if len(folder) == 1}
    if len(names) == 1 or names == splits:
        return generic
    passed = splits if roles & _TRAIN and roles & _TEST else set()
    if not ordinary or ordinary & with_images or len(splits) > 1:
        return passed | (generic - with_images)
    return passed


def _role(name: str) -> str:
    """`Training_set` is for what `training` is."""
    return _ENDING.sub("", name.lower())
