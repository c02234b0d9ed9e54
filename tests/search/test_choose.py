import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.search.choose import choose, choose_with_set_aside, oddest
from rgkeras.training.sets.splits import stratified_order


@pytest.mark.parametrize("seed", range(5))
def test_one_typical_image_from_each_cluster_largest_first(clusters, seed):
    vectors, labels = clusters([400, 100, 50, 30, 20, 20], seed=seed)
    outliers = np.random.default_rng(99).normal(size=(10, 32)) / 32**0.5
    rows = choose(np.vstack([vectors, outliers]), 6, seed)
    assert rows.max() < len(vectors)
    assert sorted(labels[rows]) == list(range(6))
    assert labels[rows[0]] == 0


def test_ten_chosen_galaxies_teach_more_than_random_ones(real_data):
    images, model = open_data("mirabest", manual_dir=real_data), load_model("mirabest")
    vectors, labels = model.run(images.read(FIRST).pixels).embedding, images.labels

    def accuracy(rows):
        head = RidgeClassifier(0.5, class_weight="balanced").fit(vectors[rows], labels[rows])
        return head.score(vectors, labels)

    chosen = [accuracy(choose(vectors, 10, seed, geometry=model.geometry)) for seed in range(5)]
    drawn = [accuracy(stratified_order(labels, seed)[:10]) for seed in range(30)]
    assert np.mean(chosen) > np.mean(drawn) + 0.02


def test_clusters_that_have_a_label_are_passed_over(clusters):
    vectors, labels = clusters([80] * 6)
    done = [np.flatnonzero(labels == each)[0] for each in range(3)]
    rows = choose(vectors, 3, labelled=done)
    assert sorted(labels[rows]) == [3, 4, 5]
    np.testing.assert_array_equal(rows, choose(vectors, 3, labelled=np.isin(range(480), done)))


def test_given_probabilities_it_spreads_over_the_doubtful_images(clusters):
    vectors, labels = clusters([200, 200, 10, 10, 10])
    first = np.where(labels < 2, 0.99, 0.5 + labels / 100)
    rows = choose(vectors, 3, probabilities=np.column_stack([first, 1 - first]))
    assert sorted(labels[rows]) == [2, 3, 4]


@pytest.mark.parametrize("count", [1, 2, 25])
def test_identical_images_still_give_distinct_rows(count):
    rows = choose(np.ones((count, 8)), count)
    assert sorted(rows) == list(range(count))


def test_a_large_archive_is_sampled_from_end_to_end():
    labels = np.repeat(np.arange(8), 25_000)
    vectors = np.eye(8)[labels] + np.random.default_rng(0).normal(0, 0.05, (len(labels), 8))
    assert sorted(labels[choose(vectors, 8)]) == list(range(8))


@pytest.mark.parametrize("n", [0, 9])
def test_an_impossible_number_is_refused(n):
    with pytest.raises(InputError, match=f"Cannot choose {n} of 8 unlabelled"):
        choose(np.eye(10), n, labelled=[0, 1])


def test_the_oddest_are_of_every_rare_kind(clusters):
    vectors, kinds = clusters([500, 300, 12, 6, 2])
    assert sorted(kinds[oddest(vectors, 3, 0, np.zeros(len(kinds), bool))]) == [2, 3, 4]


def test_a_few_of_those_set_aside_are_offered_until_enough_have_a_label(clusters):
    vectors, kinds = clusters([200, 200, 200])
    is_labelled, offered = np.zeros(600, bool), []
    for _ in range(3):
        rows = choose_with_set_aside(vectors, kinds == 2, 20, 0, is_labelled)
        assert len(set(rows)) == 20 and not is_labelled[rows].any()
        is_labelled[rows] = True
        offered.append(np.sum(kinds[rows] == 2))
    assert offered == [3, 3, 0]


def test_a_maps_doubtful_points_are_spread_and_keep_away_from_the_labelled(clusters):
    embeddings, kinds = clusters([40] * 5, noise=0.05)
    probabilities = np.where(kinds[:, None] < 4, [0.5, 0.5], [1, 0])
    labelled = np.flatnonzero(kinds == 0)[:10]
    chosen = choose(embeddings, 12, 0, labelled, probabilities, "pixels")
    assert sorted(kinds[chosen[:3]]) == [1, 2, 3]
    assert 4 not in kinds[chosen]
