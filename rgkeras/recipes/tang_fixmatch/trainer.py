"""The recipe `tang-fixmatch`."""

import keras
import numpy as np

from rgkeras.arrays import Tensor
from rgkeras.augment import Chain, DiscMask, RandAugment, RandomOrientation
from rgkeras.methods import FixMatch, Supervised
from rgkeras.networks.tang import tang_encoder, tang_head
from rgkeras.recipes.tang_fixmatch.recipe import TangFixMatch
from rgkeras.training.network_trainer import NetworkTrainer
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets


class TangFixMatchTrainer(NetworkTrainer[TangFixMatch]):
    def fit(self, subsets: Subsets) -> None:
        with self.seeded():
            method = self.new_method(subsets)
            optimizer = keras.optimizers.Adam(self.recipe.learning_rate, epsilon=1e-8)
            self.fit_network(method, subsets, self.recipe, optimizer)

    def new_method(self, subsets: Subsets) -> Supervised:
        recipe = self.recipe
        moments = _mean_and_deviation((subsets.labelled + subsets.pool).sample(20_000))
        self.encoder = tang_encoder(self.preparation.shape, *moments)
        self.head = tang_head(self.encoder.output_shape[-1], len(subsets.classes))
        network = keras.Sequential([self.encoder, self.head])
        weak, operations = self._views()
        if not len(subsets.pool):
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
