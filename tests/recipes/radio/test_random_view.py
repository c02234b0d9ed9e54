import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from rgkeras.recipes.radio import polar
from rgkeras.recipes.radio.random_view import RandomRadioView
from rgkeras.recipes.radio.recipe import VIEW_FIELDS

OFF = dict.fromkeys(VIEW_FIELDS, 0)
IN_PIXELS = ("position_error", "beam")


def ring(radius, side=150):
    distance = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) * 150 / side
    return (255 * np.exp(-(((distance - radius) / 3) ** 2))).astype(np.uint8)[None, ..., None]


@pytest.mark.parametrize("side", [96, 150, 301])
def test_the_cells_are_scipys_polar_resampling(side):
    image = ndimage.gaussian_filter(np.random.default_rng(0).random((side, side)), side / 12)
    image = (255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
    places = (polar.RADII * np.exp(1j * polar.DIRECTIONS))[..., 0] * side / 150
    expected = ndimage.map_coordinates(
        image * 1.0, np.add([places.imag, places.real], (side - 1) / 2)
    )
    ours = polar.cell_means(image[None, ..., None], *polar.POINTS[:, None])
    np.testing.assert_allclose(ours[0, ..., 0], expected, atol=8)


@pytest.mark.parametrize("side", [96, 150, 299])
def test_the_plain_view_is_the_mean_of_every_pixel_in_a_cell(side):
    image = np.random.default_rng(0).integers(256, size=(side, side), dtype=np.uint8)
    fine = (np.arange(8 * side) + 0.5) / 8 * 150 / side - 75
    places = (fine + 1j * fine[:, None]).ravel()
    cell = np.angle(places) % (2 * np.pi), np.log1p(np.abs(places) / 5)
    grid = {"bins": (24, 12), "range": ((0, 2 * np.pi), (0, np.log(13)))}
    weights = 1 / (np.abs(places) * (np.abs(places) + 5))  # Even in angle and in ring number.
    pixels = np.kron(image, np.ones((8, 8))).ravel()
    flux, area = (np.histogram2d(*cell, **grid, weights=weights * x)[0] for x in (pixels, 1))
    ours = polar.plain_view(image[None, ..., None]).numpy()[0, :, 4:, 0]
    expected = (flux / area)[:, 4:]  # The inner cells are too small for this count.
    np.testing.assert_allclose(ours / ours.mean(), expected / expected.mean(), atol=0.1)


def test_blurring_the_cells_is_blurring_the_image():
    image = np.zeros((1, 150, 150, 1), np.float32)
    image[0, 76:80, 73:78] = 255
    image = ndimage.gaussian_filter(image, 1.3, axes=(1, 2))
    sharp, blurred = (
        polar.cell_means(each, *polar.POINTS[:, None]).numpy().ravel()
        for each in (image, ndimage.gaussian_filter(image, 2, axes=(1, 2)))
    )
    assert np.abs(sharp - blurred).max() > 80
    np.testing.assert_allclose(sharp @ polar.gaussian_blur(2), blurred, atol=12)


def test_with_every_change_off_a_round_source_looks_the_same():
    view = RandomRadioView(OFF)
    np.testing.assert_allclose(view(ring(15)), view(ring(15), training=False), atol=0.1)


@pytest.mark.parametrize("field", VIEW_FIELDS)
def test_each_change_acts_and_differs_between_images(field):
    images, strength = np.repeat(ring(15), 32, axis=0), 4 if field in IN_PIXELS else 0.8
    plain, changed = (RandomRadioView(OFF | on, seed=0)(images) for on in ({}, {field: strength}))
    assert np.std(changed, axis=0).max() > 2 * np.std(plain, axis=0).max()


def test_a_bright_neighbour_does_not_dim_the_source():
    alone = ring(8) // 10
    beside = alone.copy()
    beside[0, 74:77, 113:116] = 255
    np.testing.assert_allclose(*(polar.plain_view(x)[:, :, :8] for x in (alone, beside)), atol=1e-5)


def test_it_compiles_under_xla_and_rebuilds_from_its_config():
    view = keras.layers.deserialize(keras.layers.serialize(RandomRadioView({"bend": 0.1})))
    assert view.most.bend == 0.1
    views = tf.function(view, jit_compile=True)(np.concatenate([ring(10), 0 * ring(10)]))
    assert views.shape == (2, 24, 12, 1) and np.isfinite(views).all()
