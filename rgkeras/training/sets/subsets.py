"""What a trainer may learn from. Labels that are hidden from it are not in here at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import class_order, places_in
from rgkeras.training.sets.splits import folds
from rgkeras.training.sets.stored import StoredImages

FOLDS = 10  # With fewer, each head lacks so many labels that it understates the accuracy.


@dataclass(frozen=True)
class Subsets:
    """Labelled images, any that are set aside to choose the best weights, and the pool.

    Attributes:
        random_ids: Those of the labelled images that were drawn uniformly at random.
    """

    labelled: StoredImages
    validation: StoredImages
    pool: StoredImages
    random_ids: Sequence[str] = ()

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return class_order((self.labelled + self.validation).labels)

    def targets(self, images: StoredImages) -> NDArray[np.int32]:
        return places_in(self.classes, images.labels).astype(np.int32)

    def folds(self, seed: int) -> list[NDArray[np.bool_]]:
        return folds(self.labelled.labels, self.labelled.groups, FOLDS, seed)
