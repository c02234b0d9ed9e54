"""Training on labelled images alone."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.methods.method import Method, replicas


@keras.saving.register_keras_serializable("rgkeras")
class Supervised(Method):
    """Training on augmented images. `predict` gives probabilities.

    Unless `compile` is told otherwise, the loss is sparse cross-entropy and the metric is accuracy.

    Args:
        network: Maps images to a logit a class, or ends in a softmax.
        view: An augmentation. Outside training it is called with `training=False`.

    Example:
        >>> from rgkeras.augment import RandomOrientation
        >>> from rgkeras.methods import Supervised
        >>> model = Supervised(network, RandomOrientation())
        >>> model.compile("adam")
        >>> sorted(model.fit(images, labels, class_weight={0: 2, 1: 1}, verbose=0).history)
        ['accuracy', 'loss']
    """

    def __init__(
        self, network: keras.Model, view: keras.Layer | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.view = view or keras.layers.Identity(dtype="float32")

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        *arguments: Any,
        **options: Any,
    ) -> None:
        loss = "sparse_categorical_crossentropy" if loss is None else loss
        metrics = ["accuracy"] if metrics is None else metrics
        super().compile(optimizer, loss, loss_weights, metrics, *arguments, **options)

    def logits(self, views: Tensor, training: bool) -> Tensor:
        output = self.network(views, training=training)
        if output.shape[-1] == 1:
            raise ValueError("`network` must have an output for each class, even of two; got 1.")
        # Keras keeps a softmax's input on its output, for its own losses.
        return ops.cast(getattr(output, "_keras_logits", output), "float32")

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        return ops.softmax(self.logits(self.view(images, training=training), training))

    def labelled_loss(
        self, images: Tensor, labels: Tensor, weights: Tensor, training: bool
    ) -> Tensor:
        """The compiled loss and any regularisers. The compiled metrics are updated too."""
        probabilities = self(images, training=training)
        self.compute_metrics(images, labels, probabilities, weights)
        takes_logits = getattr(self.loss, "from_logits", False)
        outputs = probabilities._keras_logits if takes_logits else probabilities
        return self.compute_loss(images, labels, outputs, weights, training) * replicas()

    def train_step(self, data: Any) -> dict[str, Tensor]:
        images, labels, weights = keras.utils.unpack_x_y_sample_weight(data)
        with tf.GradientTape() as tape:
            loss = self.labelled_loss(images, labels, weights, training=True)
        self.descend(tape, loss)
        return self.track(labels, loss)

    def test_step(self, data: Any) -> dict[str, Tensor]:
        images, labels, weights = keras.utils.unpack_x_y_sample_weight(data)
        return self.track(labels, self.labelled_loss(images, labels, weights, training=False))
