from dataclasses import replace

import keras
import numpy as np
import pytest
from sklearn.metrics import log_loss

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes.radio import tuning
from rgkeras.recipes.radio.network import polar_encoder
from rgkeras.recipes.radio.recipe import VIEW_FIELDS, Radio
from rgkeras.recipes.radio.trainer import RadioTrainer
from rgkeras.training.sets.inputs import read_inputs
from rgkeras.training.sets.splits import folds
from rgkeras.training.sets.subsets import Subsets

EVERY_SIZE = {"tune_labels": 2, "tune_epochs": 2}


@pytest.fixture(scope="module")
def runs(radio_featuriser, tmp_path_factory):
    """On a featuriser that has hardly trained, so that tuning has much to add."""
    out, images = tmp_path_factory.mktemp("tuning"), open_data("simulated_galaxies")[:200]
    for name, settings in {"frozen": {}, "tuned": EVERY_SIZE}.items():
        api.train(images, out / name, start_from=radio_featuriser, settings=settings)
    return out


def test_each_label_is_kept_from_one_network_and_teaches_the_others():
    labels, groups = np.arange(90) % 3 // 2, np.arange(90) // 2
    is_denied = tuning.denied(folds(labels, groups, 10, 0))
    weights = tuning.weights_without(is_denied, labels, 2)
    assert (is_denied.sum(axis=1) == 1).all() and is_denied.any(axis=0).all()
    np.testing.assert_array_equal(is_denied[::2], is_denied[1::2])
    np.testing.assert_array_equal(weights == 0, is_denied)


def test_the_networks_share_no_weights_with_each_other_or_the_featuriser():
    encoder = polar_encoder(2)
    networks = [layer for layer in tuning.tunable(encoder, 3).layers if hasattr(layer, "layers")]
    weights = [id(weight) for each in (encoder, *networks) for weight in each.weights]
    assert len(networks) == tuning.NETWORKS and len(set(weights)) == len(weights)
    for network in networks:
        assert any(np.array_equal(network.weights[0], weight) for weight in encoder.weights)


def test_it_gains_on_new_images_and_keeps_the_featuriser(runs):
    images = open_data("simulated_galaxies:test")
    pixels = images.read(FIRST).pixels
    frozen, tuned = (load_model(runs / name).run(pixels) for name in ("frozen", "tuned"))
    np.testing.assert_allclose(tuned.embedding, frozen.embedding, atol=1e-5)
    losses = [log_loss(images.labels, each.probabilities) for each in (tuned, frozen)]
    assert losses[0] < 0.97 * losses[1]

    turned = load_model(runs / "tuned").run(np.rot90(pixels[:, ::-1], axes=(1, 2)).copy())
    np.testing.assert_allclose(turned.probabilities, tuned.probabilities, atol=1e-4)


def test_its_export_is_one_to_start_from(runs, galaxies, tmp_path):
    exported = api.export(runs / "tuned", tmp_path / "served")
    api.train(galaxies / "train", tmp_path / "run", start_from=exported)
    pixels = open_data(galaxies / "test").read(FIRST).pixels
    first, second = (load_model(run).run(pixels) for run in (runs / "frozen", tmp_path / "run"))
    np.testing.assert_allclose(first.embedding, second.embedding, atol=1e-5)


def test_labels_that_it_can_only_memorise_earn_no_accuracy(galaxies, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "NETWORKS", 2)
    pixels = open_data(galaxies / "train").read(FIRST).pixels
    labels = np.random.default_rng(0).permutation(len(pixels)) % 2
    images = read_inputs(open_data((pixels, labels)), (), None, FIRST).data
    recipe = Radio(
        members=1, tune_learning_rate=0.02, **EVERY_SIZE, **dict.fromkeys(VIEW_FIELDS, 0)
    )
    trainer = RadioTrainer(replace(recipe, tune_epochs=4), FIRST, RunFolder(tmp_path), 0)
    trainer.is_pretrained = True
    trainer.fit(Subsets(images, nothing := images.subset(slice(0)), nothing))
    assert trainer.histories["fine-tuning"]["accuracy"][-1][1] > 0.63
    assert np.mean(trainer.out_of_fold.argmax(axis=1) == labels) < 0.75  # Chance is 0.5 ± 0.065.


def test_networks_that_mislead_are_left_out(radio_featuriser, tmp_path, monkeypatch):
    def at_random(tuned, pixels):
        return 9 * keras.random.normal((keras.ops.shape(pixels)[0], tuning.NETWORKS, 2), seed=0)

    monkeypatch.setattr(RadioTrainer, "_fine_tuned", lambda *_: keras.Sequential())
    monkeypatch.setattr(tuning, "each_networks_logits", at_random)
    images = open_data("simulated_galaxies")[:200]
    metrics = api.train(images, tmp_path, start_from=radio_featuriser, settings=EVERY_SIZE)
    assert metrics["fine_tuning"] == "stepped back"
    assert metrics["cross_validation"]["accuracy"] > 0.75
