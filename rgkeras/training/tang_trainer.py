"""The recipe `tang-fixmatch`."""

import keras
import numpy as np

from rgkeras.augment import Chain, DiscMask, RandAugment, RandomOrientation
from rgkeras.data.stored import StoredImages
from rgkeras.methods import FixMatch, Supervised
from rgkeras.methods.method import Tensor
from rgkeras.networks.tang import tang_encoder, tang_head
from rgkeras.recipes.tang_fixmatch import TangFixMatch
from rgkeras.training.lesson import Lesson
from rgkeras.training.network_trainer import NetworkTrainer


class TangTrainer(NetworkTrainer[TangFixMatch]):
    def teach(self, lesson: Lesson) -> None:
        with self.seeded():
            method = self.new_method(lesson)
            optimizer = keras.optimizers.Adam(self.recipe.learning_rate, epsilon=1e-8)
            self.teach_network(method, lesson, self.recipe, optimizer)

    def new_method(self, lesson: Lesson) -> Supervised:
        recipe = self.recipe
        moments = _mean_and_deviation((lesson.labelled + lesson.pool).sample(20_000))
        self.encoder = tang_encoder(self.preparation.shape, *moments)
        self.head = tang_head(self.encoder.output_shape[-1], len(lesson.classes))
        network = keras.Sequential([self.encoder, self.head])
        weak, operations = self._views()
        if not len(lesson.pool):
            return Supervised(network, weak)
        strong = Chain([weak, operations])
        return FixMatch(
            network, weak, strong, recipe.threshold, recipe.pool_weight, recipe.pool_ratio
        )

    def embedding_of(self, pixels: Tensor) -> Tensor:
        return self.encoder(DiscMask(self._radius)(pixels))

    @property
    def _radius(self) -> float:
        side = self.preparation.size
        return min(self.recipe.mask_radius * side / 150, (side - 1) / 2)

    def _views(self) -> tuple[keras.Layer, keras.Layer]:
        if self.recipe.augment == "rgkeras":
            return RandomOrientation(self._radius), RandAugment()
        from rgkeras.augment.keras_cv_views import strong_operations, weak_view

        self.compiles = False
        return Chain([weak_view(), DiscMask(self._radius)]), strong_operations()


def _mean_and_deviation(images: StoredImages) -> tuple[float, float]:
    counts = sum(np.bincount(chunk.ravel(), minlength=256) for chunk in images.chunks())
    levels = np.arange(256)
    mean = np.average(levels, weights=counts)
    return float(mean), float(np.sqrt(np.average((levels - mean) ** 2, weights=counts))) or 1.0
