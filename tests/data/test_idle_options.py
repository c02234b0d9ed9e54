import shutil

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST, RGB
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes.plan import make_plan
from tests import small_survey
from tests.data.earth_files import noise, save_picture


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        *((kind, "tile", 16) for kind in ("cutout", "mosaic", "array")),
        ("mosaic", "bands", [1]),
        ("cutout", "image", "field.fits"),
        ("cutout", "rows_are", "sources"),
        ("array", "mosaic", True),
        ("array", "beam", 5),
        ("array", "classes", ["a"]),
        ("picture", "resolution", 10),
        ("picture", "columns", {"id": "name"}),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(tmp_path, kind, option, value):
    _, field = small_survey.save(tmp_path)
    data, options = {
        "cutout": (field, {"mosaic": False}),
        "mosaic": (field, {"mosaic": True}),
        "array": (np.ones((2, 32, 32)), {}),
        "picture": (save_picture(tmp_path / "a.png", noise(32, 32, 3)), {}),
    }[kind]
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')} would do nothing"):
        open_data(data, **options, **{option: value})


def test_a_pixel_scale_is_refused_for_an_earth_model():
    with pytest.raises(InputError, match="--pixel-scale is for a model of radio images"):
        open_data(noise(32, 32, 3)[None], pixel_scale=2).read(RGB)


def test_the_beam_of_an_array_acts():
    y, x = np.mgrid[-75:75, -75:75]
    point = np.exp(-4 * np.log(2) * (x**2 + y**2) * (1.8 / 15) ** 2)[None]
    point += np.random.default_rng(0).normal(0, 0.002, point.shape)
    read = [open_data(point, pixel_scale=1.8, beam=beam).read(FIRST) for beam in (None, 15)]
    assert [each.status[0] for each in read] == ["ok", "beam_mismatch"]


def test_in_training_an_option_may_be_for_the_pool_alone(galaxies, radio_featuriser, tmp_path):
    catalogue, field = small_survey.save(tmp_path)
    given = {"start_from": radio_featuriser, "image": field}
    with pytest.raises(InputError, match="`image` would do nothing"):
        api.train(galaxies / "train", tmp_path / "run", **given)
    assert api.train(galaxies / "train", tmp_path / "run", pool=catalogue, **given)["pool"] > 0


def test_a_setting_of_pretraining_is_refused_afterwards(galaxies, radio_featuriser, tmp_path):
    with pytest.raises(InputError, match="weight_decay was settled"):
        api.train(galaxies, tmp_path, start_from=radio_featuriser, settings={"weight_decay": 0})


def test_a_later_stages_setting_that_pretrain_was_given_acts_afterwards(
    galaxies, radio_featuriser, tmp_path
):
    start = shutil.copytree(radio_featuriser, tmp_path / "featuriser")
    record = RunFolder(start).record()
    assert "members" in record["set"]
    record["set"].append("ridge")
    record["identity"]["ridge"] = 7.0
    RunFolder(start).write_record(record)
    assert make_plan(open_data(galaxies), None, None, 0, load_model(start)).recipe.ridge == 7
