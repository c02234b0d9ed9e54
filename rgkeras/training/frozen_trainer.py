"""What `radio` and `earth-scratch` share: a head on frozen features, and if asked, FixMatch on it.

Training the featuriser further on a few labels does harm. Left frozen, it has seen no label, so
cross-validating the head is honest, and `train --from` takes seconds.
"""

from abc import abstractmethod

import keras
import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.heads.cross_validation import Fit, Validated, best_of, cross_validate
from rgkeras.heads.pseudo_labels import HeadFixMatch
from rgkeras.heads.ridge import Linear
from rgkeras.training.recipe import FrozenRecipe
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.simclr_trainer import SimCLRTrainer

MOST_POOL = 10_000


class FrozenTrainer[R: FrozenRecipe](SimCLRTrainer[R]):
    @abstractmethod
    def head_inputs(self, images: StoredImages, labels: int) -> Array:
        """What the head takes for each image. The first so many have `labels`."""

    @abstractmethod
    def strong_inputs(self, images: StoredImages) -> Array:
        """The same, for a strong view of each."""

    @abstractmethod
    def first_heads(
        self, images: StoredImages, inputs: Array, labels: Array, classes: int
    ) -> list[Fit]:
        """The usual head first. `labels` are those of the first rows; the others are the pool."""

    @abstractmethod
    def as_network(self, head: Linear) -> keras.Model:
        """From an embedding to logits."""

    def fit(self, subsets: Subsets) -> None:
        if not self.is_pretrained:
            self.pretrain(subsets.labelled.without_labels(), probe=subsets.labelled)
        labels, folds = subsets.targets(subsets.labelled), subsets.folds(self.seed)
        pool = subsets.pool.sample(MOST_POOL)
        with self.seeded(2):
            images = subsets.labelled + pool
            inputs = self.head_inputs(images, len(labels))
            fits = self.first_heads(images, inputs, labels, len(subsets.classes))
            chosen = best_of(fits, inputs, labels, folds)
            if len(pool) and self.recipe.fixmatch != "never":
                chosen = self._with_fixmatch(chosen, inputs, pool, labels, folds)
        self.out_of_fold = chosen.probabilities
        self.head = self.as_network(chosen.head)

    def _with_fixmatch(
        self, first: Validated, inputs: Array, pool: StoredImages, labels: Array, folds: list[Array]
    ) -> Validated:
        recipe, count, strong = self.recipe, len(labels), self.strong_inputs(pool)
        fixmatch = HeadFixMatch(
            inputs[count:], strong, recipe.ridge, recipe.threshold, recipe.pool_weight
        )

        def fit(held: Array) -> Linear:
            kept = np.delete(np.arange(count), held)
            return fixmatch.refit(first.fit(held), inputs[kept], labels[kept])

        second = cross_validate(fit, inputs, labels, folds)
        is_kept = recipe.fixmatch == "always" or second.beats(first)
        self.findings["fixmatch"] = "kept" if is_kept else "stepped back"
        if not is_kept:
            log.info("FixMatch's pseudo-labels did not clearly help, so they are left out.")
        return second if is_kept else first
