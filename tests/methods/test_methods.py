import keras
import numpy as np
import pytest
from scipy.special import softmax

from rgkeras.augment import Chain, RandAugment, RandomOrientation
from rgkeras.methods import FixMatch, SimCLR, Supervised
from rgkeras.methods.batches import batches
from rgkeras.methods.losses import nt_xent
from rgkeras.networks.tang import tang_encoder, tang_head

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("activation", [None, "softmax"])
def test_fixmatch_loss_is_equations_2_and_3(activation):
    x, pool = RANDOM.normal(size=(5, 4)).astype("f"), RANDOM.normal(size=(35, 4)).astype("f")
    labels, kernel = RANDOM.integers(0, 3, 5), RANDOM.normal(0, 2, (4, 3))
    network = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3, activation)])
    network.set_weights([kernel, np.zeros(3)])
    weak, strong = keras.layers.Rescaling(1.5), keras.layers.Rescaling(0.3, 0.2)
    method = FixMatch(network, weak, strong, threshold=0.9, pool_weight=0.7)
    method.compile("sgd")
    logs = method.train_on_batch((x, pool), labels, return_dict=True)

    supervised = np.mean(
        [-np.log(softmax(1.5 * a @ kernel)[b]) for a, b in zip(x, labels, strict=True)]
    )
    terms = []
    for image in pool:
        guess = softmax(1.5 * image @ kernel)
        if guess.max() >= 0.9:
            terms.append(-np.log(softmax((0.3 * image + 0.2) @ kernel)[guess.argmax()]))
    assert 0 < len(terms) < len(pool)
    assert logs["confident"] == pytest.approx(len(terms) / len(pool))
    assert logs["pool_loss"] == pytest.approx(sum(terms) / len(pool), rel=1e-4)
    assert logs["loss"] == pytest.approx(supervised + 0.7 * sum(terms) / len(pool), rel=1e-4)


@pytest.mark.parametrize(("batch", "temperature"), [(2, 0.5), (9, 0.1)])
def test_nt_xent_matches_the_papers_loops(batch, temperature):
    z = RANDOM.normal(size=(2 * batch, 6)).astype("f")

    def closeness(i, j):
        return np.exp(z[i] @ z[j] / np.linalg.norm(z[i]) / np.linalg.norm(z[j]) / temperature)

    rows = range(2 * batch)
    losses = [
        -np.log(closeness(i, (i + batch) % len(z)) / sum(closeness(i, k) for k in rows if k != i))
        for i in rows
    ]
    assert float(nt_xent(z[:batch], z[batch:], temperature)) == pytest.approx(
        np.mean(losses), rel=1e-4
    )


def own_network(outputs):
    layers = keras.layers
    return keras.Sequential([layers.Rescaling(1 / 64), layers.Flatten(), layers.Dense(outputs)])


def squares(count):
    """Dark images with a bright middle, and their negatives."""
    labels = np.arange(count) % 2
    images = RANDOM.integers(0, 60, (count, 12, 12, 1))
    images[:, 4:8, 4:8] += 150
    return np.where(labels[:, None, None, None], images, 210 - images).astype("uint8"), labels


@pytest.mark.parametrize("with_pool", [False, True])
def test_plain_compile_and_fit_on_a_users_network_and_arrays(with_pool):
    keras.utils.set_random_seed(0)
    (images, labels), test, weak = squares(10), squares(40), RandomOrientation()
    if with_pool:
        method, extra = (
            FixMatch(own_network(2), weak, Chain([weak, RandAugment(1)])),
            {"pool": squares(60)[0]},
        )
    else:
        method, extra = Supervised(own_network(2), weak), {}
    method.compile(keras.optimizers.Adam(0.01))
    history = method.fit(
        images, labels, batch_size=4, epochs=6, validation_data=test, verbose=0, **extra
    ).history
    assert history["val_accuracy"][-1] == 1
    assert ("pool_loss" in history) == with_pool and "val_pool_loss" not in history
    np.testing.assert_allclose(method.predict(test[0], verbose=0).sum(axis=1), 1, rtol=1e-5)


def test_simclr_fits_a_users_encoder():
    keras.utils.set_random_seed(0)
    images = RANDOM.integers(0, 256, (32, 1, 1, 3), "uint8") * np.ones((1, 8, 8, 1), "uint8")
    method = SimCLR(own_network(16), RandomOrientation())
    method.compile(keras.optimizers.Adam(0.003))
    losses = method.fit(images, batch_size=20, epochs=12, verbose=0).history["loss"]
    assert losses[-1] < 0.8 * losses[0]
    assert method.predict(images, verbose=0).shape == (32, 16)


@pytest.mark.parametrize("in_tiles", [True, False])
def test_the_whole_fixmatch_step_compiles_under_xla(in_tiles, monkeypatch):
    monkeypatch.setattr("rgkeras.networks.tang.tiles_pay", lambda: in_tiles)
    weak = RandomOrientation(22.0)
    encoder = tang_encoder((64, 64, 1))
    network = keras.Sequential([encoder, tang_head(encoder.output_shape[-1], 2)])
    method = FixMatch(network, weak, Chain([weak, RandAugment(1)]), threshold=0.5)
    method.compile("adam", jit_compile=True)
    images = RANDOM.integers(0, 256, (16, 64, 64, 1), "uint8")
    history = method.fit(images[:2], np.arange(2), pool=images[2:], verbose=0).history
    assert method.jit_compile and 0 < history["pool_loss"][0] < 5


@pytest.mark.parametrize("size", [3, 7, 16])
def test_batches_pass_over_every_row_and_can_start_at_any_step(size):
    def taken(start, count):
        return [
            rows.numpy().tolist() for (rows,) in batches([np.arange(7)], size, 5, start).take(count)
        ]

    whole = taken(0, 7)
    passes = np.reshape(whole, (size, 7))
    assert (np.sort(passes) == np.arange(7)).all() and len(np.unique(passes, axis=0)) > 1
    assert taken(4, 3) == whole[4:]
