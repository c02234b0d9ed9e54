import numpy as np
from sklearn.neighbors import NearestNeighbors

from rgkeras.search import neighbours
from rgkeras.search.neighbours import neighbour_graph, neighbourhoods


def test_weights_match_a_plain_loop(clusters):
    vectors, _ = clusters([40, 40], noise=1)
    rows = NearestNeighbors(n_neighbors=4).fit(vectors).kneighbors(vectors)[1]
    expected = np.zeros((80, 80))
    for i, near in enumerate(rows):
        for j in near[1:]:
            shared = len(set(near) & set(rows[j])) / 4
            expected[i, j] = (vectors[i] @ vectors[j]) ** 3 * (shared + 0.05) ** 2
    graph = neighbour_graph(vectors, neighbours=3).toarray()
    np.testing.assert_allclose(graph, expected + expected.T, atol=1e-5)


def test_large_sets_find_nearly_all_true_neighbours(clusters, monkeypatch):
    vectors, _ = clusters([100] * 40, noise=0.7)
    _, exact = neighbourhoods(vectors, 10)
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", 1000)
    _, found = neighbourhoods(vectors, 10)
    assert (found[:, :, None] == exact[:, None]).any(axis=1).mean() > 0.97


def test_repeated_vectors_get_no_edge_to_themselves():
    graph = neighbour_graph(np.tile(np.float32([1, 0]), (50, 1))).toarray()
    assert not graph.diagonal().any()
    assert (graph.sum(axis=1) > 0).all()
