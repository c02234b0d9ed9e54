"""Scene data sets: a folder of images a class, zipped or not."""

import abc
import hashlib
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds
from PIL import Image

from rgkeras.errors import InputError
from rgkeras.files import walk
from tfds_builders.base import BaseBuilder, Example, Splits, png

_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")

File = Path | zipfile.Path


class SceneBuilder(BaseBuilder):
    """Images keep their own size. An id is `class/file name`."""

    CLASSES: ClassVar[list[str]]

    @abc.abstractmethod
    def official_names(self, label: str) -> list[str]:
        """The file names of one class in the published archive."""

    def features(self) -> dict[str, Any]:
        return {
            "image": tfds.features.Image(shape=(None, None, 3)),
            "label": tfds.features.ClassLabel(names=self.CLASSES),
        }

    def read_splits(self, source: Path, notes: list[str]) -> Splits:
        files = self._find_images(source)
        notes += self._departures(list(files))
        if split_of := self._standard_splits(source.parent, list(files)):
            notes.append("standard split")
        else:
            split_of = hashed_splits(list(files))
            notes.append("split by a hash of the file names")
        for split in self.data_set.splits:
            if split not in split_of.values():
                raise InputError(f"{source} has too few images for a {split} split; add more.")
        return {
            split: _examples({name: files[name] for name in files if split_of[name] == split})
            for split in self.data_set.splits
        }

    def _find_images(self, source: Path) -> dict[str, File]:
        paths: list[File]
        if source.is_dir():
            paths = [Path(path) for path in sorted(walk(str(source)))]
        else:
            root = zipfile.Path(source)
            paths = [root / name for name in root.root.namelist()]
        files: dict[str, File] = {}
        stems: dict[str, File] = {}
        for path in paths:
            label = Path(str(path)).parent.name
            if path.suffix.lower() not in _SUFFIXES:
                continue
            if label.lower() not in self.CLASSES:
                raise InputError(f"{path} is not in a class folder of {self.name}; move it away.")
            # A second copy, or another encoding, could put a test scene among the training ones.
            if stems.setdefault(f"{label.lower()}/{path.stem}", path) is not path:
                twin = stems[f"{label.lower()}/{path.stem}"]
                raise InputError(f"{path} and {twin} name the same scene; keep one.")
            files[f"{label.lower()}/{path.name}"] = path
        if not files:
            raise InputError(f"{source} holds no images; unpack the archive's class folders there.")
        return files

    def _departures(self, ids: list[str]) -> Iterator[str]:
        """How these files differ from the published set."""
        official = {
            f"{label}/{name}" for label in self.CLASSES for name in self.official_names(label)
        }
        known = len(set(map(_without_suffix, ids)) & set(map(_without_suffix, official)))
        if known < len(official):
            yield f"partial: {known:,} of the {len(official):,} official images"
        if known < len(ids):
            yield f"{len(ids) - known:,} images from outside the official set"
        if (converted := known - len(official.intersection(ids))) > 0:
            yield f"{converted:,} images re-encoded from the official files"

    def _standard_splits(self, folder: Path, ids: list[str]) -> dict[str, str] | None:
        """Each id's split, if the standard lists are in `folder` and name every image."""
        lists = {each: folder / each.name for each in self.data_set.split_lists}
        if not any(path.exists() for path in lists.values()):
            return None
        split_of_stem: dict[str, str] = {}
        for split, (published, path) in zip(self.data_set.splits, lists.items(), strict=True):
            if not (path.exists() and published.matches(path)):
                raise InputError(
                    f"{path} is missing or is not the standard list; download {published.url}, "
                    "or remove all three lists to split by a hash of the file names."
                )
            split_of_stem |= {_stem(name): split for name in path.read_text().split()}
        if not all(_stem(name) in split_of_stem for name in ids):
            return None
        return {name: split_of_stem[_stem(name)] for name in ids}


def hashed_splits(ids: list[str]) -> dict[str, str]:
    """Cut each class 60/20/20, in the order of the SHA-256 of each file's stem."""
    classes = defaultdict(list)
    for name in sorted(ids, key=lambda name: hashlib.sha256(_stem(name).encode()).digest()):
        classes[name.partition("/")[0]].append(name)
    fifths = ("train", "train", "train", "validation", "test")
    return {
        name: fifths[5 * place // len(names)]
        for names in classes.values()
        for place, name in enumerate(names)
    }


def _stem(name: str) -> str:
    return PurePosixPath(name).stem


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0]


def _examples(files: dict[str, File]) -> Iterator[Example]:
    for name, path in files.items():
        yield {"id": name, "image": _encoded(path), "label": name.partition("/")[0]}


def _encoded(path: File) -> bytes:
    """A colour JPEG as it is, and anything else as PNG, which TensorFlow can decode."""
    try:
        content = path.read_bytes()
        image = Image.open(io.BytesIO(content))
        image.load()
    except OSError, SyntaxError, ValueError, Image.DecompressionBombError:
        raise InputError(f"{path} is not a readable image; replace it or delete it.") from None
    if (image.format, image.mode) == ("JPEG", "RGB"):
        return content
    return png(np.asarray(image.convert("RGB")))
