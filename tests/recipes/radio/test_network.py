import keras
import numpy as np

from rgkeras.recipes.radio.network import SkippingConv


def test_training_skips_every_other_angle_of_the_ordinary_convolution():
    cells = np.random.default_rng(0).random((2, 14, 8, 3), dtype=np.float32)
    skipping, plain = (
        kind(4, 3, (1, 2), use_bias=False) for kind in (SkippingConv, keras.layers.Conv2D)
    )
    expected = plain(cells).numpy()
    skipping.build(cells.shape)
    skipping.set_weights(plain.get_weights())
    np.testing.assert_allclose(skipping(cells), expected, atol=1e-6)
    np.testing.assert_allclose(skipping(cells, training=True), expected[:, ::2], atol=1e-6)
