import numpy as np
from astropy.coordinates import SkyCoord

from rgkeras.training.sets.leaks import duplicates_of
from tests.radio_sky import without_pixels


def test_copies_are_found_however_they_are_turned():
    test, other = np.random.default_rng(0).integers(0, 255, (2, 8, 8, 1), np.uint8)
    empty = np.zeros_like(test)
    pixels = np.array([test, np.rot90(test), test[:, ::-1], other, empty])
    found = duplicates_of(
        without_pixels(list("ab")), np.array([test, empty]), without_pixels(list("vwxyz")), pixels
    )
    assert found.tolist() == [True, True, True, False, False]


def test_positions_match_as_astropy_measures_them():
    random = np.random.default_rng(1)

    def scatter(count):
        ra, dec = random.uniform(-0.2, 0.2, count) % 360, random.uniform(60, 60.2, count)
        size = np.where(random.random(count) < 0.3, np.nan, random.uniform(0, 120, count))
        ra[0] = np.nan
        return without_pixels(np.arange(count).astype(str), ra=ra, dec=dec, size=size)

    test, pool = scatter(30), scatter(300)
    first, second = (SkyCoord(s.columns["ra"], s.columns["dec"], unit="deg") for s in (test, pool))
    radii = np.fmax(np.fmax.outer(test.columns["size"], pool.columns["size"]) / 2, 5)
    expected = (first[:, None].separation(second).arcsec <= radii).any(axis=0)
    found = duplicates_of(test, np.zeros((30, 2, 2, 1)), pool, np.zeros((300, 2, 2, 1)))
    assert 20 < expected.sum() < 280
    assert found.tolist() == expected.tolist()
