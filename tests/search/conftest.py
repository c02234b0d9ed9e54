import numpy as np
import pytest

from rgkeras.diagnostics.neighbours import unit


@pytest.fixture
def clusters():
    """Make unit vectors about random centres, with the number of each one's centre."""

    def make(sizes, noise=0.3, width=32, seed=0):
        random = np.random.default_rng(seed)
        labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
        centres = random.normal(size=(len(sizes), width))
        return unit(centres[labels] + noise * random.normal(size=(len(labels), width))), labels

    return make
