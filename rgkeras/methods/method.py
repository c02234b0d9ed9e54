"""What every training method shares: one step of descent, its measures, and saving."""

import inspect
from typing import Any, Self

import keras
import tensorflow as tf
from keras.saving import deserialize_keras_object, serialize_keras_object

from rgkeras.arrays import Tensor


class Method(keras.Model):
    """Each argument of a subclass is kept under its own name, from which it is saved."""

    MEASURES: tuple[str, ...] = ()  # Logged in training, beside the loss and the metrics.

    def __init__(self, **kwargs: Any) -> None:
        # A method only routes pixels; its networks choose their own precision.
        super().__init__(**{"dtype": "float32", **kwargs})
        self.means = {name: keras.metrics.Mean(name=name) for name in self.MEASURES}

    def build(self, input_shape: Any) -> None:
        shape = input_shape[0] if isinstance(input_shape[0], tuple | list) else input_shape
        self.call(keras.Input(shape[1:]))

    def compile(self, optimizer: Any = "rmsprop", *arguments: Any, **options: Any) -> None:
        # Keras would look at the method's own precision, which is always float32.
        is_half = keras.config.dtype_policy().name == "mixed_float16"
        optimizer = keras.optimizers.get(optimizer)
        is_scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer | None)
        if is_half and options.get("auto_scale_loss", True) and not is_scaled:
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
        super().compile(optimizer, *arguments, **options)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**deserialize_keras_object(config))
        if self.built:
            self.optimizer.build(self.trainable_variables)

    def get_config(self) -> dict[str, Any]:
        names = [name for name in inspect.signature(type(self)).parameters if name != "kwargs"]
        own = {name: serialize_keras_object(getattr(self, name)) for name in names}
        return {"name": self.name, "trainable": self.trainable, **own}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**deserialize_keras_object(config, custom_objects))

    def fit(self, *arguments: Any, **options: Any) -> Any:
        self._seed_replicas_apart()
        return super().fit(*arguments, **options)

    def _seed_replicas_apart(self) -> None:
        """Mirrored generators would draw the same views and dropout on every device."""
        for variable in self.variables:
            if variable.name == "seed_generator_state":
                first, *others = self.distribute_strategy.experimental_local_results(variable.value)
                for replica, copy in enumerate(others, 1):
                    copy.assign(tf.bitwise.bitwise_xor(first, [replica << 20, 0]))

    def descend(self, tape: tf.GradientTape, loss: Tensor) -> None:
        """Step down this replica's part of the loss. The optimiser sums the replicas' gradients."""
        with tape:
            scaled = self.optimizer.scale_loss(loss / replicas())
        weights = self.trainable_weights
        gradients = tape.gradient(scaled, weights)
        if replicas() > 1 and isinstance(self.optimizer, keras.optimizers.LossScaleOptimizer):
            gradients = _with_any_overflow(gradients)
        self.optimizer.apply(gradients, weights)

    def track(self, batch: Tensor, loss: Tensor, **measures: Tensor) -> dict[str, Tensor]:
        """Add a batch to the running means, and return the logs."""
        tracker = next(metric for metric in self.metrics if metric.name == "loss")
        tracker.update_state(loss, sample_weight=tf.shape(batch)[0])
        for name, value in measures.items():
            self.means[name].update_state(value)
        return self._without(self.means.keys() - measures.keys())

    def get_metrics_result(self) -> dict[str, Tensor]:
        """Only what this pass measured: validation has no pseudo-labels to report."""
        is_known = tf.executing_eagerly()
        return self._without({n for n, mean in self.means.items() if is_known and mean.count == 0})

    def _without(self, idle: set[str]) -> dict[str, Tensor]:
        return {n: value for n, value in super().get_metrics_result().items() if n not in idle}


def _with_any_overflow(gradients: list[Tensor]) -> list[Tensor]:
    """NaN on every replica if any has overflowed. Keras asks only the first whether to skip."""
    norm = tf.linalg.global_norm(gradients)
    zero_or_nan = tf.where(tf.math.is_finite(norm), 0.0, float("nan"))
    anywhere = tf.distribute.get_replica_context().all_reduce("sum", zero_or_nan)
    return [each if each is None else each + anywhere for each in gradients]


def replicas() -> int:
    return tf.distribute.get_strategy().num_replicas_in_sync
