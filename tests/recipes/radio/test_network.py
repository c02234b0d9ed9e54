import keras
import numpy as np

from rgkeras.recipes.radio.network import TwoSidedConv, WrapRound


def test_the_two_sided_convolution_is_the_ordinary_one_beside_the_opposite_cells():
    cells = np.random.default_rng(0).random((2, 12, 6, 3), dtype=np.float32)
    paired = np.concatenate([cells, np.roll(cells, 6, axis=1)], axis=-1)
    wrapped = np.pad(paired, ((0, 0), (1, 1), (0, 0), (0, 0)), "wrap")
    ours, plain = (
        kind(4, 3, (1, 2), use_bias=False) for kind in (TwoSidedConv, keras.layers.Conv2D)
    )
    expected = plain(np.pad(wrapped, ((0, 0), (0, 0), (1, 1), (0, 0)))).numpy()
    bordered = WrapRound()(cells)
    ours.build(tuple(bordered.shape))
    ours.set_weights(plain.get_weights())
    np.testing.assert_allclose(ours(bordered), expected, atol=1e-6)
    # Training skips every other angle.
    np.testing.assert_allclose(ours(bordered, training=True), expected[:, ::2], atol=1e-6)
