import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rgkeras  # noqa: F401  (its settings must come before TensorFlow's import)
from rgkeras import api
from rgkeras.cli import main
from rgkeras.diagnostics.neighbours import unit
from tfds_builders.simulated_galaxies.simulation import CLASSES, simulate

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"
QUICK = [Path(__file__).parent / name for name in ("data", "diagnostics", "heads", "tables")]


def pytest_collection_modifyitems(items):
    """Quick files go last, so that no worker is left training a network while the other idles."""
    items.sort(key=lambda item: any(map(item.path.is_relative_to, QUICK)))


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    os.environ["TFDS_DATA_DIR"] = str(tmp_path_factory.mktemp("tfds"))
    os.environ["RGKERAS_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("RGKERAS_MANUAL_DIR", None)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real surveys and benchmarks. Optional on a laptop, required in CI."""
    if not REAL_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no real data in {REAL_DATA}")
    return REAL_DATA


@pytest.fixture
def cli(capsys):
    """Run a command in this process, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err + printed.out

    return run


@pytest.fixture(scope="session")
def galaxies(tmp_path_factory):
    """Simulated galaxies as PNG files in class folders: 60 under `train`, 20 under `test`."""
    root = tmp_path_factory.mktemp("galaxies")
    for index in range(80):
        galaxy = simulate(7, index)
        folder = root / ("train" if index < 60 else "test") / CLASSES[galaxy.label]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(galaxy.pixels[..., 0]).save(folder / f"{index:02}.png")
    return root


@pytest.fixture(scope="session")
def brief():
    """Settings that pretrain for a few seconds."""
    return {"pretrain_epochs": 2, "pretrain_epoch_steps": 20, "pretrain_batch_size": 32}


@pytest.fixture(scope="session")
def radio_featuriser(galaxies, brief, tmp_path_factory):
    out = tmp_path_factory.mktemp("radio") / "featuriser"
    api.pretrain(galaxies / "train", out, settings=brief | {"members": 2})
    return out


@pytest.fixture(scope="session")
def radio_run(galaxies, radio_featuriser):
    out = radio_featuriser.with_name("run")
    api.train(
        galaxies / "train", out, labels=20, start_from=radio_featuriser, test=galaxies / "test"
    )
    return out


@pytest.fixture
def clusters():
    """Make unit vectors about random centres, with the number of each one's centre."""

    def make(sizes, noise=0.3, width=32, seed=0):
        random = np.random.default_rng(seed)
        labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
        centres = random.normal(size=(len(sizes), width))
        return unit(centres[labels] + noise * random.normal(size=(len(labels), width))), labels

    return make
