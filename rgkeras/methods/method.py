"""What every training method shares: one step of descent, and named running means."""

from typing import Any

import keras
import tensorflow as tf

from rgkeras.arrays import Tensor


class Method(keras.Model):
    MEASURES: tuple[str, ...]

    def __init__(self, **kwargs: Any) -> None:
        # A method only routes pixels; its networks choose their own precision.
        super().__init__(**{"dtype": "float32", **kwargs})
        self.means = {name: keras.metrics.Mean(name=name) for name in self.MEASURES}

    def build(self, input_shape: Any) -> None:
        """The networks build themselves when first called."""

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(self.means.values())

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
        """Step down `loss`, a mean over this replica's share of the batch, and any regularisers."""
        with tape:
            # The optimiser sums the replicas' gradients.
            replicas = tf.distribute.get_strategy().num_replicas_in_sync
            scaled = self.optimizer.scale_loss((loss + sum(self.losses)) / replicas)
        weights = self.trainable_weights
        self.optimizer.apply(tape.gradient(scaled, weights), weights)

    def track(self, **values: Tensor) -> dict[str, Tensor]:
        for name, value in values.items():
            self.means[name].update_state(value)
        return {name: self.means[name].result() for name in values}

    def get_metrics_result(self) -> dict[str, Tensor]:
        """Only what this pass measured: validation has no pseudo-labels to report."""
        return {name: mean.result() for name, mean in self.means.items() if mean.count > 0}
