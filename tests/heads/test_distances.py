import numpy as np
from scipy.interpolate import RBFInterpolator

from rgkeras.heads.distances import SOFTENING, distance_fit, distances


def test_it_is_scipys_smoothing_multiquadric(clusters):
    embeddings, labels = clusters([30, 20, 10], noise=1)
    known, new = embeddings[:40], embeddings[40:]
    head = distance_fit(distances(known, known), known, labels[:40], 3, 0.1)(np.arange(0))
    width = SOFTENING**0.5
    settings = {"smoothing": 0.1 / width, "kernel": "multiquadric", "epsilon": 1 / width}
    expected = RBFInterpolator(known, np.eye(3)[labels[:40]], **settings)(new)
    np.testing.assert_allclose(head(distances(new, known)), expected, atol=1e-4)
