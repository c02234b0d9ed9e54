import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from rgkeras.heads.cross_validation import Validated
from rgkeras.heads.pseudo_labels import HeadFixMatch
from rgkeras.heads.ridge import KernelFeatures, label_weights, left_out_scores, ridge_head

RIDGE = 0.3


def fit(vectors, labels, classes):
    return ridge_head(vectors, labels, label_weights(labels, classes), classes, RIDGE)


def test_the_head_is_weighted_ridge_regression(clusters):
    vectors, labels = clusters([40, 10, 5], noise=2)
    weights = label_weights(labels, 3)
    np.testing.assert_allclose(np.bincount(labels, weights) / 55, np.array([60, 30, 25]) / 115)
    plain = Ridge(RIDGE, fit_intercept=False).fit(vectors, np.eye(3)[labels] - 1 / 3, weights)
    expected = plain.predict(vectors) + 1 / 3
    np.testing.assert_allclose(fit(vectors, labels, 3)(vectors), expected, atol=1e-4)


def test_distances_between_kernel_features_are_the_kernels(clusters):
    vectors, _ = clusters([40, 40], noise=2)
    features = KernelFeatures(vectors, 0.5, 10)(vectors)
    squared = ((features[:, None] - features) ** 2).sum(axis=-1)
    np.testing.assert_allclose(squared, 2 - 2 * np.exp(0.5 * (vectors @ vectors.T - 1)), atol=2e-3)


def test_a_lopsided_pool_does_not_move_a_kernel_heads_boundary(clusters):
    vectors, truth = clusters([600, 20], noise=2)
    known = few_labels(truth, 2, 4)

    def recall_of_the_larger(seen):
        features = KernelFeatures(seen, 0.5, len(known))
        head = fit(features(vectors[known]), truth[known], 2)
        return np.mean(head(features(vectors[truth == 0])).argmax(axis=1) == 0)

    with_pool = recall_of_the_larger(np.concatenate([vectors[known], vectors]))
    assert with_pool == pytest.approx(recall_of_the_larger(vectors[known]), abs=0.02)


def few_labels(truth, classes, each):
    return np.concatenate([np.flatnonzero(truth == name)[:each] for name in range(classes)])


@pytest.mark.parametrize("sizes", [[300, 300, 300], [800, 60, 40]])
def test_fixmatch_gains_from_clusters_however_lopsided(clusters, sizes):
    gains = []
    for seed in range(5):
        vectors, truth = clusters(sizes, noise=1.7, seed=seed)
        known = few_labels(truth, 3, 3)
        first = fit(vectors[known], truth[known], 3)
        fixmatch = HeadFixMatch(vectors, vectors, ridge=RIDGE, threshold=0.5, pool_weight=0.5)
        second = fixmatch.refit(first, vectors[known], truth[known])
        right = [head(vectors).argmax(axis=1) == truth for head in (first, second)]
        gains += [
            np.mean(right[1][truth == name]) - np.mean(right[0][truth == name]) for name in range(3)
        ]
    assert np.mean(gains) > 0.02


def test_images_of_no_known_class_get_no_pseudo_label(clusters):
    vectors, truth = clusters([100, 100, 500], noise=0.5)
    known = few_labels(truth, 2, 10)
    first = fit(vectors[known], truth[known], 2)
    clean, mixed = (
        HeadFixMatch(pool, pool, 0.3, 0.5, 0.5).refit(first, vectors[known], truth[known])
        for pool in (vectors[truth < 2], vectors)
    )
    assert np.abs(clean.kernel - first.kernel).max() > 0.01
    np.testing.assert_allclose(mixed.kernel, clean.kernel, atol=1e-5)


def test_a_stage_is_kept_only_for_a_clear_gain():
    noise = np.random.default_rng(0).normal(0, 0.3, 50)
    first, lucky, better = (
        Validated(None, None, None, losses)
        for losses in (np.ones(50), 0.97 + noise - noise.mean(), 0.8 + noise)
    )
    assert better.beats(first) and not lucky.beats(first) and not first.beats(first)


def test_left_out_scores_are_those_of_a_fit_without_the_row(clusters):
    vectors, labels = clusters([10, 10], noise=2)
    targets = np.eye(2)[labels]
    expected = cross_val_predict(Ridge(0.7, fit_intercept=False), vectors, targets, cv=20)
    np.testing.assert_allclose(
        left_out_scores(vectors @ vectors.T, targets, 0.7), expected, atol=1e-5
    )
