"""The recipe `radio`."""

import keras
import numpy as np

from rgkeras.arrays import Array, Tensor
from rgkeras.heads.cross_validation import Fit
from rgkeras.heads.ridge import KernelFeatures, Linear, label_weights, ridge_head
from rgkeras.networks.heads import fitted_dense
from rgkeras.recipes.radio.network import WIDTH, PolarViews, embed_views, polar_encoder
from rgkeras.recipes.radio.random_view import RandomRadioView
from rgkeras.recipes.radio.recipe import VIEW_FIELDS, Radio
from rgkeras.recipes.radio.smoothing import are_large, smoothed
from rgkeras.training.frozen_trainer import FrozenTrainer
from rgkeras.training.network_trainer import in_batches
from rgkeras.training.sets.stored import StoredImages


class RadioTrainer(FrozenTrainer[Radio]):
    def new_encoder(self) -> keras.Model:
        return polar_encoder(self.recipe.members)

    def embedding_of(self, pixels: Tensor) -> Tensor:
        return embed_views(self.encoder, PolarViews()(pixels), PolarViews.VIEWS)

    def contrastive_view(self) -> RandomRadioView:
        return RandomRadioView({name: getattr(self.recipe, name) for name in VIEW_FIELDS})

    def projector(self) -> keras.Model:
        """It only parts the members. With a real one, the embedding would keep the nuisances."""
        return keras.Sequential([keras.layers.Reshape((-1, WIDTH))])

    def head_inputs(self, images: StoredImages, labels: int) -> tuple[Array, Array]:
        view, weak = self.contrastive_view(), self.embed(images)
        strong = in_batches(lambda x: embed_views(self.encoder, view(x), 1))(images)
        self.features = KernelFeatures(weak, self.recipe.curvature, labels)
        self._smooth(images.subset(slice(labels)))
        return self.features(weak), self.features(strong)

    def _smooth(self, labelled: StoredImages) -> None:
        """A survey lists a small source only if it is plainly a double, so its labels alone would
        teach that whatever spans few beams is one."""
        self.large = np.flatnonzero(np.concatenate([*map(are_large, labelled.chunks())]))
        self.smoothed = np.empty((0, len(self.features.mixing.bias)), np.float32)
        if len(self.large):
            self.smoothed = self.features(self.embed(labelled.subset(self.large).changed(smoothed)))

    def first_heads(self, weak: Array, strong: Array, labels: Array, classes: int) -> list[Fit]:
        """Without the strong views, a head of many labels comes to rely on exact centring."""
        shares = 1 - self.recipe.view_weight, self.recipe.view_weight
        inputs = np.concatenate([weak[: len(labels)], strong[: len(labels)], self.smoothed])
        targets = np.concatenate([labels, labels, labels[self.large]])

        def fit(held: Array) -> Linear:
            rows = np.delete(np.arange(len(labels)), held)
            weights = np.zeros(len(labels))
            weights[rows] = label_weights(labels[rows], classes)
            parts = [*np.outer(shares, weights), self.recipe.smoothed_weight * weights[self.large]]
            return ridge_head(inputs, targets, np.concatenate(parts), classes, self.recipe.ridge)

        return [fit]

    def as_network(self, head: Linear) -> keras.Model:
        embedding = keras.Input((len(self.features.likeness.kernel),))
        kernels = keras.ops.exp(fitted_dense(embedding, self.features.likeness))
        logits = fitted_dense(kernels, self.features.mixing.then(head))
        return keras.Model(embedding, logits, name="head")
