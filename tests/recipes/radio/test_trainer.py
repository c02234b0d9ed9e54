import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.recipes.radio import kernel_trainer


@pytest.fixture(scope="module")
def pixels(galaxies):
    return open_data(galaxies / "test").read(FIRST).pixels


def test_it_learns_from_the_labels_that_it_counts(radio_run):
    metrics = json.loads((radio_run / "metrics.json").read_text())
    assert metrics["recipe"] == "radio"
    assert metrics["labels_used"] == metrics["cross_validation"]["images"] == 20
    assert metrics["hidden"]["images"] == 40 and metrics["hidden"]["accuracy"] > 0.65


def test_it_is_blind_to_quarter_turns_and_mirrors(radio_run, pixels):
    model = load_model(radio_run)
    expected = model.run(pixels).embedding
    assert np.abs(expected[0] - expected[1]).max() > 0.01
    for changed in (np.rot90(pixels, axes=(1, 2)), pixels[:, ::-1], pixels.swapaxes(1, 2)):
        np.testing.assert_allclose(model.run(changed.copy()).embedding, expected, atol=1e-5)


def test_pretraining_shows_its_progress(radio_featuriser):
    board = radio_featuriser / "tensorboard"
    tags = EventAccumulator(str(board / "simclr")).Reload().Tags()["tensors"]
    assert set(tags) >= {"loss", "neighbour_accuracy", "views/first", "views/second"}
    assert np.loadtxt(board / "embedding.tsv").shape == (60, 129)


def test_hidden_labels_reach_nothing_and_from_changes_nothing(
    radio_run, galaxies, brief, pixels, tmp_path
):
    """The same images with only the 20 labels, trained from nothing, give the same model."""
    kept = json.loads((radio_run / "recipe.json").read_text())["labelled"]
    table = tmp_path / "labels.csv"
    table.write_text("id,label\n" + "".join(f"{name},{name.split('/')[0]}\n" for name in kept))
    settings = brief | {"members": 2}
    api.train(galaxies / "train", tmp_path / "run", labels=table, settings=settings)
    ours, theirs = (load_model(run).run(pixels) for run in (tmp_path / "run", radio_run))
    np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=1e-5)


def test_three_classes_chosen_labels_and_forced_fixmatch(radio_featuriser, galaxies, tmp_path):
    data = shutil.copytree(galaxies / "train", tmp_path / "data")
    (data / "other").mkdir()
    for path in sorted(data.glob("FRII/*"))[:12]:
        path.rename(data / "other" / path.name)
    metrics = api.train(
        data,
        tmp_path / "run",
        labels=30,
        choose=True,
        start_from=radio_featuriser,
        settings={"fixmatch": "always"},
    )
    assert metrics["classes"] == ["FRI", "FRII", "other"]
    assert (metrics["labels_picked"], metrics["fixmatch"]) == ("chosen", "kept")


def test_a_collapsed_embedding_is_reported(brief, pixels, tmp_path, cli):
    np.save(tmp_path / "copies.npy", np.repeat(pixels[1:2], 8, axis=0))
    settings = ["--set=members=1", "--set=pretrain_epochs=1", "--set=pretrain_epoch_steps=2"]
    said = cli("pretrain", tmp_path / "copies.npy", "--out", tmp_path / "run", *settings)
    assert "warning: The embedding has collapsed" in said


def test_from_refuses_settled_settings_and_an_export_of_the_first_release(radio_run, galaxies):
    out = radio_run.with_name("never")
    with pytest.raises(InputError, match="beam was settled"):
        api.train(galaxies / "train", out, start_from=radio_run, settings={"beam": 0})
    with pytest.raises(InputError, match="give `start_from` the run"):
        api.train(galaxies / "train", out, start_from="mirabest/1")
    assert not out.exists()


def test_a_smoothed_weight_of_zero_makes_no_copies(
    radio_featuriser, galaxies, tmp_path, monkeypatch
):
    monkeypatch.setattr(kernel_trainer, "smoothed", lambda _: pytest.fail("copied"))
    settings = {"smoothed_weight": 0}
    api.train(galaxies / "train", tmp_path, start_from=radio_featuriser, settings=settings)


def test_one_example_makes_a_class_of_point_sources(radio_featuriser, real_data, tmp_path):
    images = open_data(real_data / "first_galaxies/outside_mirabest.zip", pixel_scale=1.8)[::6]
    is_point = api.predict("mirabest", images)["status"] == "unresolved"
    is_compact = images.labels == "Compact"
    is_known = ~is_compact & ~is_point & (np.arange(len(images)) % 6 == 0)
    is_known[np.argmax(is_compact & is_point)] = True
    few = replace(images, labels=np.where(is_known, images.labels, ""))
    api.train(few, tmp_path, start_from=radio_featuriser)
    called = api.predict(tmp_path, images)["label"] == "Compact"
    # This featuriser has trained for seconds, on simulated galaxies.
    assert called[is_compact].mean() > 0.4 and is_compact[called].mean() > 0.7
