"""The training methods, in a few lines each that run on any of Keras's backends.

The views, networks and losses are the recipes' own. The methods that join them need TensorFlow.
"""

import runpy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
from keras import layers, ops

import rgkeras
from rgkeras.arrays import Tensor
from rgkeras.augment import Chain, RandAugment, RandomOrientation
from rgkeras.augment.operations import OPERATIONS, Operation
from rgkeras.augment.random_scene_view import RandomSceneView
from rgkeras.networks.scene import SCRATCH, scene_encoder
from rgkeras.networks.tang import tang_encoder, tang_head
from rgkeras.recipes.radio.network import WIDTH, polar_encoder
from rgkeras.recipes.radio.random_view import RandomRadioView
from rgkeras.recipes.tang_fixmatch.recipe import TangFixMatch

# Importing it would import its package, and so TensorFlow.
LOSSES = runpy.run_path(str(Path(rgkeras.__file__).parent / "methods" / "losses.py"))
PUBLISHED = TangFixMatch()


class Step(keras.Model):
    """Its output is the loss. `view` is the strongest, and `network` takes what that makes."""

    def __init__(self, view: keras.Layer, *networks: keras.Layer) -> None:
        super().__init__(dtype="float32")
        self.view, self.network = view, keras.Sequential(networks)

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.network(keras.Input(self.view.compute_output_shape(input_shape)[1:]))

    def outputs(self, views: Tensor, training: bool = True) -> Tensor:
        return ops.cast(self.network(views, training=training), "float32")

    def compute_loss(self, x: Any, y: Any, y_pred: Tensor, sample_weight: Any) -> Tensor:
        return y_pred


class FixMatchStep(Step):
    """A batch is the labelled images, and then any of the pool."""

    def __init__(
        self, mean: float, deviation: float, operations: Sequence[type[Operation]] = OPERATIONS
    ) -> None:
        weak = RandomOrientation(PUBLISHED.mask_radius)
        strong = Chain([weak, RandAugment(operations=[each() for each in operations])])
        super().__init__(strong, tang_encoder(mean=mean, deviation=deviation), tang_head(256, 2))
        self.weak = weak

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.network(keras.Input(input_shape[1:]))

    def call(self, images: Tensor, labels: Tensor = None, training: bool = True) -> Tensor:
        """Outside training it gives logits."""
        if not training:
            return self.outputs(self.weak(images, training=False), training=False)
        known, pool = images[: PUBLISHED.batch_size], images[PUBLISHED.batch_size :]
        labels = ops.arange(len(known)) % 2 if labels is None else labels
        if len(pool):
            targets = LOSSES["pseudo_labels"](self.outputs(self.weak(pool)), PUBLISHED.threshold)
        logits = self.outputs(self.weak(known))
        loss = ops.mean(ops.sparse_categorical_crossentropy(labels, logits, from_logits=True))
        if len(pool):
            loss += LOSSES["pseudo_label_loss"](targets, self.outputs(self.view(pool)))
        return loss


class SimCLRStep(Step):
    def call(self, images: Tensor) -> Tensor:
        views = ops.concatenate([self.view(images) for _ in range(2)])
        return LOSSES["nt_xent"](*ops.split(self.outputs(views), 2), 0.2)


def radio_step() -> Step:
    return SimCLRStep(RandomRadioView(), polar_encoder(3), layers.Reshape((-1, WIDTH)))


def scene_step() -> Step:
    hidden = layers.Dense(256, use_bias=False), layers.BatchNormalization(), layers.ReLU()
    encoder = scene_encoder(3, SCRATCH)
    return SimCLRStep(RandomSceneView(32, (0.25, 0.6)), encoder, *hidden, layers.Dense(128))
