import numpy as np
import pytest
from sklearn.linear_model import Ridge

from rgkeras.heads.cross_validation import best_of
from rgkeras.heads.graph import neighbour_graph
from rgkeras.heads.spreading import HeadFitter, spread
from rgkeras.recipes.earth.recipe import Earth
from rgkeras.training.sets.splits import folds


def test_with_every_label_it_is_ridge_regression(clusters):
    vectors, labels = clusters([30, 30, 30], noise=2)
    head = HeadFitter(vectors, labels, 3, Earth(ridge=2)).pooled()
    expected = Ridge(alpha=2).fit(vectors, np.eye(3)[labels]).predict(vectors)
    np.testing.assert_allclose(head(vectors), expected, atol=1e-4)


@pytest.mark.parametrize("given", [90, 40])
def test_held_out_labels_have_no_say(clusters, given):
    vectors, labels = clusters([30, 30, 30], noise=2)
    wrong = np.concatenate([(labels[:20] + 1) % 3, labels[20:]])
    fitters = (HeadFitter(vectors, each[:given], 3, Earth()) for each in (labels, wrong))
    for first, second in zip(*(fitter.fits() for fitter in fitters), strict=True):
        np.testing.assert_array_equal(first(np.arange(20))(vectors), second(np.arange(20))(vectors))
        assert not np.allclose(first(np.arange(10))(vectors), second(np.arange(10))(vectors))


@pytest.mark.parametrize(
    ("sizes", "at_random", "gain"),
    [
        ([150] * 5, False, 0.1),
        ([400, 200, 100, 50, 50], False, 0.1),
        ([400, 160, 60, 25, 10], False, 0.05),
        ([400, 160, 60, 25, 10], True, 0.01),
    ],
)
def test_the_pool_improves_on_a_few_labels_however_unequal_its_classes(
    clusters, sizes, at_random, gain
):
    gains = []
    for seed in range(3):
        vectors, truth = clusters(sizes, noise=1.7, seed=seed)
        known = np.concatenate([np.flatnonzero(truth == each)[:2] for each in range(5)])
        known = np.union1d(np.arange(25), known[::2]) if at_random else known
        labels = np.full(len(truth), -1)
        labels[known] = truth[known]
        alone = HeadFitter(vectors[known], truth[known], 5, Earth()).alone()
        pooled = HeadFitter(vectors, labels, 5, Earth()).pooled()
        before, after = (np.mean(head(vectors).argmax(axis=1) == truth) for head in (alone, pooled))
        gains.append(after - before)
    assert np.mean(gains) > gain


def test_a_pool_whose_clusters_are_not_the_classes_is_stepped_back_from(clusters):
    vectors, _ = clusters([150] * 6, noise=0.3)
    truth = np.random.default_rng(0).integers(2, size=900)
    vectors[:, 0] = 0.1 * (truth - 0.5)
    fits = HeadFitter(vectors, truth[:60], 2, Earth()).fits()
    chosen = best_of(fits, vectors, truth[:60], folds(truth[:60], np.arange(60), 10, 0))
    misled, right = (np.mean(h(vectors).argmax(1) == truth) for h in (fits[0](), chosen.head))
    assert right > misled + 0.1


def test_spreading_matches_the_closed_form(clusters):
    vectors, truth = clusters([60, 60, 60], noise=1.5)
    labels = np.where(np.arange(180) < 12, truth, -1)
    graph = neighbour_graph(vectors, 7)
    mass = np.linalg.solve(np.eye(180) - 0.9 * graph, labels[:, None] == np.arange(3))
    mass *= np.bincount(truth[:12]) ** 0.25 / mass.sum(axis=0)
    expected = mass / mass.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(spread(graph, labels, 3, reach=0.9), expected, atol=0.03)


def test_what_no_label_reaches_stays_zero():
    pairs = np.kron(np.eye(2), [[0, 1], [1, 0]])
    result = spread(pairs, np.array([1, -1, -1, -1]), 2, 0.9)
    np.testing.assert_array_equal(result, [[0, 1], [0, 1], [0, 0], [0, 0]])
