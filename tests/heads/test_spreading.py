import numpy as np
import pytest
from sklearn.linear_model import Ridge

from rgkeras.heads.graph import neighbour_graph
from rgkeras.heads.spreading import HeadFitter, spread
from rgkeras.recipes.earth.recipe import Earth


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


def test_spreading_matches_the_closed_form(clusters):
    vectors, truth = clusters([60, 60, 60], noise=1.5)
    labels = np.where(np.arange(180) < 12, truth, -1)
    graph = neighbour_graph(vectors, 7)
    mass = np.linalg.solve(np.eye(180) - 0.9 * graph, labels[:, None] == np.arange(3))
    mass /= mass.sum(axis=0)
    expected = mass / mass.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(spread(graph, labels, 3, reach=0.9), expected, atol=0.03)


def test_what_no_label_reaches_stays_zero():
    pairs = np.kron(np.eye(2), [[0, 1], [1, 0]])
    result = spread(pairs, np.array([1, -1, -1, -1]), 2)
    np.testing.assert_array_equal(result, [[0, 1], [0, 1], [0, 0], [0, 0]])
