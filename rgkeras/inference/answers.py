"""A model's answers for a whole image set, in a few bytes an image."""

from collections.abc import Sequence

import numpy as np

from rgkeras.data.image_set import Rows, Status
from rgkeras.inference.scan import Scanned

_STATUSES = np.array(sorted(Status), "U16")


class Answers:
    """Filled in order, then read in any. Place −1 is for no image, and is `blank`."""

    def __init__(self, count: int, classes: Sequence[str]) -> None:
        self.classes, self._added = classes, 0
        self._probabilities = np.full((count + 1, len(classes)), np.nan, np.float32)
        self._novelty = np.full(count + 1, np.nan, np.float32)
        self._codes = np.full(count + 1, _STATUSES.searchsorted(Status.BLANK), np.uint8)

    def add(self, scanned: Scanned) -> None:
        places = slice(self._added, self._added + len(scanned.status))
        self._probabilities[places], self._novelty[places] = scanned.probabilities, scanned.novelty
        self._codes[places], self._added = _STATUSES.searchsorted(scanned.status), places.stop

    def __getitem__(self, places: Rows) -> Scanned:
        """With no embeddings and no problems."""
        nothing, status = np.empty(0), _STATUSES[self._codes[places]]
        probabilities, novelty = self._probabilities[places], self._novelty[places]
        return Scanned(probabilities, nothing, novelty, status, nothing.astype(str))

    def least_sure_first(self, status: Status, likeliest: str | None = None) -> Rows:
        """The places of the images with this status and, if one is given, this likeliest class."""
        places = np.flatnonzero(self._codes[:-1] == _STATUSES.searchsorted(status))
        if likeliest is not None:
            places = places[self._probabilities[places].argmax(1) == self.classes.index(likeliest)]
        return places[np.argsort(self._probabilities[places].max(axis=1), kind="stable")]
