"""The recipe `earth-scratch`."""

import keras
import numpy as np
from keras import layers

from rgkeras.arrays import Array, Tensor
from rgkeras.augment.random_scene_view import RandomSceneView
from rgkeras.diagnostics.neighbours import unit
from rgkeras.heads.cross_validation import Fit
from rgkeras.heads.ridge import Linear
from rgkeras.heads.spreading import HeadFitter
from rgkeras.heads.whitening import fit_whitening
from rgkeras.networks.heads import fitted_dense, whitened
from rgkeras.networks.scene import SCRATCH, scene_encoder
from rgkeras.recipes.earth_scratch.recipe import EarthScratch
from rgkeras.training.frozen_trainer import MOST_POOL, FrozenTrainer
from rgkeras.training.network_trainer import in_batches
from rgkeras.training.scene_trainer import SceneTrainer
from rgkeras.training.sets.stored import StoredImages


class EarthScratchTrainer(FrozenTrainer[EarthScratch], SceneTrainer[EarthScratch]):
    whitening: Linear

    def new_encoder(self) -> keras.Model:
        return scene_encoder(len(self.preparation.bands), SCRATCH)

    def contrastive_view(self) -> keras.Layer:
        # Small crops are cheap, and at the whole image's own scale.
        return self._view(1 / 3, (0.25, 0.6))

    def _view(self, side: float, crop: tuple[float, float]) -> keras.Layer:
        grey = 0.2 if len(self.preparation.bands) == 3 else 0  # Spectra are worth keeping.
        return RandomSceneView(round(side * self.preparation.size), crop, grey=grey)

    def projector(self) -> keras.Model:
        hidden = layers.Dense(256, use_bias=False), layers.BatchNormalization(momentum=0.9)
        return keras.Sequential([*hidden, layers.ReLU(), layers.Dense(128)])

    def embed(self, images: StoredImages) -> Array:
        """Whitening is fitted to these images, and stays so until the next call."""
        features = super().embed(images)
        widths = [block.shape[1] for block in self.summaries.layers[-1].input]
        sample = np.random.default_rng(0).permutation(len(features))[:MOST_POOL]
        self.whitening = fit_whitening(
            features[sample], widths, [1] * len(widths), self.recipe.width
        )
        return unit(self.whitening(features))

    def pretrain(self, images: StoredImages, probe: StoredImages) -> None:
        super().pretrain(images, probe)
        self.embed(images.sample(MOST_POOL))  # Leaves the whitening fitted to these.

    def embedding_of(self, pixels: Tensor) -> Tensor:
        return whitened(super().embedding_of(pixels), self.whitening)

    def head_inputs(self, images: StoredImages, labels: int) -> Array:
        return self.embed(images)

    def strong_inputs(self, images: StoredImages) -> Array:
        view = self._view(2 / 3, (0.5, 0.8))
        strong = in_batches(lambda x: self.summaries(view(x), training=False))(images)
        return unit(self.whitening(strong))

    def first_heads(
        self, images: StoredImages, inputs: Array, labels: Array, classes: int
    ) -> list[Fit]:
        return HeadFitter(inputs, labels, classes, self.recipe).fits()

    def as_network(self, head: Linear) -> keras.Model:
        embedding = keras.Input((len(head.kernel),))
        return keras.Model(embedding, fitted_dense(embedding, head), name="head")
