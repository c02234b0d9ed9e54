"""What the recipes that train their own network have in common."""

import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rgkeras.arrays import Array, Tensor
from rgkeras.errors import InputError
from rgkeras.inference.run_folder import RunFolder
from rgkeras.methods import FixMatch, Supervised
from rgkeras.methods.batches import batches
from rgkeras.training import devices
from rgkeras.training.board import write_views
from rgkeras.training.recipe import Descent, NetworkRecipe
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.stage import Stage
from rgkeras.training.to_onnx import to_onnx
from rgkeras.training.trainer import Trainer


class NetworkTrainer[R: NetworkRecipe](Trainer[R]):
    """The model is an encoder and a head. Subclasses say which, and how they are trained."""

    encoder: keras.Model
    head: keras.Model | None = None
    # keras-cv's geometric layers have no XLA kernels.
    compiles = True

    def seeded(self, offset: int = 0) -> AbstractContextManager[None]:
        """Begin a stage. Its draws depend on the seed alone, not on what ran before it."""
        keras.utils.set_random_seed(1000 * self.seed + offset)
        # keras-cv asks for this generator, which deterministic TensorFlow will not make unseeded.
        tf.random.set_global_generator(tf.random.Generator.from_seed(self.seed))
        if devices.has_gpu():
            tf.config.experimental.enable_op_determinism()
        return devices.on_devices(self.recipe.precision)

    def embedding_of(self, pixels: Tensor) -> Tensor:
        """The finished model's path from uint8 pixels to an embedding, on symbolic tensors."""
        return self.encoder(keras.ops.cast(pixels, "float32"))

    def logits_of(self, pixels: Tensor, embedding: Tensor) -> Tensor:
        """The rest of that path, once there is a head."""
        assert self.head is not None
        return self.head(embedding)

    def run_stage(self, stage: Stage, optimizer: keras.Optimizer) -> None:
        devices.compile_for_devices(stage.method, optimizer, self.compiles)
        self.histories[stage.name] = stage.run(self.run)

    def fit_network(
        self, method: Supervised, subsets: Subsets, schedule: Descent, optimizer: keras.Optimizer
    ) -> None:
        """Train on the labels, and on the pool if `method` is FixMatch.

        The weights that are kept are the best on the validation images, if there are any, and else
        the last.
        """
        images, labels = subsets.labelled, subsets.targets(subsets.labelled)
        size = devices.even_batch(min(schedule.batch_size, len(images)))
        fixmatch = isinstance(method, FixMatch)
        name = "fixmatch" if fixmatch else "supervised"

        def stream(start: int) -> tf.data.Dataset:
            if isinstance(method, FixMatch):
                return method.batches(images, labels, subsets.pool, size, self.seed, start)
            return batches((images, labels), size, self.seed, start)

        predict, truth = in_batches(method), subsets.targets(subsets.validation)

        def validate(epochs: int) -> dict[str, float]:
            if not len(truth):
                return {}
            probabilities = predict(subsets.validation)
            return {
                "validation_accuracy": np.mean(probabilities.argmax(axis=1) == truth),
                "validation_loss": -np.log(
                    probabilities[np.arange(len(truth)), truth] + 1e-12
                ).mean(),
            }

        views = (
            {"weak": method.view, "strong": method.strong} if fixmatch else {"weak": method.view}
        )
        self.show_views(name, images, views)
        best = "validation_accuracy" if len(truth) else None
        steps = -(-len(images) // size)
        stage = Stage(name, method, stream, schedule.epochs, steps, validate, best)
        self.run_stage(stage, optimizer)

    def show_views(self, stage: str, images: StoredImages, views: dict[str, keras.Layer]) -> None:
        originals = images.sample(13)[:]
        panels = {name: view(originals, training=True).numpy() for name, view in views.items()}
        write_views(
            self.run.tensorboard / stage, {"original": originals, **panels}, self.preparation
        )

    def finish(self) -> tuple[Any, Any]:
        for network in filter(None, (self.encoder, self.head)):
            devices.to_float32(network)
        with devices.on_devices("float32"):
            pixels = keras.Input(self.preparation.shape, dtype="uint8", name="image")
            outputs = {"embedding": self.embedding_of(pixels)}
            if self.head is not None:
                logits = self.logits_of(pixels, outputs["embedding"])
                outputs["probabilities"] = keras.layers.Softmax()(logits)
            model = keras.Model(pixels, outputs)
        return model, to_onnx(model)


def in_batches(model: Callable[[Tensor], Tensor]) -> Callable[[StoredImages], Array]:
    """`model.predict`, without the tenth of a second that it costs to set up each call."""
    compiled = tf.function(
        lambda x: tf.cast(model(x), tf.float32), reduce_retracing=True, autograph=False
    )
    return lambda images: np.concatenate([compiled(chunk) for chunk in images.chunks(128)])


def load_keras_model(run: RunFolder) -> keras.Model:
    try:
        return keras.saving.load_model(run.keras_model, compile=False, safe_mode=True)
    except ValueError, TypeError, OSError, zipfile.BadZipFile:
        raise InputError(
            f"{run.keras_model} is damaged or is not an rgkeras model; copy or train it again."
        ) from None
