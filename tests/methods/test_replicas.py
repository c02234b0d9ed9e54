import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from tests.methods.replicas import (
    split_the_cpu,
    train_as_on_gpus,
    views_of_one_image,
    weights_after_training,
)


@pytest.fixture(scope="module")
def on_two_devices():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), split_the_cpu) as process:
        yield lambda *job: process.submit(*job).result()


@pytest.mark.parametrize("name", ["fixmatch", "simclr"])
def test_two_replicas_reach_the_weights_of_one(on_two_devices, name):
    (one, loss), (two, shared_loss) = (
        on_two_devices(weights_after_training, name, replicas) for replicas in (1, 2)
    )
    assert np.abs(one).max() > 0.05
    np.testing.assert_allclose(two, one, atol=1e-5)
    np.testing.assert_allclose(shared_loss, loss, rtol=1e-4)


def test_replicas_draw_different_views(on_two_devices):
    views = on_two_devices(views_of_one_image)
    assert len(np.unique(views, axis=0)) == len(views) >= 6


SIMCLR = {"pretrain_epochs": 2, "pretrain_epoch_steps": 2, "pretrain_batch_size": 9}


@pytest.mark.parametrize(
    ("recipe", "settings", "replicas"),
    [
        ("radio", SIMCLR | {"members": 1}, 1),
        ("radio", SIMCLR | {"members": 1}, 2),
        ("tang-fixmatch", {"epochs": 2, "pool_ratio": 1}, 2),
        ("celestial", SIMCLR | {"epochs": 2, "size": 16}, 2),
    ],
)
def test_recipes_train_in_half_precision_compiled_or_mirrored(
    on_two_devices, galaxies, tmp_path, recipe, settings, replicas
):
    on_two_devices(train_as_on_gpus, galaxies / "train", tmp_path, recipe, settings, replicas)
    assert np.isfinite(json.loads((tmp_path / "metrics.json").read_text())["hidden"]["loss"])
