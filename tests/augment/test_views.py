import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageOps

from rgkeras.augment import RandAugment, RandomOrientation, keras_cv_views
from rgkeras.augment.random_scene_view import RandomSceneView

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 40, 3), "uint8")
COPIES = np.stack([IMAGE] * 26)
OURS = [
    lambda: RandomOrientation(15.0, seed=1),
    lambda: RandAugment(seed=1),
    lambda: RandomSceneView(40, seed=1),
]
KERAS_CV = [
    keras_cv_views.weak_view,
    keras_cv_views.strong_operations,
    lambda: keras_cv_views.celestial_view(0.2),
]


@pytest.mark.parametrize("make", OURS + KERAS_CV)
def test_draws_for_each_image_in_a_graph_of_any_batch_size(make):
    layer = make()
    spec = tf.TensorSpec((None, 40, 40, 3), tf.uint8)
    draw = tf.function(lambda images: layer(images, training=True), input_signature=[spec])
    first, second = draw(COPIES).numpy(), draw(COPIES).numpy()
    assert first.shape == COPIES.shape and first.min() >= 0 and first.max() <= 255
    assert len(np.unique(first, axis=0)) > 20
    assert not np.array_equal(first, second)
    assert draw(COPIES[:1]).shape == (1, 40, 40, 3)


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(0, False), (90, True), (37, False), (201, True)]
)
def test_orientation_matches_pillow_inside_the_disc(degrees, mirrored):
    angle, handedness = np.float32([np.radians(degrees)]), np.float32([-1 if mirrored else 1])
    ours = RandomOrientation(15.0).orient(IMAGE[None], angle, handedness).numpy()[0]
    picture = Image.fromarray(IMAGE)
    expected = np.asarray((ImageOps.mirror(picture) if mirrored else picture).rotate(degrees))
    inside = np.hypot(*(np.indices((40, 40)) - 19.5)) <= 15
    assert not ours[~inside].any()
    assert (ours[inside] == expected[inside]).mean() > 0.995


class Add(keras.layers.Layer):
    def __init__(self, amount):
        super().__init__()
        self.amount = amount

    def call(self, images, training=True):
        return images + self.amount


@pytest.mark.parametrize("batch", [2, 7])
def test_each_image_keeps_its_place_and_draws_two_operations_uniformly_with_replacement(batch):
    layer = RandAugment(2, [Add(1.0), Add(10.0), Add(100.0)], seed=0)
    draw = tf.function(lambda images: layer(images))
    images = 1000 * np.arange(batch, dtype="float32").reshape(-1, 1, 1, 1)
    added = np.array([(draw(images) - images).numpy().ravel() for _ in range(900)])
    for column in added.T:
        sums, counts = np.unique(column, return_counts=True)
        assert sums.tolist() == [2, 11, 20, 101, 110, 200]
        np.testing.assert_allclose(counts / 900, np.array([1, 2, 1, 2, 2, 1]) / 9, atol=0.05)


def test_an_unlit_whole_scene_view_is_one_of_the_squares_symmetries():
    image = np.repeat(np.repeat(IMAGE[:2, :2], 20, 0), 20, 1)
    views = RandomSceneView(40, (1.0, 1.0), jitter=0, grey=0, seed=0)(np.stack([image] * 80))
    corners = views.numpy()[:, ::39, ::39].round()
    symmetries = [np.rot90(each, k) for each in (IMAGE[:2, :2], IMAGE[1::-1, :2]) for k in range(4)]
    np.testing.assert_array_equal(np.unique(corners, axis=0), np.unique(symmetries, axis=0))
