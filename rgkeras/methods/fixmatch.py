"""FixMatch (Sohn et al. 2020), as Slijepcevic et al. (2022) use it."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.methods.batches import Indexable, batches
from rgkeras.methods.losses import pseudo_label_loss, pseudo_labels
from rgkeras.methods.supervised import Supervised


class FixMatch(Supervised):
    """Confident predictions on weak views of unlabelled images become targets for strong views.

    Call `fit(images, labels, pool=unlabelled)`, or `fit` a data set of
    `((images, unlabelled), labels)`.

    Args:
        network: Maps images to logits, or ends in a softmax.
        weak: The mild augmentation, for labelled images and for making pseudo-labels.
        strong: The harsh one. It is given the original images.
        threshold: τ, the confidence that a pseudo-label needs.
        pool_weight: λ, the weight of the pseudo-label loss.
        pool_ratio: μ, unlabelled images a step for each labelled one.
    """

    MEASURES = (*Supervised.MEASURES, "labelled_loss", "pool_loss", "confident", "class_balance")

    def __init__(
        self,
        network: keras.Model,
        weak: keras.Layer,
        strong: keras.Layer,
        threshold: float = 0.95,
        pool_weight: float = 1.0,
        pool_ratio: int = 7,
        **kwargs: Any,
    ) -> None:
        if not 0 < threshold <= 1:
            raise ValueError(f"`threshold` must lie in (0, 1]; got {threshold}.")
        super().__init__(network, weak, **kwargs)
        self.strong = strong
        self.threshold = threshold
        self.pool_weight = pool_weight
        self.pool_ratio = pool_ratio

    def call(self, images: Tensor) -> Tensor:
        return super().call(images[0] if isinstance(images, tuple) else images)

    def fit(self, x: Any, y: Any = None, *, pool: Indexable | None = None, **kwargs: Any) -> Any:
        if pool is None:
            if not isinstance(x, tf.data.Dataset):
                raise ValueError("FixMatch needs unlabelled images: pass `pool=` to `fit`.")
            return super().fit(x, **kwargs)
        size = min(kwargs.pop("batch_size", None) or 32, len(x))
        seed = int(np.random.randint(2**31))  # noqa: NPY002 (follows `keras.utils.set_random_seed`)
        kwargs.setdefault("steps_per_epoch", -(-len(x) // size))
        return super().fit(self.batches(x, y, pool, size, seed), **{**kwargs, "shuffle": False})

    def batches(
        self,
        images: Indexable,
        labels: Indexable,
        pool: Indexable,
        size: int,
        seed: int,
        start: int = 0,
    ) -> tf.data.Dataset:
        labelled = batches((images, labels), size, seed, start)
        unlabelled = batches((pool,), self.pool_ratio * size, seed + 1, start)
        return tf.data.Dataset.zip(labelled, unlabelled).map(
            lambda known, unknown: ((known[0], unknown[0]), known[1])
        )

    def train_step(self, data: tuple[Tensor, ...]) -> dict[str, Tensor]:
        (images, unlabelled), labels = data[:2]
        # Three passes in training mode, each with its own batch statistics, as published.
        weak_logits = self.logits(self.view(unlabelled, training=True), training=True)
        targets = pseudo_labels(weak_logits, self.threshold)
        strong_views = self.strong(unlabelled, training=True)
        with tf.GradientTape() as tape:
            losses, right = self.score(images, labels, training=True)
            pool_loss = pseudo_label_loss(targets, self.logits(strong_views, training=True))
            loss = ops.mean(losses) + self.pool_weight * pool_loss
        self.descend(tape, loss)
        return self.track(
            loss=loss,
            accuracy=right,
            labelled_loss=losses,
            pool_loss=pool_loss,
            confident=ops.sum(targets, axis=-1),
            class_balance=_balance(ops.sum(targets, axis=0)),
        )


def _balance(counts: Tensor) -> Tensor:
    """1 for equal classes, 0 for one class or none. With two, it is the paper's 4β(1 − β)."""
    shares = counts / ops.maximum(ops.sum(counts), 1)
    return ops.sum(shares * (1 - shares)) / (1 - 1 / counts.shape[0])
