import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from rgkeras.heads import graph as neighbours
from rgkeras.heads.graph import neighbour_graph, neighbourhoods


@pytest.mark.parametrize("dense_up_to", [0, 500])
def test_weights_match_a_plain_loop(clusters, monkeypatch, dense_up_to):
    monkeypatch.setattr(neighbours, "_DENSE_UP_TO", dense_up_to)
    vectors, _ = clusters([40, 40], noise=1)
    rows = NearestNeighbors(n_neighbors=4).fit(vectors).kneighbors(vectors)[1]
    expected = np.zeros((80, 80))
    for i, near in enumerate(rows):
        for j in near[1:]:
            shared = len(set(near) & set(rows[j])) / 4
            expected[i, j] = (vectors[i] @ vectors[j]) ** 3 * (shared + 0.05) ** 2
    expected += expected.T
    expected /= np.sqrt(np.outer(expected.sum(axis=1), expected.sum(axis=1)))
    np.testing.assert_allclose(neighbour_graph(vectors, 3) @ np.eye(80), expected, atol=1e-5)


def test_large_sets_find_nearly_all_true_neighbours(clusters, monkeypatch):
    vectors, _ = clusters([100] * 40, noise=0.7)
    _, exact = neighbourhoods(vectors, 10)
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", 1000)
    _, found = neighbourhoods(vectors, 10)
    assert (found[:, :, None] == exact[:, None]).any(axis=1).mean() > 0.97


def test_repeated_vectors_get_no_edge_to_themselves():
    graph = neighbour_graph(np.tile(np.float32([1, 0]), (50, 1)), 4)
    assert not graph.diagonal().any()
    assert (graph.sum(axis=1) > 0).all()
