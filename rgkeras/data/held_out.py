"""The test set that goes with DATA: a data set's test split, or a folder's `test/`."""

from pathlib import Path

from rgkeras.console import log
from rgkeras.data.image_set import ImageSet
from rgkeras.data.named.packs import test_split
from rgkeras.data.open import Data, Labels, open_shared
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation


def without_test(images: ImageSet) -> ImageSet:
    """The images that may be learnt from."""
    if not _is_split(images):
        return images
    log.info(f"The {images.is_test.sum():,} test images of {images.name} are kept apart.")
    return images[~images.is_test]


def own_test_set(data: Data, images: ImageSet, options: DataOptions) -> ImageSet | None:
    """The labelled test set, if there is one, of DATA that was opened as `images`."""
    split = _named_split(data)
    return open_shared(split, None, None, options) if split else _test_folder(images)


def open_test_set(
    data: Data, labels: Labels | None, preparation: Preparation, options: DataOptions
) -> ImageSet:
    """DATA's own test set, or else all of DATA. The options are as for `open_shared`."""
    images = open_shared(_named_split(data) or data, labels, preparation, options, to_score=True)
    return _test_folder(images) or images


def is_named(data: Data) -> bool:
    """Whether DATA is a data set's name. A path of that name wins."""
    return isinstance(data, str) and not Path(data).exists()


def _named_split(data: Data) -> str | None:
    return test_split(str(data)) if is_named(data) else None


def _test_folder(images: ImageSet) -> ImageSet | None:
    if not (_is_split(images) and images.is_labelled[images.is_test].any()):
        return None
    return images[images.is_test].with_note("its test folder")


def _is_split(images: ImageSet) -> bool:
    return bool(images.is_test.any() and not images.is_test.all())
