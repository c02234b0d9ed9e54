import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from rgkeras.data.named.packs import open_tfds
from tfds_builders.simulated_galaxies.simulation import CLASSES, simulate


def test_a_galaxy_depends_on_its_seed_and_index_alone():
    first = simulate(3, 7).pixels
    assert np.array_equal(first, simulate(3, 7).pixels)
    assert not np.array_equal(first, simulate(4, 7).pixels)
    assert not np.array_equal(first, simulate(3, 9).pixels)


def test_looks_sigma_clipped():
    pixels = np.stack([simulate(1, index).pixels for index in range(100)])
    assert (pixels.shape, pixels.dtype) == ((100, 150, 150, 1), np.uint8)
    assert (pixels.max(axis=(1, 2, 3)) == 255).all()
    assert 0.005 < (pixels > 0).mean() < 0.03  # MiraBest has 0.017.


def test_classes_can_be_learnt_but_overlap():
    galaxies = [simulate(2, index) for index in range(1200)]
    radius = np.hypot(*np.meshgrid(*[np.arange(150) - 74.5] * 2)).ravel()

    def light_by_radius(galaxy):
        rings = np.minimum(radius * 1.8 / galaxy.size * 16, 12).astype(int)
        light = np.bincount(rings, galaxy.pixels.ravel(), 13)[:12]
        return light / light.sum()

    features, labels = np.array([*map(light_by_radius, galaxies)]), [g.label for g in galaxies]
    model = HistGradientBoostingClassifier(max_iter=20).fit(features[:600], labels[:600])
    assert 0.8 < model.score(features[600:], labels[600:]) < 0.95


def test_the_data_set_is_called_simulated_and_holds_those_galaxies(site):
    train, test = open_tfds("simulated_galaxies"), open_tfds("simulated_galaxies:test")
    assert (len(train), len(test), test.notes) == (1000, 300, ("simulated",))
    one, galaxy = test[test.ids == "simulated_1001.png"], simulate(0, 1001)
    assert np.array_equal(one.read(one.preparation()).pixels[0], galaxy.pixels)
    assert one.labels[0] == CLASSES[galaxy.label]
    assert not site.requests
