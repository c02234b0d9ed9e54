import numpy as np

from rgkeras.recipes.radio.smoothing import are_large, smoothed
from tests.radio_sky import sky


def picture(reach, **survey):
    image = sky([(0, -reach, 1), (0, reach, 1)], side=150, noise=0, **survey)
    return (255 * image / image.max()).astype(np.uint8)[None, ..., None]


def test_a_smoothed_copy_is_what_a_survey_with_a_wider_beam_shows():
    observed = picture(60, scale=1.8 * 2.8, beam=5.4 * 2.8)
    assert np.abs(smoothed(picture(60)).astype(int) - observed).max() < 15


def test_only_a_source_that_would_keep_its_shape_is_smoothed():
    assert are_large(np.concatenate([picture(8), picture(40)])).tolist() == [False, True]
