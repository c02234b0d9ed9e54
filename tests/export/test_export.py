"""Every recipe trains, exports, and gives one answer from Keras, SavedModel, ONNX and HTTP."""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import keras
import numpy as np
import pytest
import tensorflow as tf
from fastapi.testclient import TestClient

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.inference.examination import examine
from rgkeras.inference.model import load_model
from rgkeras.inference.scan import Tally
from rgkeras.inference.versions import SHIPPED
from rgkeras.recipes import RECIPES
from rgkeras.serving.app import serving_app
from rgkeras.serving.repository import Repository
from tests.backbones import save_dinov2, save_scenes


def train(recipe, folder, request):
    """A run, and a folder of images for it."""
    galaxies, brief = map(request.getfixturevalue, ("galaxies", "brief"))
    if recipe == "radio":
        return request.getfixturevalue("radio_run"), galaxies / "train"
    if recipe == "tang-fixmatch":
        api.train(
            galaxies / "train", folder / "run", labels=8, recipe=recipe, settings={"epochs": 2}
        )
        return folder / "run", galaxies / "train"
    scenes = save_scenes(folder / "scenes", each=13)
    settings = brief | {"size": 32}
    if recipe == "earth":
        settings = {"backbone": save_dinov2(folder / "backbone"), "size": 28}
    api.pretrain(scenes, folder / "featuriser", recipe=recipe, settings=settings)
    metrics = api.train(scenes, folder / "run", labels=9, start_from=folder / "featuriser")
    assert metrics["hidden"]["accuracy"] > 0.8
    return folder / "run", scenes


@pytest.mark.parametrize("recipe", [each for each in RECIPES if each != "earth-map"])  # test_maps
def test_all_engines_agree(recipe, tmp_path, request):
    run, data = train(recipe, tmp_path, request)
    version = api.export(run, tmp_path / "models" / "mine")
    model, original = load_model(version.parent), keras.saving.load_model(run / "model.keras")
    saved = tf.saved_model.load(version)
    images = open_data(data, model.preparation)
    for count in (1, 37):
        pixels = images[:count].read(model.preparation).pixels
        expected = original(pixels)
        for outputs in (
            saved.signatures["serving_default"](image=pixels),
            model.run(pixels)._asdict(),
        ):
            assert outputs.keys() == {"probabilities", "embedding"}
            for name, values in outputs.items():
                np.testing.assert_allclose(values, expected[name], atol=1e-4)
    assert (version / "reference.onnx").exists() == (recipe == "earth")
    if recipe == "earth":  # Its 8-bit arithmetic must not pass for shift.
        as_trained, as_exported = (each.run(pixels).embedding for each in (load_model(run), model))
        compared = examine(model, images[:37], Tally(""), 0)[0].archive.sample
        before, after = (each.mean(0) - as_trained.mean(0) for each in (as_exported, compared))
        assert np.linalg.norm(after) < np.linalg.norm(before) / 4
    assert b"PyFunc" not in (version / "saved_model.pb").read_bytes()
    assert f"recipe `{recipe}`" in (version / "README.md").read_text()
    assert "a small picture of each" in (version / "README.md").read_text()
    label_of = dict(zip(images.ids, images.labels, strict=True))
    learnt = model.reference.labels[model.reference.labels != ""]
    assert [label_of[name] for name in model.examples.ids] == learnt.tolist()

    repository, file = Repository(tmp_path / "models"), data / images.ids[0]
    repository.refresh()
    reply = TestClient(serving_app(repository)).post(
        "/v1/models/mine:upload", files={"file": (file.name, file.read_bytes())}
    )
    row = {name: values[0] for name, values in api.predict(model, file).items()}
    assert reply.json()["predictions"] == [pytest.approx(row)]

    if recipe == "tang-fixmatch":
        with pytest.raises(InputError, match="learnt from labels"):
            api.train(data, tmp_path / "next", start_from=version)
        return
    api.train(data, tmp_path / "next", labels=9, start_from=version)
    assert not (tmp_path / "next/checkpoints/simclr.npz").exists()
    before, after = (load_model(each).run(pixels).embedding for each in (run, tmp_path / "next"))
    np.testing.assert_allclose(after @ after.T, before @ before.T, atol=1e-3)


def test_a_model_can_be_shared_without_its_examples(radio_run, tmp_path, cli):
    cli("export", radio_run, "--out", tmp_path / "mine", "--no-examples")
    assert load_model(radio_run).examples and load_model(tmp_path / "mine").examples is None
    assert "small picture" not in (tmp_path / "mine/1/README.md").read_text()


def test_a_model_that_fails_its_check_leaves_no_version(radio_run, tmp_path):
    run = shutil.copytree(radio_run, tmp_path / "run")
    network = keras.saving.load_model(run / "model.keras")
    network.get_layer("head").set_weights([-w for w in network.get_layer("head").get_weights()])
    network.save(run / "model.keras")
    with pytest.raises(InputError, match=r"differs from model\.keras"):
        api.export(run, tmp_path / "mine")
    assert not list((tmp_path / "mine").iterdir())


def test_two_exports_at_once_take_turns(radio_run, tmp_path, monkeypatch):
    def write_slowly(run, model, version):
        version.path.mkdir()
        time.sleep(0.2)
        return 0.0

    monkeypatch.setattr("rgkeras.export.models.write_checked_models", write_slowly)
    monkeypatch.setattr(sys.modules[api.export.__module__], "muted", nullcontext)
    with ThreadPoolExecutor(2) as threads:
        made = threads.map(api.export, [radio_run] * 2, [tmp_path / "mine"] * 2)
    assert sorted(made) == sorted((tmp_path / "mine").iterdir())


@pytest.mark.parametrize("out", ["", "mine/1", "mine/2", "mine/other"])
def test_a_version_goes_nowhere_but_into_a_models_folder(radio_run, tmp_path, out):
    shutil.copytree(SHIPPED / "1", tmp_path / "mine" / "1")
    with pytest.raises(InputError, match="not a folder of versions"):
        api.export(radio_run, tmp_path / out)
