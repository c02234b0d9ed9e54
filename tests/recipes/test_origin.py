import shutil
from configparser import ConfigParser
from pathlib import Path

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.inference.versions import SHIPPED
from rgkeras.recipes.origin import Origin
from tests.backbones import save_scenes


def test_the_files_of_a_wheel_start_a_run_that_names_what_they_saw(galaxies, tmp_path):
    (setup := ConfigParser()).read(Path(__file__).parents[2] / "setup.cfg")
    for pattern in setup["options.package_data"]["saved_models.mirabest"].split(", "):
        for file in SHIPPED.glob(pattern):
            (version := tmp_path / "wheel" / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, version)
    metrics = api.train(galaxies / "train", tmp_path / "run", labels=20, start_from=version.parent)
    assert metrics["hidden"]["accuracy"] > 0.75 and "non-commercial" in metrics["licence"]

    shipped, new = load_model("mirabest"), load_model(tmp_path / "run")
    pixels = open_data(galaxies / "test").read(new.preparation).pixels
    np.testing.assert_allclose(new.run(pixels).embedding, shipped.run(pixels).embedding, atol=1e-5)
    assert Origin.of(new) == Origin.of(shipped)
    assert Origin.of(new).images.startswith("mirabest")


def test_a_featuriser_that_labels_shaped_is_refused(tmp_path):
    scenes, settings = save_scenes(tmp_path / "scenes", each=2), {"size": 16, "epochs": 1}
    api.train(scenes, tmp_path / "run", recipe="celestial", no_pool=True, settings=settings)
    with pytest.raises(InputError, match="learnt from labels"):
        api.train(scenes, tmp_path / "next", start_from=tmp_path / "run")
