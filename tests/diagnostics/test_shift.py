import numpy as np
import pytest
from scipy.linalg import sqrtm

from rgkeras.diagnostics.shift import frechet_distance, shift_p_value, unbiased_frechet_distance


def test_frechet_matches_scipys_matrix_root():
    random = np.random.default_rng(0)
    first, second = (random.normal(n, 1, (200, 8)) @ random.normal(size=(8, 8)) for n in (0, 1))
    one, two = np.cov(first.T), np.cov(second.T)
    gap = first.mean(axis=0) - second.mean(axis=0)
    expected = gap @ gap + np.trace(one + two - 2 * sqrtm(one @ two).real)
    assert frechet_distance(first, second) == pytest.approx(expected)


def test_frechet_matches_the_closed_form_for_gaussians():
    random = np.random.default_rng(0)
    first, second = random.normal(0, 1, (50_000, 4)), random.normal(0.5, 3, (50_000, 4))
    assert frechet_distance(first, second) == pytest.approx(4 * (0.5**2 + 2**2), rel=0.02)


def test_with_fewer_images_than_features_it_is_finite_and_its_bias_comes_off():
    random = np.random.default_rng(0)
    few, many = random.normal(size=(30, 64)), random.normal(size=(1000, 64))
    assert frechet_distance(few, many) > 30
    assert unbiased_frechet_distance(few, many) < 2
    assert unbiased_frechet_distance(few + 0.5, many) == pytest.approx(64 * 0.5**2, rel=0.25)


def test_the_shift_test_keeps_its_level_and_has_power():
    random = np.random.default_rng(0)
    draws = [(random.normal(size=(20, 5)), random.normal(size=(40, 5))) for _ in range(200)]
    assert 0.01 <= np.mean([shift_p_value(a, b) < 0.05 for a, b in draws]) <= 0.08
    assert all(shift_p_value(a, b + 1) < 0.05 for a, b in draws[:20])
    assert shift_p_value(np.ones((5, 3)), np.ones((9, 3))) == 1
