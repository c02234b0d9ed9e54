"""The recipe `radio`."""

from typing import NamedTuple

import keras
import numpy as np

from rgkeras.arrays import Array, Tensor
from rgkeras.data.image_set import Status
from rgkeras.heads.cross_validation import Fit
from rgkeras.heads.point_classes import with_points_apart
from rgkeras.heads.ridge import KernelFeatures, Linear, label_weights, ridge_head
from rgkeras.networks.heads import fitted_dense
from rgkeras.recipes.radio.network import WIDTH, PolarViews, embed_views, polar_encoder
from rgkeras.recipes.radio.random_view import RandomRadioView
from rgkeras.recipes.radio.recipe import VIEW_FIELDS, Radio
from rgkeras.recipes.radio.smoothing import are_large, smoothed
from rgkeras.training.frozen_trainer import FrozenTrainer
from rgkeras.training.network_trainer import in_batches
from rgkeras.training.sets.stored import StoredImages


class Copies(NamedTuple):
    """The head's inputs for altered copies of these rows of the labelled images."""

    rows: Array
    inputs: Array


class RadioTrainer(FrozenTrainer[Radio]):
    features: KernelFeatures
    smoothed: Copies | None
    is_point: Array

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
        self.smoothed = self._smoothed_copies(images.subset(slice(labels)))
        self.is_point = images.status == Status.UNRESOLVED
        return self.features(weak), self.features(strong)

    def _smoothed_copies(self, labelled: StoredImages) -> Copies | None:
        """A survey lists a small source only if it is plainly a double, so its labels alone would
        teach that whatever spans few beams is one."""
        if not self.recipe.smoothed_weight:
            return None
        if not len(rows := np.flatnonzero(np.concatenate([*map(are_large, labelled.chunks())]))):
            return None
        return Copies(rows, self.features(self.embed(labelled.subset(rows).changed(smoothed))))

    def first_heads(self, weak: Array, strong: Array, labels: Array, classes: int) -> list[Fit]:
        """Without the strong views, a head of many labels comes to rely on exact centring."""
        recipe, every = self.recipe, np.arange(len(labels))
        shares = [
            (Copies(every, weak[every]), 1 - recipe.view_weight),
            (Copies(every, strong[every]), recipe.view_weight),
            *([(self.smoothed, recipe.smoothed_weight)] if self.smoothed else []),
        ]
        inputs = np.concatenate([copies.inputs for copies, _ in shares])
        targets = np.concatenate([labels[copies.rows] for copies, _ in shares])

        def fit(held: Array) -> Linear:
            rows, weights = np.delete(every, held), np.zeros(len(labels))
            weights[rows] = label_weights(labels[rows], classes)
            parts = [share * weights[copies.rows] for copies, share in shares]
            head = ridge_head(inputs, targets, np.concatenate(parts), classes, recipe.ridge)
            return with_points_apart(head, weak, self.is_point, labels, rows)

        return [fit]

    def as_network(self, head: Linear) -> keras.Model:
        embedding = keras.Input((len(self.features.likeness.kernel),))
        kernels = keras.ops.exp(fitted_dense(embedding, self.features.likeness))
        logits = fitted_dense(kernels, self.features.mixing.then(head))
        return keras.Model(embedding, logits, name="head")
