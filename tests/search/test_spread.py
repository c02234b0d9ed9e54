import numpy as np
from scipy import sparse

from rgkeras.search.neighbours import neighbour_graph
from rgkeras.search.spread import spread


def test_matches_the_closed_form(clusters):
    vectors, truth = clusters([60, 60, 60], noise=1.5)
    labels = np.where(np.arange(180) < 12, truth, -1)
    graph = neighbour_graph(vectors)
    weights = graph.toarray()
    degrees = weights.sum(axis=1)
    step = weights / np.sqrt(np.outer(degrees, degrees))
    mass = np.linalg.solve(np.eye(180) - 0.9 * step, labels[:, None] == np.arange(3))
    mass /= mass.sum(axis=0)
    expected = mass / mass.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(spread(graph, labels, 3, reach=0.9), expected, atol=0.03)


def test_what_no_label_reaches_stays_zero():
    pairs = sparse.csr_array(np.kron(np.eye(2), [[0, 1], [1, 0]]))
    result = spread(pairs, np.array([1, -1, -1, -1]), 2)
    np.testing.assert_array_equal(result, [[0, 1], [0, 1], [0, 0], [0, 0]])
