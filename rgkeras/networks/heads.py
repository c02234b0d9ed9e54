"""From an embedding to logits."""

import keras
from keras import layers


def dense_head(features: int, classes: int, hidden: int = 0) -> keras.Model:
    """One dense layer, or two if `hidden` gives the first a width."""
    embedding = x = keras.Input((features,))
    if hidden:
        x = layers.Dense(hidden, "relu")(x)
    return keras.Model(embedding, layers.Dense(classes, dtype="float32")(x), name="head")
