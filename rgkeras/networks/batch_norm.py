"""Batch normalisation in one pass."""

from typing import Any

import keras


@keras.saving.register_keras_serializable("rgkeras")
class BatchNorm(keras.layers.BatchNormalization):
    """Batch normalisation of images, with PyTorch's defaults.

    Keras spells the training pass out in a dozen operations, which on a CPU cost more than a small
    convolution does. TensorFlow has a kernel for it.
    """

    def __init__(self, momentum: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(momentum=momentum, epsilon=epsilon, **kwargs)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if not (training and self.trainable and keras.backend.backend() == "tensorflow"):
            return super().call(inputs, training)
        import tensorflow as tf

        outputs, *statistics = tf.compat.v1.nn.fused_batch_norm(
            tf.cast(inputs, tf.float32), self.gamma.value, self.beta.value, epsilon=self.epsilon
        )
        for moving, now in zip((self.moving_mean, self.moving_variance), statistics, strict=True):
            moving.assign(self.momentum * moving.value + (1 - self.momentum) * now)
        return tf.cast(outputs, self.compute_dtype)
