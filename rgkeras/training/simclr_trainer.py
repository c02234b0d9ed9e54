"""What the recipes that begin with SimCLR have in common."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.diagnostics.neighbours import effective_rank, neighbour_accuracy
from rgkeras.inference.run_folder import RunFolder
from rgkeras.methods import SimCLR
from rgkeras.methods.batches import batches
from rgkeras.training.board import write_projector
from rgkeras.training.devices import even_batch, to_float32
from rgkeras.training.network_trainer import NetworkTrainer, in_batches, load_keras_model
from rgkeras.training.recipe import SimCLRRecipe
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.stage import Stage
from rgkeras.training.trainer import Pretrainer

WATCHED_IMAGES, WATCHES = 1000, 5
COLLAPSED_RANK = 1.5


def one_cycle(peak: float, steps: int, weight_decay: float) -> keras.Optimizer:
    """AdamW, warming up for a twentieth of the steps and then falling along a cosine."""
    warm = steps // 20
    rate = keras.optimizers.schedules.CosineDecay(
        peak / 20 if warm else peak, steps - warm, warmup_target=peak, warmup_steps=warm
    )
    optimizer = keras.optimizers.AdamW(rate, weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return optimizer


class SimCLRTrainer[R: SimCLRRecipe](NetworkTrainer[R], Pretrainer[R]):
    is_pretrained = False

    def __post_init__(self) -> None:
        with self.seeded():
            self.encoder = self.new_encoder()

    @abstractmethod
    def new_encoder(self) -> keras.Model: ...

    @abstractmethod
    def contrastive_view(self) -> keras.Layer: ...

    def projector(self) -> keras.Model | None:
        return None

    def load(self, pretrained: RunFolder) -> None:
        self.encoder.set_weights(load_keras_model(pretrained).get_layer("encoder").get_weights())
        self._settle()

    def pretrain(self, images: StoredImages, probe: StoredImages) -> None:
        recipe = self.recipe
        size = even_batch(min(recipe.pretrain_batch_size, len(images)))
        steps = recipe.pretrain_epoch_steps
        probe = probe.sample(WATCHED_IMAGES)
        every = -(-recipe.pretrain_epochs // WATCHES)

        def watch(epochs: int) -> dict[str, float]:
            if len(probe) < 2 or (recipe.pretrain_epochs - epochs) % every:
                return {}
            (accuracy,) = neighbour_accuracy(self.embed(probe), probe.labels, 1)
            return {"neighbour_accuracy": accuracy}

        with self.seeded(1):
            view = self.contrastive_view()
            method = SimCLR(self.encoder, view, self.projector(), recipe.pretrain_temperature)
            self.show_views("simclr", images, {"first": view, "second": view})
            stage = Stage(
                "simclr",
                method,
                lambda start: batches((images,), size, self.seed, start),
                recipe.pretrain_epochs,
                steps,
                watch,
            )
            total = recipe.pretrain_epochs * steps
            self.run_stage(
                stage, one_cycle(recipe.pretrain_learning_rate, total, recipe.weight_decay)
            )
        self._settle()
        self._inspect(probe if len(probe) > 1 else images.sample(WATCHED_IMAGES))

    def _settle(self) -> None:
        """From here on, embeddings are those that the saved model will give."""
        self.is_pretrained = True
        to_float32(self.encoder)
        vars(self).pop("_embedder", None)

    def _inspect(self, images: StoredImages) -> None:
        embeddings = self.embed(images)
        write_projector(self.run.tensorboard, images, embeddings)
        self.findings["effective_rank"] = rank = effective_rank(embeddings)
        if rank < COLLAPSED_RANK:
            log.warning(
                f"The embedding has collapsed to {rank:.1f} directions, so images look alike; "
                "check that they differ, or lower pretrain_learning_rate with --set."
            )

    def embed(self, images: StoredImages) -> Array:
        return self._embedder(images)

    @cached_property
    def _embedder(self) -> Callable[[StoredImages], Any]:
        """A compiled function that embeds with whatever weights the encoder has when called."""
        return in_batches(self.featuriser())

    def featuriser(self) -> keras.Model:
        pixels = keras.Input(self.preparation.shape, dtype="uint8")
        return keras.Model(pixels, self.embedding_of(pixels))
