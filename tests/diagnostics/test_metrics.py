import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.neighbors import NearestNeighbors

from rgkeras.diagnostics.metrics import score
from rgkeras.diagnostics.neighbours import effective_rank, neighbour_accuracy

CLASSES = np.array(["b", "c", "d"])


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_scikit_learn_and_scipy(seed):
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet([0.5] * 3, 200)
    labels = CLASSES[[random.choice(3, p=row) for row in probabilities]]
    called = CLASSES[probabilities.argmax(axis=1)]
    ours = score(probabilities, labels, CLASSES.tolist())

    assert ours["accuracy"] == metrics.accuracy_score(labels, called)
    assert ours["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(labels, called)
    )
    assert ours["loss"] == pytest.approx(metrics.log_loss(labels, probabilities))
    assert ours["confusion"] == metrics.confusion_matrix(labels, called).tolist()
    np.testing.assert_allclose(
        [list(row.values()) for row in ours["classes"].values()],
        np.transpose(metrics.precision_recall_fscore_support(labels, called, average=None)),
    )
    right = labels == called
    interval = binomtest(right.sum(), 200).proportion_ci(0.9, "wilson")
    assert ours["accuracy_interval"] == pytest.approx(list(interval))
    observed, claimed = calibration_curve(
        right, probabilities.max(axis=1), n_bins=10, strategy="quantile"
    )
    assert ours["calibration_error"] == pytest.approx(np.abs(observed - claimed).mean())


def test_a_class_that_the_model_lacks_is_a_miss():
    ours = score(np.eye(3)[:2], np.array(["b", "a"]), CLASSES.tolist())
    assert ours["accuracy"] == 0.5 and ours["classes"]["a"]["recall"] == 0


def test_kth_neighbour_accuracy_matches_scikit_learn():
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, 3000)
    embeddings = random.normal(size=(3000, 8)) + 2 * np.eye(8)[labels]
    rows = NearestNeighbors(n_neighbors=5, metric="cosine").fit(embeddings).kneighbors()[1]
    expected = (labels[rows] == labels[:, None]).mean(axis=0)
    np.testing.assert_allclose(neighbour_accuracy(embeddings, labels, 5), expected, atol=1e-3)


def test_effective_rank_counts_directions():
    noise = np.random.default_rng(0).normal(size=(2000, 6))
    assert effective_rank(noise) == pytest.approx(6, abs=0.1)
    assert effective_rank(noise[:, :1] * np.ones(6)) == pytest.approx(1)
    assert effective_rank(np.ones((9, 6))) == 0


def test_the_pixels_of_one_polygon_count_as_one_where_they_err_together():
    right = np.arange(30) % 5 > 0
    probabilities, labels = np.eye(2)[right.astype(int)], np.full(30, "b")
    alone = score(probabilities, labels, "ab", np.arange(30))["accuracy_interval"]
    repeated = (each.repeat(40, axis=0) for each in (probabilities, labels))
    assert score(*repeated, "ab", np.arange(1200) // 40)["accuracy_interval"] == pytest.approx(
        alone
    )
    assert alone == pytest.approx(binomtest(24, 30).proportion_ci(0.9, "wilson"))
