import numpy as np
from sklearn.decomposition import PCA

from rgkeras.heads.whitening import fit_whitening, whitening_for

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(400, 12)) @ RANDOM.normal(size=(12, 12)) + 5


def test_it_is_halfway_to_scikit_learns_whitening():
    scaled = FEATURES / FEATURES.var(axis=0).sum() ** 0.5
    components = PCA(5).fit_transform(scaled)
    expected = components / components.std(axis=0) ** 0.5
    whitened = fit_whitening(FEATURES, [12], [1], 5)(FEATURES)
    np.testing.assert_allclose(abs(whitened), abs(expected), atol=1e-4)


def test_the_units_of_a_block_do_not_matter():
    rescaled = FEATURES * np.repeat([1, 1000], [8, 4])
    first, second = (fit_whitening(x, [8, 4], [1, 2], 6)(x) for x in (FEATURES, rescaled))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-3)


def test_a_constant_block_and_three_images_give_moderate_values():
    features = np.column_stack([FEATURES, np.ones(400)])
    whitening = fit_whitening(features[:3], [12, 1], [1, 1], 512)
    assert abs(whitening(features + 0.1)).max() < 20


def test_faint_directions_grow_louder_with_the_labels():
    embeddings = RANDOM.normal(size=(4000, 2)) * [1, 0.1]
    spreads = [
        whitening_for(labels, embeddings)(embeddings).std(axis=0) for labels in (0, 50, 5000)
    ]
    none, few, many = (faint / main for main, faint in spreads)
    assert 0.095 < none < 0.105 < few < 0.15 and 0.8 < many < 1
