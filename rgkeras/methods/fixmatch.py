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


@keras.saving.register_keras_serializable("rgkeras")
class FixMatch(Supervised):
    """Confident predictions on weak views of unlabelled images become targets for strong views.

    Call `fit(images, labels, pool=unlabelled)`, or `fit` a data set of
    `((images, unlabelled), labels)`. The compiled loss, and any weights of samples or classes, are
    for the labelled images. That of the pseudo-labels is always cross-entropy.

    Args:
        network: Maps images to logits, or ends in a softmax.
        weak: The mild augmentation, for labelled images and for making pseudo-labels.
        strong: The harsh one. It is given the original images.
        threshold: τ, the confidence that a pseudo-label needs.
        pool_weight: λ, the weight of the pseudo-label loss.
        pool_ratio: μ, unlabelled images a step for each labelled one.

    Example:
        >>> from rgkeras.augment import Chain, RandomOrientation, RandAugment
        >>> from rgkeras.methods import FixMatch
        >>> weak = RandomOrientation()
        >>> model = FixMatch(network, weak, Chain([weak, RandAugment(1)]), pool_ratio=2)
        >>> model.compile("adam")
        >>> history = model.fit(images[:8], labels[:8], pool=images[8:], verbose=0)
        >>> model.save("fixmatch.keras")
    """

    MEASURES = ("labelled_loss", "pool_loss", "confident", "class_balance")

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

    @property
    def weak(self) -> keras.Layer:
        return self.view

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        return super().call(images[0] if isinstance(images, tuple) else images, training)

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        *,
        pool: Indexable | None = None,
        **options: Any,
    ) -> Any:
        """As Keras's, with `pool`, the unlabelled images, beside arrays of labelled ones."""
        if (pool is None) != isinstance(x, tf.data.Dataset) or (pool is None) != (y is None):
            raise ValueError(
                "FixMatch fits arrays `x`, `y` and `pool`, or else a data set of "
                "((images, unlabelled), labels)."
            )
        if pool is None:
            return super().fit(x, batch_size=batch_size, **options)
        if not options.pop("shuffle", True):
            raise ValueError("FixMatch always shuffles; for your own order, fit a data set.")
        weights = options.pop("sample_weight", None)
        targets = [np.asarray(each) for each in (y, weights) if each is not None]
        if any(len(each) != len(x) for each in targets):
            raise ValueError(f"`y` and `sample_weight` must have {len(x)} rows, as `x` has.")
        if (split := options.pop("validation_split", 0)) and options.get("validation_data") is None:
            kept = int(len(x) * (1 - split))
            if not 0 < kept < len(x):
                raise ValueError(f"`validation_split` must leave rows on both sides; got {split}.")
            options["validation_data"] = tuple(each[kept:] for each in (x, *targets))
            x, targets = x[:kept], [each[:kept] for each in targets]
        size = min(batch_size or 32, len(x))
        seed = int(np.random.randint(2**31))  # noqa: NPY002 (follows `keras.utils.set_random_seed`)
        options.setdefault("steps_per_epoch", -(-len(x) // size))
        stream = self.batches(x, targets[0], pool, size, seed, 0, *targets[1:])
        return super().fit(stream, batch_size=batch_size, shuffle=False, **options)

    def batches(
        self,
        images: Indexable,
        labels: Indexable,
        pool: Indexable,
        size: int,
        seed: int,
        start: int = 0,
        *weights: Indexable,
    ) -> tf.data.Dataset:
        labelled = batches((images, labels, *weights), size, seed, start)
        unlabelled = batches((pool,), self.pool_ratio * size, seed + 1, start)
        return tf.data.Dataset.zip(labelled, unlabelled).map(
            lambda known, unknown: ((known[0], unknown[0]), *known[1:])
        )

    def train_step(self, data: Any) -> dict[str, Tensor]:
        (images, unlabelled), labels, weights = keras.utils.unpack_x_y_sample_weight(data)
        # Three passes in training mode, each with its own batch statistics, as published.
        weak_logits = self.logits(self.view(unlabelled, training=True), training=True)
        targets = pseudo_labels(weak_logits, self.threshold)
        strong_views = self.strong(unlabelled, training=True)
        with tf.GradientTape() as tape:
            labelled_loss = self.labelled_loss(images, labels, weights, training=True)
            pool_loss = pseudo_label_loss(targets, self.logits(strong_views, training=True))
            loss = labelled_loss + self.pool_weight * pool_loss
        self.descend(tape, loss)
        return self.track(
            labels,
            loss,
            labelled_loss=labelled_loss,
            pool_loss=pool_loss,
            confident=ops.sum(targets, axis=-1),
            class_balance=_balance(ops.sum(targets, axis=0)),
        )


def _balance(counts: Tensor) -> Tensor:
    """1 for equal classes, 0 for one class or none. With two, it is the paper's 4β(1 − β)."""
    shares = counts / ops.maximum(ops.sum(counts), 1)
    return ops.sum(shares * (1 - shares)) / (1 - 1 / counts.shape[0])
