"""All that `radio` does with a few labels: the featuriser, and a kernel head on it."""

from collections.abc import Iterator
from typing import NamedTuple

import keras
import numpy as np

from rgkeras.arrays import Array, Tensor
from rgkeras.data.image_set import Status
from rgkeras.diagnostics.neighbours import unit
from rgkeras.heads.cross_validation import Fit
from rgkeras.heads.point_classes import with_points_apart
from rgkeras.heads.ridge import KernelFeatures, Linear, label_weights, ridge_head
from rgkeras.heads.whitening import whitening_for
from rgkeras.networks.heads import fitted_dense, whitened
from rgkeras.recipes.radio.network import WIDTH, PolarViews, embed_views, polar_encoder
from rgkeras.recipes.radio.random_view import RandomRadioView
from rgkeras.recipes.radio.recipe import VIEW_FIELDS, Radio
from rgkeras.recipes.radio.smoothing import are_large, smoothed
from rgkeras.training.frozen_trainer import FrozenTrainer
from rgkeras.training.network_trainer import in_batches
from rgkeras.training.sets.stored import StoredImages


class Copies(NamedTuple):
    """The head's inputs for altered copies of these rows of the labelled images, and the share of
    its label's weight that each gets."""

    rows: Array
    inputs: Array
    share: float


class KernelTrainer(FrozenTrainer[Radio]):
    whitening: Linear
    features: KernelFeatures

    def new_encoder(self) -> keras.Model:
        return polar_encoder(self.recipe.members)

    def embedding_of(self, pixels: Tensor) -> Tensor:
        return embed_views(self.encoder, PolarViews()(pixels), PolarViews.VIEWS)

    def contrastive_view(self) -> RandomRadioView:
        return RandomRadioView({name: getattr(self.recipe, name) for name in VIEW_FIELDS})

    def projector(self) -> keras.Model:
        """It only parts the members. With a real one, the embedding would keep the nuisances."""
        return keras.Sequential([keras.layers.Reshape((-1, WIDTH))])

    def head_inputs(self, images: StoredImages, labels: int) -> Array:
        embeddings = self.embed(images)
        self.whitening = whitening_for(labels, embeddings)
        spread = unit(self.whitening(embeddings))
        self.features = KernelFeatures(spread, self.recipe.curvature, labels)
        return self.features(spread)

    def _inputs_of(self, embeddings: Array) -> Array:
        return self.features(unit(self.whitening(embeddings)))

    def strong_inputs(self, images: StoredImages) -> Array:
        view = self.contrastive_view()
        return self._inputs_of(in_batches(lambda x: embed_views(self.encoder, view(x), 1))(images))

    def _copies(self, labelled: StoredImages, inputs: Array) -> Iterator[Copies]:
        recipe, every = self.recipe, np.arange(len(labelled))
        yield Copies(every, inputs[every], 1 - recipe.view_weight)
        # Without these, a head of many labels comes to rely on exact centring.
        if recipe.view_weight:
            yield Copies(every, self.strong_inputs(labelled), recipe.view_weight)
        large, copies = self.smoothed_copies(labelled)
        if len(large):
            yield Copies(large, self._inputs_of(self.embed(copies)), recipe.smoothed_weight)

    def smoothed_copies(self, labelled: StoredImages) -> tuple[Array, StoredImages]:
        """The rows of the large sources, and a smoothed copy of each.

        A survey lists a small source only if it is plainly a double, so its labels alone would
        teach that whatever spans few beams is one.
        """
        is_large = np.concatenate([*map(are_large, labelled.chunks())])
        rows = np.flatnonzero(is_large & bool(self.recipe.smoothed_weight))
        return rows, labelled.subset(rows).changed(smoothed)

    def first_heads(
        self, images: StoredImages, inputs: Array, labels: Array, classes: int
    ) -> list[Fit]:
        copies = list(self._copies(images.subset(slice(len(labels))), inputs))
        stacked = np.concatenate([each.inputs for each in copies])
        targets = np.concatenate([labels[each.rows] for each in copies])
        is_point = images.status == Status.UNRESOLVED

        def fit(held: Array) -> Linear:
            rows, weights = np.delete(np.arange(len(labels)), held), np.zeros(len(labels))
            weights[rows] = label_weights(labels[rows], classes)
            shared = np.concatenate([each.share * weights[each.rows] for each in copies])
            head = ridge_head(stacked, targets, shared, classes, self.recipe.ridge)
            return with_points_apart(head, inputs, is_point, labels, rows)

        return [fit]

    def as_network(self, head: Linear) -> keras.Model:
        embedding = keras.Input((len(self.features.likeness.kernel),))
        spread = whitened(embedding, self.whitening)
        kernels = keras.ops.exp(fitted_dense(spread, self.features.likeness))
        logits = fitted_dense(kernels, self.features.mixing.then(head))
        return keras.Model(embedding, logits, name="head")
