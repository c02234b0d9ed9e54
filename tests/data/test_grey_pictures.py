"""One band with no georeference is a radio cutout only if it looks like the sky."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.visualization import ZScaleInterval
from PIL import Image

from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.recipes.plan import make_plan


@pytest.fixture
def photographs(real_data):
    paths = sorted((real_data / "UCMerced_LandUse/Images").glob("*/*00.*"))
    return np.stack([Image.open(path).convert("L").resize((256, 256)) for path in paths])


@pytest.mark.parametrize("recipe", [None, "earth-scratch", "celestial"])
def test_grey_photographs_are_resized_whole(photographs, recipe):
    images = open_data(photographs)
    plan = make_plan(images, recipe, None, 0)
    assert plan.recipe.name == (recipe or "earth")
    whole = Image.fromarray(photographs[0]).resize(plan.preparation.shape[:2]).convert("RGB")
    np.testing.assert_array_equal(images.read(plan.preparation).pixels[0], whole)


def test_one_band_of_measurements_is_learnt_from_scratch(photographs):
    plan = make_plan(images := open_data(photographs * 7.5), None, None, 0)
    assert (plan.recipe.name, plan.preparation.kind) == ("earth-scratch", "earth")
    assert set(images.read(plan.preparation).status) == {"ok"}


def test_a_radio_recipe_or_a_pixel_scale_still_means_cutouts(photographs):
    plan = make_plan(images := open_data(photographs), "tang-fixmatch", None, 0)
    cropped = photographs[0, 53:203, 53:203, None]
    np.testing.assert_array_equal(images.read(plan.preparation).pixels[0], cropped)
    assert make_plan(open_data(photographs, pixel_scale=1.8), None, None, 0).recipe.name == "radio"


@pytest.mark.parametrize(
    "shown",
    [np.asarray, np.negative, ZScaleInterval(), lambda sky: sky[55:95, 55:95]],
    ids=["raw", "inverted", "noise shown", "noise alone"],
)
def test_the_sky_stays_radio(real_data, shown):
    paths = sorted((real_data / "mirabest_fits").glob("*.fits"))
    skies = [np.nan_to_num(fits.getdata(path).squeeze()) for path in paths]
    assert open_data(np.stack([shown(sky) for sky in skies])).preparation() == FIRST
