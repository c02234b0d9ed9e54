"""What `radio` and `earth-scratch` share: a head on frozen features, then FixMatch on that head.

Training the featuriser further on a few labels gains nothing. Left frozen, it has seen no label,
so cross-validating the head is honest, and `train --from` takes seconds.
"""

from abc import abstractmethod

import keras
import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.heads.cross_validation import Fit, best_of, cross_validate
from rgkeras.heads.pseudo_labels import HeadFixMatch
from rgkeras.heads.ridge import Linear
from rgkeras.training.recipe import FrozenRecipe
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.simclr_trainer import SimCLRTrainer

MOST_POOL = 10_000


class FrozenTrainer[R: FrozenRecipe](SimCLRTrainer[R]):
    @abstractmethod
    def head_inputs(self, images: StoredImages, labels: int) -> tuple[Array, Array]:
        """What the head takes, for each image and for a strong view of it. The first so many
        images have `labels`."""

    @abstractmethod
    def first_heads(self, weak: Array, strong: Array, labels: Array, classes: int) -> list[Fit]:
        """The usual head first. `labels` are those of the first rows; the others are the pool."""

    @abstractmethod
    def as_network(self, head: Linear) -> keras.Model:
        """From an embedding to logits."""

    def fit(self, subsets: Subsets) -> None:
        if not self.is_pretrained:
            self.pretrain(subsets.labelled.without_labels(), probe=subsets.labelled)
        recipe, labels, count = (
            self.recipe,
            subsets.targets(subsets.labelled),
            len(subsets.labelled),
        )
        with self.seeded(2):
            images = subsets.labelled + subsets.pool.sample(MOST_POOL)
            weak, strong = self.head_inputs(images, count)
        fits = self.first_heads(weak, strong, labels, len(subsets.classes))
        folds = subsets.folds(self.seed)
        chosen = first = best_of(fits, weak, labels, folds)
        fixmatch = HeadFixMatch(
            weak[count:], strong[count:], recipe.ridge, recipe.threshold, recipe.pool_weight
        )

        def second(held: Array) -> Linear:
            kept = np.delete(np.arange(count), held)
            return fixmatch.refit(first.fit(held), weak[kept], labels[kept])

        if len(subsets.pool) and recipe.fixmatch != "never":
            other = cross_validate(second, weak, labels, folds)
            is_kept = recipe.fixmatch == "always" or other.beats(chosen)
            chosen = other if is_kept else chosen
            self.findings["fixmatch"] = "kept" if is_kept else "stepped back"
            if not is_kept:
                log.info("FixMatch's pseudo-labels did not clearly help, so they are left out.")
        self.out_of_fold = chosen.probabilities
        self.head = self.as_network(chosen.head)
