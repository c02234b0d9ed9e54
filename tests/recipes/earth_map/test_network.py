import numpy as np
from scipy.ndimage import grey_closing, grey_dilation
from scipy.special import softmax

from rgkeras.recipes.earth_map.covers import cells_of, feature_scales, learn_covers
from rgkeras.recipes.earth_map.network import Surroundings
from rgkeras.recipes.earth_map.recipe import MARGIN


def test_each_pixel_of_a_window_gets_the_shares_of_its_squares_counted_plainly():
    random = np.random.default_rng(0)
    image = random.integers(1, 256, (2 * MARGIN + 3, 2 * MARGIN + 4, 3), np.uint8)
    image[:30, 20:] = 0
    covers = learn_covers(cells_of(image[None, :, :-1]), 6, 0)
    features = Surroundings.of(covers)(image[None]).numpy()[0].T.reshape(3, 4, -1)

    values, is_present = image.astype(float), image[..., 0] > 0
    shares = softmax(covers.cover(grey_closing(values, (3, 3, 1))), axis=2)
    rough = np.abs((grey_dilation(values, (3, 3, 1)) - values) @ covers.roughness).clip(0, 1)
    counted = np.dstack([rough, 1 - rough, shares])
    for y, x in np.ndindex(3, 4):
        squares = [
            np.s_[MARGIN + y - r : MARGIN + y + r + 1, MARGIN + x - r : MARGIN + x + r + 1]
            for r in (4, 13, 40)
        ]
        expected = np.concatenate(
            [counted[each][is_present[each]].mean(axis=0) for each in squares]
        )
        np.testing.assert_allclose(features[y, x, 5:] ** 2, expected, atol=1e-5)
    np.testing.assert_allclose(
        np.linalg.norm(features * feature_scales(3, 6), axis=2), 1, atol=1e-5
    )
