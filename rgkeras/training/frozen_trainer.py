"""What `radio` and `earth-scratch` share: a head on frozen features, then FixMatch on that head.

Training the featuriser further on a few labels gains nothing. Left frozen, it has seen no label,
so cross-validating the head is honest, and `train --from` takes seconds.
"""

from abc import abstractmethod
from functools import cache
from typing import TypeVar

import keras
import numpy as np

from rgkeras.console import log
from rgkeras.data.stored import StoredImages
from rgkeras.diagnostics.metrics import Array
from rgkeras.recipes.recipe import FrozenRecipe
from rgkeras.search.pseudo_labels import HeadFixMatch
from rgkeras.search.ridge import Linear
from rgkeras.training.cross_validation import Fit, cross_validate
from rgkeras.training.lesson import Lesson
from rgkeras.training.simclr_trainer import SimCLRTrainer

R = TypeVar("R", bound=FrozenRecipe)

MOST_POOL = 10_000


class FrozenTrainer(SimCLRTrainer[R]):
    @abstractmethod
    def head_inputs(self, images: StoredImages, labels: int) -> tuple[Array, Array]:
        """What the head takes, for each image and for a strong view of it. The first so many
        images have `labels`."""

    @abstractmethod
    def first_head(self, weak: Array, strong: Array, labels: Array, classes: int) -> Fit:
        """`labels` are those of the first rows. The other rows are the pool."""

    @abstractmethod
    def as_network(self, head: Linear) -> keras.Model:
        """From an embedding to logits."""

    def teach(self, lesson: Lesson) -> None:
        if not self.is_pretrained:
            self.pretrain(lesson.labelled.without_labels(), probe=lesson.labelled)
        labels, count = lesson.targets(lesson.labelled), len(lesson.labelled)
        with self.seeded(2):
            images = lesson.labelled + lesson.pool.sample(MOST_POOL)
            weak, strong = self.head_inputs(images, count)
        fit = self.first_head(weak, strong, labels, len(lesson.classes))
        remembered = cache(lambda held: fit(np.array(held, int)))
        fixmatch = HeadFixMatch(weak[count:], strong[count:], self.recipe)

        def first(held: Array) -> Linear:
            return remembered(tuple(held))

        def second(held: Array) -> Linear:
            kept = np.delete(np.arange(count), held)
            return fixmatch.refit(first(held), weak[kept], labels[kept])

        chosen = cross_validate(first, weak, lesson, self.seed)
        if len(lesson.pool) and self.recipe.fixmatch != "never":
            other = cross_validate(second, weak, lesson, self.seed)
            is_kept = self.recipe.fixmatch == "always" or other.beats(chosen)
            chosen = other if is_kept else chosen
            self.findings["fixmatch"] = "kept" if is_kept else "stepped back"
            if not is_kept:
                log.info("FixMatch's pseudo-labels did not clearly help, so they are left out.")
        self.out_of_fold = chosen.probabilities
        self.head = self.as_network(chosen.head)
