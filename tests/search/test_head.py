import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge

from rgkeras.recipes.earth import Earth
from rgkeras.search.head import USUAL_SHARPNESS, HeadFitter, fit_sharpness


def test_with_every_label_it_is_ridge_regression(clusters):
    vectors, labels = clusters([30, 30, 30], noise=2)
    head = HeadFitter(vectors, 3, Earth(ridge=2)).fit(labels)
    expected = Ridge(alpha=2).fit(vectors, np.eye(3)[labels]).predict(vectors)
    np.testing.assert_allclose(head(vectors), expected, atol=1e-4)


def test_held_out_rows_have_no_say(clusters):
    vectors, labels = clusters([30, 30, 30], noise=2)
    head = HeadFitter(vectors, 3, Earth()).fit(labels, without=np.arange(20))
    expected = HeadFitter(vectors[20:], 3, Earth()).fit(labels[20:])
    np.testing.assert_allclose(head(vectors), expected(vectors), atol=1e-5)


@pytest.mark.parametrize(("sizes", "gain"), [([150] * 5, 0.1), ([400, 200, 100, 50, 50], 0)])
def test_the_pool_improves_on_two_labels_a_class(clusters, sizes, gain):
    vectors, truth = clusters(sizes, noise=1.7)
    known = np.concatenate([np.flatnonzero(truth == each)[:2] for each in range(5)])
    labels = np.full(len(truth), -1)
    labels[known] = truth[known]
    alone = HeadFitter(vectors[known], 5, Earth()).fit(truth[known])
    pooled = HeadFitter(vectors, 5, Earth()).fit(labels)
    before, after = (np.mean(head(vectors).argmax(axis=1) == truth) for head in (alone, pooled))
    assert after > before + gain


def test_sharpness_recovers_the_factor_that_made_the_labels():
    random = np.random.default_rng(0)
    scores = random.normal(0, 0.3, (4000, 4))
    labels = random.multinomial(1, softmax(5 * scores, axis=1)).argmax(axis=1)
    assert fit_sharpness(scores, labels) == pytest.approx(5, rel=0.08)


def test_sharpness_stays_moderate_on_little_evidence():
    assert fit_sharpness(np.zeros((0, 3)), np.zeros(0, int)) == USUAL_SHARPNESS
    assert USUAL_SHARPNESS <= fit_sharpness(0.3 * np.eye(3), np.arange(3)) < 2 * USUAL_SHARPNESS
