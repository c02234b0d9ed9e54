import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.signal import correlate2d

from rgkeras.networks.batch_norm import BatchNorm
from rgkeras.networks.tang import TangStem, tang_encoder, tang_head


def test_has_the_published_number_of_parameters():
    encoder = tang_encoder()
    weights = encoder.trainable_weights + tang_head(encoder.output_shape[-1], 2).trainable_weights
    assert encoder.output_shape == (None, 256)
    assert sum(np.prod(weight.shape) for weight in weights) == 213_358


@pytest.mark.parametrize("dtype", ["float32", "float64"])  # The second is folded as 16 bits are.
@pytest.mark.parametrize("shape", [(150, 150, 1), (33, 27, 3)])
def test_the_folded_stem_is_a_plain_convolution(shape, dtype):
    image = np.random.default_rng(0).uniform(0, 255, shape).astype("float32")
    stem = TangStem(mean=40.0, deviation=60.0, dtype=dtype)
    ours = stem(np.stack([image, image])).numpy()[0]

    padded = np.pad((image - 40) / 60, ((1, 1), (1, 1), (0, 0)))
    kernel, bias = stem.get_weights()
    for f in range(6):
        bands = [correlate2d(padded[..., b], kernel[..., b, f], "valid") for b in range(shape[2])]
        active = np.maximum(sum(bands) + bias[f], 0)
        rows, columns = np.array(active.shape) // 2
        pooled = active[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).max(axis=(1, 3))
        np.testing.assert_allclose(ours[..., f], pooled, atol=1e-4)


@pytest.mark.parametrize(
    ("field", "size"),
    [((150, 150), (106, 106)), ((64, 51), (21, 30)), ((41, 40), (39, 4)), ((40, 40), (36, 36))],
)
def test_a_crop_stands_for_a_whole_image_that_is_otherwise_black(field, size):
    random = np.random.default_rng(0)
    crops = random.uniform(0, 255, (2, *size, 2)).astype("float32")
    margins = [(spare // 2, spare - spare // 2) for spare in np.subtract(field, size)]
    stem = TangStem(40.0, 60.0, field)
    direction = random.normal(size=stem.compute_output_shape(crops.shape))

    def output_and_gradients(images):
        with tf.GradientTape() as tape:
            output = stem(images)
            loss = output * direction
        return output, *tape.gradient(loss, stem.weights)

    whole = output_and_gradients(np.pad(crops, [(0, 0), *margins, (0, 0)]))
    for ours, expected in zip(output_and_gradients(crops), whole, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


def test_an_image_beyond_the_field_is_refused():
    with pytest.raises(ValueError, match=r"must fit in \(20, 20\) pixels; got \(20, 21\)"):
        TangStem(field=(20, 20))(np.zeros((2, 20, 21, 1), "float32"))


def test_fused_batch_norm_matches_keras():
    x = np.random.default_rng(0).normal(3, 2, (50, 8, 8, 4)).astype("float32")
    ours, theirs = BatchNorm(), keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)
    for training in (True, True, False):
        np.testing.assert_allclose(
            ours(x, training=training), theirs(x, training=training), atol=2e-3
        )
