"""Which labels a run learns from, and whether they are a fair sample."""

from dataclasses import dataclass

import numpy as np

from rgkeras.data.image_set import ImageSet
from rgkeras.diagnostics.picking import Picked
from rgkeras.errors import InputError
from rgkeras.training.sets.splits import drawn
from rgkeras.training.sets.stored import StoredImages


@dataclass(frozen=True)
class Picking:
    """What the user asked, and said, of the labels.

    Attributes:
        count: How many of DATA's labels to keep; None for all.
        random: They are, or are to be, drawn uniformly at random.
        is_census: DATA is a published data set, with all its labels.
        drops_classes: Labels of some classes are left out, while the pool may hold such images.
    """

    count: int | None
    choose: bool
    random: bool
    is_census: bool
    drops_classes: bool

    def __post_init__(self) -> None:
        if self.choose and self.count is None:
            raise InputError("--choose needs a number of labels; add --labels N.")
        if self.choose and self.random:
            raise InputError("--choose and --random contradict each other; give one of them.")

    def draw(self, known: StoredImages, seed: int) -> StoredImages:
        """None yet, if they are to be chosen."""
        if self.choose or self.count is None:
            return known.subset(slice(0)) if self.choose else known
        if not self.random:
            return drawn(known, self.count, seed)
        rows = np.random.default_rng(seed).permutation(len(known))[: self.count]
        return known.subset(np.sort(rows))

    def verdict(self, images: ImageSet) -> tuple[Picked, list[str]]:
        """How the labels were picked, and the ids of the images whose labels are a fair sample.

        A label is one only if something says so. Its own `picked` outranks the option.
        """
        ways = np.where(images.picked == "", "random" if self.random else "", images.picked)
        ways, ids = ways[images.is_labelled], images.ids[images.is_labelled]
        is_random, is_chosen = ways == "random", ~np.isin(ways, ["", "random"])
        is_stratified = self.count is not None and not self.random
        if self.choose or (is_chosen.any() and (is_stratified or not is_random.any())):
            return Picked.CHOSEN, []
        if is_stratified or (self.drops_classes and is_random.all()):
            return Picked.BY_CLASS, []
        if is_random.any() and not self.drops_classes:
            return Picked.RANDOM if is_random.all() else Picked.PARTLY_RANDOM, ids[
                is_random
            ].tolist()
        return Picked.BY_CLASS if self.is_census else Picked.AS_GIVEN, []
