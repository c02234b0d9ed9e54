"""From an embedding to logits."""

from typing import Any

from keras import layers

from rgkeras.heads.ridge import Linear


def fitted_dense(x: Any, linear: Linear, name: str | None = None) -> Any:
    """Apply a dense layer that has these weights to a symbolic tensor."""
    layer = layers.Dense(len(linear.bias), kernel_initializer="zeros", dtype="float32", name=name)
    y = layer(x)
    layer.set_weights(linear)
    return y


def whitened(features: Any, whitening: Linear) -> Any:
    """The unit embedding of a symbolic tensor of features."""
    return layers.UnitNormalization(dtype="float32")(fitted_dense(features, whitening, "whitening"))
