import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.data.radio.sources.names import component_names, position_names
from rgkeras.data.radio.sources.summary import summarise
from rgkeras.tables.columns import unit_of


def scattered(centre, count=40, **changes):
    """Components about a place, their offsets east and north of it, and eight sources of them."""
    random = np.random.default_rng(0)
    offsets = random.normal(0, 30, (2, count))
    sky = centre.spherical_offsets_by(*offsets * u.arcsec)
    flux, major = random.lognormal(size=count), random.uniform(0, 40, count)
    known = {"ra": sky.ra.deg, "dec": sky.dec.deg, "flux": flux, "peak": flux / 2}
    known |= {"noise": random.uniform(0.1, 0.2, count), "major": major, "minor": major / 3}
    known |= {"angle": random.uniform(0, 180, count), "beam": np.full(count, 6.0)}
    known |= {"sidelobe": np.zeros(count), "island": np.full(count, -1)}
    source = np.append(random.permutation(count - 1) % 7, 7)
    joined = Joined(source, source / 10, np.ones(count, bool))
    return Components(**known | changes, flux_unit="mJy"), offsets, joined


@pytest.mark.parametrize("place", [(0, 0), (150, 70), (359.999, -45)])
def test_each_source_is_what_a_loop_over_its_outlines_gives(place):
    centre = SkyCoord(*place, unit="deg")
    parts, offsets, joined = scattered(centre)
    whole, turn = summarise(parts, joined), np.linspace(0, 2 * np.pi, 200)[:, None]
    long, short = (np.hypot(axis, 6) / 2 for axis in (parts.major, parts.minor))
    from_north = (long * np.cos(turn) + 1j * short * np.sin(turn)) * np.exp(
        1j * np.radians(parts.angle)
    )
    outlines = np.stack([from_north.imag + offsets[0], from_north.real + offsets[1]], axis=-1)
    for source in range(8):
        own = joined.source == source
        mean = np.average(offsets[:, own], axis=1, weights=np.sqrt(parts.flux[own]))
        found = SkyCoord(whole.ra[source], whole.dec[source], unit="deg")
        assert found.separation(centre.spherical_offsets_by(*mean * u.arcsec)).arcsec < 0.01
        assert_allclose(whole.size[source], pdist(outlines[:, own].reshape(-1, 2)).max(), 0.003)
        assert_allclose(whole.flux[source], parts.flux[own].sum())
        assert whole.snr[source] == (parts.peak / parts.noise)[own].max()
        assert parts.flux[whole.brightest[source]] == parts.flux[own].max()
        assert (whole.count[source], whole.certainty[source]) == (own.sum(), source / 10)
    assert [unit_of(each) for each in (whole.ra, whole.size, whole.flux)] == [
        "deg",
        "arcsec",
        "mJy",
    ]


def test_with_only_positions_a_source_lies_at_their_mean():
    unknown = ("flux", "peak", "noise", "major", "minor", "angle", "beam")
    parts, offsets, joined = scattered(
        SkyCoord(10, 0, unit="deg"), **dict.fromkeys(unknown, np.full(40, np.nan))
    )
    whole, own = summarise(parts, joined), joined.source == 0
    assert_allclose(whole.dec[0] * 3600, offsets[1, own].mean(), atol=1e-3)
    assert_allclose(whole.size[0], pdist(offsets.T[own]).max(), 0.002)
    assert np.isnan([*whole.flux, *whole.snr, whole.size[7]]).all()


def test_names_are_truncated_positions_and_never_repeat():
    texts = ["08h55m53.29s +49d11m34.9s", "23h59m59.99s -00d00m01.5s", "08h55m53.21s +49d11m34.1s"]
    sky = SkyCoord(texts)
    names = position_names(sky.ra.deg, sky.dec.deg)
    assert names.tolist() == ["J085553.2+491134", "J235959.9-000001", "J085553.2+491134-2"]
    parts = component_names(np.array(["A", "B"]), np.array([1, 0, 1, 1]), np.array([2, 1, 9, 3]))
    assert parts.tolist() == ["B_3", "A", "B", "B_2"]
