"""From an embedding to logits."""

from typing import Any

import keras
from keras import layers

from rgkeras.search.ridge import Linear


def dense_head(features: int, classes: int, hidden: int = 0) -> keras.Model:
    """One dense layer, or two if `hidden` gives the first a width."""
    embedding = x = keras.Input((features,))
    if hidden:
        x = layers.Dense(hidden, "relu")(x)
    return keras.Model(embedding, layers.Dense(classes, dtype="float32")(x), name="head")


def fitted_dense(x: Any, linear: Linear, name: str | None = None) -> Any:
    """Apply a dense layer that has these weights to a symbolic tensor."""
    layer = layers.Dense(len(linear.bias), kernel_initializer="zeros", dtype="float32", name=name)
    y = layer(x)
    layer.set_weights(linear)
    return y
