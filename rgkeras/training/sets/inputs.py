"""Reading a run's images once, and keeping the test images out of the rest."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rgkeras.arrays import linked_groups
from rgkeras.console import counted, log, progress
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Status
from rgkeras.data.likeness import fingerprints, pairs_of_copies
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.source_sets import on_the_map
from rgkeras.errors import InputError
from rgkeras.heads.point_classes import point_classes
from rgkeras.inference.scan import Tally
from rgkeras.parallel import in_order
from rgkeras.training.sets.leaks import duplicates_of
from rgkeras.training.sets.stored import PixelFile, StoredImages

_MOST_POINTS = 2000


@dataclass(frozen=True)
class Inputs:
    """DATA, the pool if one was named, and the test set, all prepared and on disk.

    Attributes:
        left_out: How many images were dropped, by reason.
        digest: Of all pixels, labels and groups. It does not depend on any name.
        originals: A number for each of DATA's images. Labelled copies of one image share it.
    """

    data: StoredImages
    named_pool: StoredImages | None
    test: StoredImages
    left_out: dict[str, int]
    digest: str
    originals: Rows

    def hidden_from(self, seen: StoredImages) -> StoredImages:
        """DATA's labelled images that are neither among these, nor copies of them."""
        met = self.originals[np.isin(self.data.rows, seen.rows)]
        return self.data.subset(~np.isin(self.originals, met)).labelled()


def read_inputs(
    data: ImageSet, pools: Sequence[ImageSet], test: ImageSet | None, preparation: Preparation
) -> Inputs:
    file = PixelFile(preparation.shape)
    left_out: Counter[str] = Counter()
    test = test and on_the_map(test)
    held = _store(test, file, preparation) if test else None

    def usable(images: ImageSet) -> StoredImages:
        images = _thinned(images)
        listed, images = len(images), on_the_map(images)
        left_out.update([Status.OFF_MAP.value] * (listed - len(images)))
        stored = _store(images, file, preparation)
        kept = stored.with_pixels()
        left_out.update(stored.without(kept).status.tolist())
        if test and held:
            copies = stored.subset(duplicates_of(test, held, images, stored)).with_pixels()
            if len(copies):
                log.info(
                    f"Dropped {len(copies):,} {images.noun} of {images.name} that are test images."
                )
                left_out["duplicate_of_test"] += len(copies)
            kept = kept.without(copies)
        if not len(kept):
            raise InputError(f"{images.name} has no image left to train on: {counted(left_out)}.")
        return kept

    own = usable(data)
    others = [usable(pool).without_labels() for pool in pools]
    pool = sum(others[1:], others[0]) if others else None
    tested = own.subset(slice(0)) if held is None else held.with_pixels().labelled()
    if test and not len(tested):
        raise InputError(f"{test.name} has no labelled image to test on; use class folders.")

    digest = hashlib.sha256(file.digest().encode())
    for part in (own, pool or own.subset(slice(0)), tested):
        digest.update(repr((len(part), part.labels.tolist())).encode())
        digest.update(part.rows.tobytes() + part.groups.tobytes())
    own, originals = _with_copies_grouped(own)
    return Inputs(own, pool, tested, dict(left_out), digest.hexdigest(), originals)


def _thinned(images: ImageSet) -> ImageSet:
    """Each point brings thousands of pixels, so these show all that a scene holds."""
    if not images.is_of_points:
        return images
    return images[images.is_labelled | (images.rows % -(-len(images) // _MOST_POINTS) == 0)]


def fit_for_pool(images: StoredImages, preparation: Preparation) -> StoredImages:
    """Without their labels, the images that the model could give a label to."""
    welcome = [Status.OK, Status.UNRESOLVED] if preparation.knows_point_sources else [Status.OK]
    return images.subset(np.isin(images.status, welcome)).without_labels()


def knowing_point_sources(preparation: Preparation, labelled: StoredImages) -> Preparation:
    """Let the model label point sources if, and only if, most of some class's examples are."""
    classes = point_classes(labelled.labels, labelled.status == Status.UNRESOLVED)
    return replace(preparation, knows_point_sources=len(classes) > 0)


def _with_copies_grouped(images: StoredImages) -> tuple[StoredImages, Rows]:
    """Held out, a copy of a labelled image would be recognised, and not classified."""
    pairs = np.empty((0, 2), np.intp)
    if len(known := np.flatnonzero(images.labels != UNLABELLED)):
        prints = np.concatenate([*map(fingerprints, images.subset(known).chunks(64))])
        pairs = known[pairs_of_copies(prints)]
    names, groups = np.unique(images.groups, return_inverse=True)
    grouped = replace(images, groups=linked_groups(groups[pairs], len(names))[groups])
    return grouped, linked_groups(pairs, len(images))


def _store(images: ImageSet, file: PixelFile, preparation: Preparation) -> StoredImages:
    tally, rows, status = Tally(images.name), [], []
    with progress("Reading images", len(images)) as advance:
        for prepared in in_order(lambda chunk: chunk.read(preparation), images.chunks(128)):
            rows.append(file.append(prepared.pixels))
            status.append(prepared.status)
            tally.add(prepared.status, prepared.problems)
            advance(len(prepared.status))
    tally.report()
    own = np.concatenate(rows)
    groups = own if images.groups is None else own[np.unique(images.groups, return_inverse=True)[1]]
    return StoredImages(file, own, images.ids, images.labels, np.concatenate(status), groups)
