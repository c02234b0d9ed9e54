import numpy as np
import pytest
from scipy.special import softmax

from rgkeras.heads.calibration import fit_inverse_temperature, usual_inverse_temperature


def test_sharpness_recovers_the_factor_that_made_the_labels():
    random = np.random.default_rng(0)
    scores = random.normal(0, 0.3, (4000, 4))
    labels = random.multinomial(1, softmax(5 * scores, axis=1)).argmax(axis=1)
    assert fit_inverse_temperature(scores, labels) == pytest.approx(5, rel=0.08)


def test_sharpness_stays_moderate_on_little_evidence():
    usual = usual_inverse_temperature(3)
    assert fit_inverse_temperature(np.zeros((0, 3)), np.zeros(0, int)) == pytest.approx(usual)
    assert usual <= fit_inverse_temperature(0.3 * np.eye(3), np.arange(3)) < 2 * usual
