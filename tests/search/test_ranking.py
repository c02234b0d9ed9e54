from types import SimpleNamespace

import numpy as np

from rgkeras.search.ranking import like


def index_of(vectors):
    return SimpleNamespace(
        has_clusters=True,
        nearest=lambda query, count: np.argsort(-vectors @ query)[:count],
        vectors=vectors.__getitem__,
    )


def test_the_walk_keeps_to_the_querys_cluster(clusters):
    vectors, labels = clusters([80] * 8, noise=1.7)
    walked, plain = (
        np.mean(
            [
                labels[like(index_of(vectors[40:]), vectors[n], 10, plain)[0] + 40] == labels[n]
                for n in range(40)
            ]
        )
        for plain in (False, True)
    )
    assert walked > plain + 0.03


def test_an_index_of_one_image():
    for query in np.eye(2, dtype="f"):
        rows, scores = like(index_of(np.eye(2, dtype="f")[:1]), query, 5)
        assert rows.tolist() == [0] and np.isfinite(scores).all()
