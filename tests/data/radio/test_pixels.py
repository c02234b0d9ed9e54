import warnings

import numpy as np
import pytest
from astropy.stats import sigma_clipped_stats
from numpy.testing import assert_array_equal

from rgkeras.data.preparation import FIRST, RGB
from rgkeras.data.radio.pixels import Beam, Target, clipped_deviation, prepare, suited_preparation
from rgkeras.errors import InputError
from tests.radio_sky import DOUBLE, NOISE, plainly_prepared, sky


def prepared(image, scale=1.8, beam=5.4, preparation=FIRST, **known):
    centre = ((len(image) - 1) / 2,) * 2
    source = Target(centre, np.eye(2) / scale, beam and Beam(beam, beam), **known)
    pixels, status, *_ = prepare(image, source, preparation)
    return pixels[..., 0], status


@pytest.mark.parametrize("seed", range(20))
def test_the_noise_is_astropys(seed):
    random = np.random.default_rng(seed)
    values = random.standard_t(random.uniform(1, 10), random.integers(5, 5000)) + seed % 3
    values[random.integers(len(values), size=4)] = np.nan, np.inf, -np.inf, 10.0 ** (seed % 5 * 7)
    values = values.astype(np.float32)
    with warnings.catch_warnings(action="ignore"):
        expected = sigma_clipped_stats(values.astype(float))[2]
    assert clipped_deviation(values) == pytest.approx(expected, rel=1e-9)


def test_the_default_is_mirabests_recipe():
    image = sky()
    image[:40] = np.nan
    pixels, status = prepared(image)
    assert status == "ok"
    assert_array_equal(pixels, plainly_prepared(image))


@pytest.mark.parametrize(("scale", "beam"), [(1.0, 5.4), (2.0, 5.4), (1.0, 3.0), (0.6, 2.5)])
def test_other_scales_and_finer_beams_look_like_the_models(scale, beam):
    pixels, status = prepared(sky(side=301, scale=scale, beam=beam, noise=0), scale, beam)
    assert status == "ok"
    assert np.abs(pixels.astype(int) - prepared(sky(noise=0))[0]).max() <= 10


@pytest.mark.parametrize("unit", [1, 1e3, 1e6])
def test_the_rgz_recipe_masks_and_thresholds_in_any_unit(unit):
    image = sky([*DOUBLE, (80, 0, 1.0)])
    field = image[75:225, 75:225].copy()
    field[np.hypot(*np.indices((150, 150)) - 74.5) * 1.8 > 0.6 * 60] = 0
    field[field <= 6 * NOISE] = 0
    expected = (field / field.max() * 255).astype(np.uint8)
    assert_array_equal(prepared(image, size=60, level=6 * NOISE * unit)[0], expected)


def test_a_level_that_fits_no_unit_gives_way_to_the_noise():
    assert_array_equal(
        prepared(sky(), size=250, level=100 * NOISE)[0][50:100], prepared(sky())[0][50:100]
    )


def test_statuses():
    cut = sky()
    cut[:, 160:] = np.nan
    assert prepared(cut)[1] == "edge"
    assert prepared(sky(side=60))[1] == "ok"
    assert prepared(sky(side=60), size=120)[1] == "edge"
    assert prepared(sky(), size=300)[1] == "too_large"
    assert prepared(sky(beam=12), beam=12)[1] == "beam_mismatch"
    assert prepared(sky(scale=15, beam=45), 15, None)[1] == "beam_mismatch"
    assert prepared(sky([(0, 0, 0.1)], beam=7.9), beam=7.9)[1] == "unresolved"
    for empty in (sky([]), sky([], noise=0), sky([], noise=0) + 1, sky() * np.nan):
        pixels, status = prepared(empty)
        assert status == "blank"
        assert not pixels.any()


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="not trained on radio"):
        prepared(sky(), preparation=RGB)
    with pytest.raises(InputError, match="1,800 times finer"):
        prepared(sky(), scale=0.001)


def test_a_new_survey_gets_its_own_scale_and_field():
    assert suited_preparation(Beam(6.4, 5.4), np.full(50, 20.0)) == FIRST
    suited = suited_preparation(Beam(15, 15), np.r_[np.full(500, 15), np.full(20, 1000), np.nan])
    assert (suited.beam, suited.pixel_scale, suited.size) == (15, 5, 240)
