"""What a trainer may learn from. Labels that are hidden from it are not in here at all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.stored import StoredImages


@dataclass(frozen=True)
class Lesson:
    """Labelled images, any that are set aside to choose the best weights, and the pool."""

    labelled: StoredImages
    validation: StoredImages
    pool: StoredImages

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(np.unique((self.labelled + self.validation).labels).tolist())

    def targets(self, images: StoredImages) -> NDArray[np.int32]:
        return np.searchsorted(self.classes, images.labels).astype(np.int32)
