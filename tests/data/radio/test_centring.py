"""A preparation that follows the source: its centre, its scale, and whether there is one."""

from dataclasses import replace

import numpy as np
import pytest

from rgkeras.data.preparation import FIRST
from rgkeras.data.radio.pixels import Beam, Target, prepare
from tests.radio_sky import NOISE, sky

FOLLOWING = replace(FIRST, follows_source=True)


def lobes(reach, width=4):
    """A double whose hot spots are `reach` from its middle, with tails that point inwards."""
    return [
        (0, side * (reach - width * step), 0.02 / (1 + step))
        for side in (-1, 1)
        for step in range(3)
    ]


def cut(image, right=0, scale=1.8, beam=5.4, **known):
    """The cut about a point `right` arcseconds from the image's middle, and its centre's offset."""
    middle = np.full(2, (len(image) - 1) / 2)
    target = Target((middle[0], middle[1] + right / scale), np.eye(2) / scale, Beam(beam, beam))
    found = prepare(image, replace(target, **known), FOLLOWING)
    return found, np.hypot(*(found.centre - middle)) * scale


def test_a_hosts_position_stands_and_gives_the_published_pixels():
    image = sky(lobes(30))
    found, miss = cut(image)
    published = prepare(image, Target((149.5, 149.5), np.eye(2) / 1.8, Beam(5.4, 5.4)), FIRST)
    assert miss == 0 and found.status == "ok"
    np.testing.assert_array_equal(found.pixels, published.pixels)


@pytest.mark.parametrize("reach", [15, 20, 25])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_position_on_a_hot_spot_moves_between_the_lobes(reach, side):
    assert cut(sky(lobes(reach)), right=side * reach)[1] < reach / 2


@pytest.mark.parametrize("beam", [2.5, 15, 45])
def test_a_source_of_as_many_beams_looks_the_same_in_any_survey(beam):
    image, times = sky(lobes(30)), beam / 5.4
    found = cut(image, scale=1.8 * times, beam=beam, size=70 * times, is_host=False)[0]
    assert found.status == "ok"
    np.testing.assert_array_equal(found.pixels, cut(image, size=70, is_host=False)[0].pixels)


@pytest.mark.parametrize("size", [260, 500, 1200])
def test_a_large_source_is_shown_whole(size):
    found = cut(sky(lobes(size / 2, size / 40), side=1000), size=size)[0]
    lit = np.flatnonzero(found.pixels.max(axis=(0, 2)) > 100)
    assert found.status == "ok"
    assert (lit[0], lit[-1]) == pytest.approx((75 - 56, 75 + 56), abs=5)


@pytest.mark.parametrize(
    ("sources", "is_blank"),
    [
        ([(0, 60, 0.05)], True),
        ([(0, 60, 0.05), (0, -60, 0.05)], True),  # Two point sources are not two lobes.
        (lobes(60), False),
    ],
)
def test_a_neighbours_emission_is_not_the_positions_own(sources, is_blank):
    assert (cut(sky(sources))[0].status == "blank") == is_blank


def test_zeros_that_come_of_rounding_are_data_and_a_border_of_them_is_not():
    rounded = np.round(sky(lobes(30)) / (NOISE / 2)) * np.float32(NOISE / 2)
    assert np.mean(rounded == 0) > 0.15
    assert cut(rounded, size=70, in_mosaic=True)[0].status == "ok"
    rounded[:, 170:] = 0
    assert cut(rounded, size=70, in_mosaic=True)[0].status == "edge"
