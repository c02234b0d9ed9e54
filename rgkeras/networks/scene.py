"""Small convolutional networks for Earth imagery."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from rgkeras.networks.batch_norm import BatchNorm

# Filters and stride. With SimCLR's projector these come to the paper's "about 500,000" parameters.
CELESTIAL = ((32, 2), (64, 2), (128, 2), (256, 2))
SCRATCH = ((32, 2), (64, 1), (96, 2), (192, 2))


def scene_encoder(bands: int, blocks: Sequence[tuple[int, int]] = CELESTIAL) -> keras.Model:
    """3×3 convolutions with batch normalisation, then the mean over an image of any size."""
    images = keras.Input((None, None, bands))
    x = layers.Rescaling(1 / 127.5, -1)(images)
    for filters, stride in blocks:
        x = layers.Conv2D(filters, 3, stride, padding="same", use_bias=False)(x)
        x = layers.ReLU()(BatchNorm()(x))
    return keras.Model(images, layers.GlobalAveragePooling2D()(x), name="encoder")


def layer_summaries(encoder: keras.Model) -> keras.Model:
    """The same weights, giving the mean and the peak of each later block's maps.

    Earlier blocks know textures that the last has learnt to ignore. The square root keeps a few
    loud features from drowning the rest.
    """
    maps = [layer.output for layer in encoder.layers if isinstance(layer, layers.ReLU)][1:]
    pools = layers.GlobalAveragePooling2D, layers.GlobalMaxPooling2D
    summaries = [ops.sqrt(pool(dtype="float32")(x) + 1e-4) for x in maps for pool in pools]
    return keras.Model(
        encoder.input, layers.Concatenate(dtype="float32")(summaries), name="encoder"
    )
