"""Small convolutional networks for Earth imagery."""

from collections.abc import Sequence

import keras
from keras import layers

from rgkeras.networks.batch_norm import BatchNorm

# Filters and stride. With SimCLR's projector these come to the paper's "about 500,000" parameters.
CELESTIAL = ((32, 2), (64, 2), (128, 2), (256, 2))


def scene_encoder(bands: int, blocks: Sequence[tuple[int, int]] = CELESTIAL) -> keras.Model:
    """3×3 convolutions with batch normalisation, then the mean over an image of any size."""
    images = keras.Input((None, None, bands))
    x = layers.Rescaling(1 / 127.5, -1)(images)
    for filters, stride in blocks:
        x = layers.Conv2D(filters, 3, stride, padding="same", use_bias=False)(x)
        x = layers.ReLU()(BatchNorm()(x))
    return keras.Model(images, layers.GlobalAveragePooling2D()(x), name="encoder")
