import numpy as np
import pytest

from rgkeras.training.sets.splits import (
    folds,
    hold_out,
    published_validation_size,
    stratified_order,
)


@pytest.mark.parametrize(
    ("labels", "validation"),
    [(10, 54), (50, 54), (101, 54), (203, 54), (301, 65), (393, 86), (855, 214)],
)
def test_validation_sizes_are_the_papers(labels, validation):
    assert published_validation_size(labels, 1069) == validation


@pytest.mark.parametrize("seed", range(10))
def test_draws_are_stratified_and_splits_keep_groups_whole(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(list("abc"), 200, p=[0.7, 0.27, 0.03])
    groups = random.integers(0, 120, 200)
    order = stratified_order(labels, seed)
    assert sorted(order) == list(range(200))
    assert set(labels[order[:3]]) == set(labels)
    for name in "ab":
        assert abs((labels[order[:50]] == name).sum() - (labels == name).sum() / 4) <= 1.5

    held = hold_out(labels, groups, 40, seed)
    assert 40 <= held.sum() < 47 and set(labels[~held]) == set(labels)
    masks = list(folds(labels, groups, 5, seed))
    assert (np.sum(masks, axis=0) == 1).all()
    for mask in (held, *masks):
        assert not set(groups[mask]) & set(groups[~mask])
