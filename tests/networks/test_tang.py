import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.signal import correlate2d

from rgkeras.networks import tang
from rgkeras.networks.batch_norm import BatchNorm
from rgkeras.networks.tang import TangStem, tang_encoder, tang_head


def test_has_the_published_number_of_parameters():
    encoder = tang_encoder()
    weights = encoder.trainable_weights + tang_head(encoder.output_shape[-1], 2).trainable_weights
    assert encoder.output_shape == (None, 256)
    assert sum(np.prod(weight.shape) for weight in weights) == 213_358


@pytest.mark.parametrize("in_tiles", [True, False])
@pytest.mark.parametrize("shape", [(150, 150, 1), (33, 27, 3)])
def test_the_stem_is_a_plain_convolution(shape, in_tiles, monkeypatch):
    monkeypatch.setattr(tang, "tiles_pay", lambda: in_tiles)
    image = np.random.default_rng(0).uniform(0, 255, shape).astype("float32")
    stem = TangStem(mean=40.0, deviation=60.0)
    ours = stem(np.stack([image, image])).numpy()[0]

    padded = np.pad((image - 40) / 60, ((1, 1), (1, 1), (0, 0)))
    kernel, bias = stem.get_weights()
    for f in range(6):
        bands = [correlate2d(padded[..., b], kernel[..., b, f], "valid") for b in range(shape[2])]
        active = np.maximum(sum(bands) + bias[f], 0)
        rows, columns = np.array(active.shape) // 2
        pooled = active[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).max(axis=(1, 3))
        np.testing.assert_allclose(ours[..., f], pooled, atol=1e-4)


@pytest.mark.parametrize("shape", [(150, 150, 1), (64, 51, 2), (41, 40, 1)])
def test_skipping_black_sky_changes_no_output_or_gradient(shape, monkeypatch):
    random = np.random.default_rng(0)
    lit = random.random((4, *shape)) < np.reshape([0, 5e-4, 2e-3, 1], (4, 1, 1, 1))
    images = (lit * random.uniform(-255, 255, lit.shape)).astype("float32")
    images[1, [0, -1], [0, -1]] = 200
    stem = TangStem(40.0, 60.0)
    direction = random.normal(size=stem.compute_output_shape(images.shape))

    def output_and_gradients():
        with tf.GradientTape() as tape:
            output = stem(images)
            loss = output * direction
        return output, *tape.gradient(loss, stem.weights)

    ours = output_and_gradients()
    monkeypatch.setattr(tang, "tiles_pay", lambda: False)
    for found, expected in zip(ours, output_and_gradients(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def test_fused_batch_norm_matches_keras():
    x = np.random.default_rng(0).normal(3, 2, (50, 8, 8, 4)).astype("float32")
    ours, theirs = BatchNorm(), keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)
    for training in (True, True, False):
        np.testing.assert_allclose(
            ours(x, training=training), theirs(x, training=training), atol=2e-3
        )
