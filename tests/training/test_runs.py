"""The promises of a run folder, on the published recipe at toy length."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import keras
import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model

SETTINGS = {"epochs": 12, "batch_size": 4, "pool_ratio": 2, "threshold": 0.5}
ARGUMENTS = {"labels": 8, "recipe": "tang-fixmatch", "settings": SETTINGS, "seed": 3}


@pytest.fixture(scope="module")
def run(galaxies, tmp_path_factory):
    out = tmp_path_factory.mktemp("tang") / "run"
    api.train(galaxies / "train", out, test=galaxies / "test", **ARGUMENTS)
    return out


def test_the_folder_holds_what_the_design_promises(run):
    metrics, record = (
        json.loads((run / f"{name}.json").read_text()) for name in ("metrics", "recipe")
    )
    assert len(record["labelled"]) == 8 and not set(record["labelled"]) & set(record["validation"])
    assert metrics["labels_used"] == 8 + len(record["validation"]) > 8
    assert metrics["hidden"]["images"] == 60 - metrics["labels_used"]
    assert metrics["test"]["images"] == 20 and metrics["seconds"] > 0
    page = (run / "report.html").read_text()
    assert page.count('src="data:image/png') >= 3 and "http" not in page.replace("http-equiv", "")
    board = EventAccumulator(str(run / "tensorboard" / "fixmatch")).Reload()
    shown = {"labelled_loss", "pool_loss", "confident", "class_balance", "validation_accuracy"}
    assert set(board.Tags()["tensors"]) >= shown | {"views/weak", "views/strong"}


def test_the_model_has_the_weights_of_the_best_validation_epoch(run, galaxies):
    with np.load(run / "checkpoints" / "fixmatch.npz") as stored:
        history = json.loads(stored["history"].item())
    best = np.argmax([value for _, value in history["validation_accuracy"]])
    names = json.loads((run / "recipe.json").read_text())["validation"]
    table = run.parent / "validation.csv"
    table.write_text("id,label\n" + "".join(f"{name},{name.split('/')[0]}\n" for name in names))
    loss = api.evaluate(run, galaxies / "train", labels=table)["loss"]
    assert loss == pytest.approx(history["validation_loss"][best][1], abs=2e-3)


def test_keras_onnx_and_evaluate_agree(run, galaxies):
    pixels = np.random.default_rng(0).integers(0, 256, (11, 150, 150, 1), "uint8")
    expected = keras.saving.load_model(run / "model.keras")(pixels)
    for name, values in load_model(run).run(pixels)._asdict().items():
        np.testing.assert_allclose(values, expected[name], atol=1e-4, rtol=1e-4)
    stored = json.loads((run / "metrics.json").read_text())["test"]
    assert api.evaluate(run, galaxies / "test")["loss"] == pytest.approx(stored["loss"])


def test_a_killed_run_resumes_and_ends_equal_to_an_unbroken_one(run, galaxies, tmp_path):
    command = [sys.executable, "-m", "rgkeras.train", galaxies / "train", "--out", tmp_path / "run"]
    command += ["--test", galaxies / "test", "--labels=8", "--recipe=tang-fixmatch", "--seed=3"]
    command += [f"--set={key}={value}" for key, value in SETTINGS.items()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "run/checkpoints/fixmatch.npz").exists():
            time.sleep(0.005)
        process.kill()
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()

    assert len(said) == 3, "TensorFlow's noise reached the user"
    assert said[2] == "Resuming fixmatch after epoch 1 of 12."
    with (
        np.load(run / "checkpoints/fixmatch.npz") as unbroken,
        np.load(tmp_path / "run/checkpoints/fixmatch.npz") as resumed,
    ):
        for name in unbroken:
            np.testing.assert_array_equal(resumed[name], unbroken[name])


def test_a_run_knows_its_data_by_content_and_not_by_name(run, galaxies, tmp_path):
    before = (run / "model.onnx").stat().st_mtime_ns
    moved = shutil.copytree(galaxies / "train", tmp_path / "moved")
    assert api.train(moved, run, test=galaxies / "test", **ARGUMENTS)["labels_used"] > 8

    for change, named in [
        ({"seed": 4}, "seed"),
        ({"labels": 9}, "labels"),
        ({"settings": {}}, "epochs"),
    ]:
        with pytest.raises(InputError, match=f"differs in {named}"):
            api.train(moved, run, test=galaxies / "test", **ARGUMENTS | change)
    first, second = sorted(moved.glob("FRI/*"))[:2]
    shutil.copy(first, second)
    with pytest.raises(InputError, match="differs in images or labels"):
        api.train(moved, run, test=galaxies / "test", **ARGUMENTS)
    assert (run / "model.onnx").stat().st_mtime_ns == before


def test_two_processes_never_write_one_run(galaxies, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="Another process"):
        api.train(galaxies / "train", tmp_path, **ARGUMENTS)


def test_a_loss_that_is_not_finite_stops_the_run(galaxies, tmp_path):
    settings = SETTINGS | {"learning_rate": 1e30}
    with pytest.raises(InputError, match=r"became (nan|inf) during supervised"):
        api.train(galaxies / "train", tmp_path, no_pool=True, **ARGUMENTS | {"settings": settings})
    assert not (tmp_path / "model.onnx").exists()


def test_keras_cv_views_train_and_test_images_stay_out_of_the_pool(galaxies, tmp_path):
    arguments = ARGUMENTS | {"settings": SETTINGS | {"augment": "keras-cv", "epochs": 1}}
    pools = [galaxies / "train", galaxies / "test" / "FRI", galaxies / "train" / "FRII"]
    with pytest.raises(InputError, match="no image left to train on: 10 duplicate_of_test"):
        api.train(galaxies / "train", tmp_path, pool=pools, test=galaxies / "test", **arguments)
    mixed = replace(open_data(galaxies), is_test=np.array(False))
    metrics = api.train(
        galaxies / "train", tmp_path, pool=mixed, test=galaxies / "test", **arguments
    )
    assert metrics["left_out"]["duplicate_of_test"] == 20
    assert metrics["pool"] + metrics["left_out"].get("unresolved", 0) == 60
