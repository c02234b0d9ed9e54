"""The recipe `radio`: the kernel head, and beside it, if labels are many, fine-tuned networks."""

from functools import partial

import keras
import numpy as np
from scipy.special import softmax

from rgkeras.arrays import Array, Tensor
from rgkeras.console import log
from rgkeras.heads.calibration import fit_rescaling, losses
from rgkeras.heads.cross_validation import is_clear
from rgkeras.methods import Supervised
from rgkeras.methods.batches import batches
from rgkeras.recipes.radio import tuning
from rgkeras.recipes.radio.kernel_trainer import KernelTrainer
from rgkeras.recipes.radio.random_view import RandomRadioView
from rgkeras.recipes.radio.recipe import VIEW_FIELDS
from rgkeras.training.devices import even_batch, to_float32
from rgkeras.training.network_trainer import in_batches
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.simclr_trainer import one_cycle
from rgkeras.training.stage import Stage

_EPOCH_STEPS, _BATCH, _WEIGHT_DECAY = 50, 32, 0.3


class RadioTrainer(KernelTrainer):
    tuned: keras.Model | None = None
    scale: float  # Calibrates the sum of the head's logits and the tuned networks' mean.

    def fit(self, subsets: Subsets) -> None:
        super().fit(subsets)
        recipe, of_head, self.tuned = self.recipe, self.out_of_fold, None
        if of_head is None or not recipe.tune_epochs or len(of_head) < recipe.tune_labels:
            return
        log.info(f"Fine-tuning, as there are at least {recipe.tune_labels:,} labels.")
        labels = subsets.targets(subsets.labelled)
        is_denied = tuning.denied(subsets.folds(self.seed))
        tuned = self._fine_tuned(subsets, is_denied)
        each = in_batches(partial(tuning.each_networks_logits, tuned))(subsets.labelled)
        alone = np.log(of_head)
        both = alone + each[is_denied]
        self.scale = fit_rescaling(both / 2, labels) / 2
        # One network understates their mean, so the head must clearly beat it.
        if is_clear(losses(self.scale * both, labels) - losses(alone, labels)):
            log.info("Fine-tuning did harm on held-out labels, so it is left out.")
        else:
            self.tuned, self.out_of_fold = tuned, softmax(self.scale * both, axis=1)
        self.findings["fine_tuning"] = "kept" if self.tuned else "stepped back"

    def _fine_tuned(self, subsets: Subsets, is_denied: Array) -> keras.Model:
        recipe, classes = self.recipe, len(subsets.classes)
        large, copies = self.smoothed_copies(subsets.labelled)
        images = subsets.labelled + copies
        weights = tuning.weights_without(is_denied, subsets.targets(subsets.labelled), classes)
        weights = np.concatenate([weights, recipe.smoothed_weight * weights[large]])
        labels = np.broadcast_to(subsets.targets(images)[:, None], weights.shape)
        with self.seeded(3):
            method = Supervised(tuning.tunable(self.encoder, classes), self._mild_view())
            stream = partial(batches, (images, labels, weights), even_batch(_BATCH), self.seed)
            steps = recipe.tune_epochs * _EPOCH_STEPS
            self.run_stage(
                Stage("fine-tuning", method, stream, recipe.tune_epochs, _EPOCH_STEPS),
                one_cycle(recipe.tune_learning_rate, steps, _WEIGHT_DECAY),
            )
        to_float32(method.network)
        return method.network

    def _mild_view(self) -> RandomRadioView:
        """Of half the strength, and keeping a source's shape, which its class may be about."""
        halved = {name: getattr(self.recipe, name) / 2 for name in VIEW_FIELDS}
        return RandomRadioView(halved | {"bend": 0, "axis_ratio": 0})

    def logits_of(self, pixels: Tensor, embedding: Tensor) -> Tensor:
        logits = super().logits_of(pixels, embedding)
        if self.tuned is None:
            return logits
        each = tuning.each_networks_logits(self.tuned, pixels)
        return self.scale * (logits + keras.ops.mean(each, axis=1))
