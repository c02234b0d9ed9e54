from dataclasses import fields, replace

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord

from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.joining import join
from rgkeras.data.radio.sources.linking.neighbours import density
from rgkeras.data.radio.sources.linking.networks import shipped_linker
from rgkeras.data.radio.sources.linking.patches import patches_of
from rgkeras.data.radio.sources.linking.rarity import rarity

BEAM, NOISE = 5.0, 0.1
OPTIONAL = ["flux", "peak", "noise", "major", "minor", "angle", "beam", "sidelobe"]


def drawn(east, north, flux, major=0.0, angle=90.0, centre=(150, 20), beam=BEAM, **more):
    """Components at these offsets, and of these lengths, in beams. Each is half as wide."""
    east, north, flux, major, angle = np.broadcast_arrays(east, north, flux, major, angle)
    middle = SkyCoord(*centre, unit="deg")
    sky = middle.spherical_offsets_by(east * beam * u.arcsec, north * beam * u.arcsec)
    values = {"noise": NOISE, "sidelobe": np.nan, "island": -1, "beam": beam} | more
    return Components(
        ra=sky.ra.deg,
        dec=sky.dec.deg,
        flux=1.0 * flux,
        peak=flux / np.hypot(1, major) / np.hypot(1, major / 2),
        major=major * beam,
        minor=major * beam / 2,
        angle=1.0 * angle,
        **{name: np.broadcast_to(value, len(flux)) for name, value in values.items()},
    )


def together(*parts):
    names = [each.name for each in fields(Components) if each.name != "flux_unit"]
    return Components(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def points(count, side, seed=0, **more):
    """Unrelated, with no two closer than a source finder could part."""
    random = np.random.default_rng(seed)
    east, north = 2 * np.unique(random.integers(side // 2, size=(count, 2)), axis=0).T - side / 2
    flux = 6 * NOISE * (1 + random.pareto(0.9, len(east)))
    return drawn(east, north, flux, np.abs(random.normal(0, 0.4, len(east))), **more)


def groups(joined):
    return sorted(np.flatnonzero(joined.source == n).tolist() for n in set(joined.source))


@pytest.mark.parametrize("centre", [(150, 20), (0, -40), (359.999, 75)])
@pytest.mark.parametrize("beam", [0.3, 5, 45])
def test_a_double_is_joined_and_a_stranger_is_not_in_any_beam_anywhere(centre, beam):
    rows = drawn([-6, 6, 3], [0, 0, 17], [40, 30, 3], [2, 2, 0], centre=centre, beam=beam)
    joined = join(rows)
    assert groups(joined) == [[0, 1], [2]]
    assert joined.certainty[0] == joined.certainty[1] > 0.8


def test_a_wide_beam_does_not_join_what_is_too_far_apart_on_the_sky():
    def pair(beam):
        return groups(join(drawn([-7, 7], 0, [20, 3], [1, 0.5], beam=beam)))

    assert pair(2.5) == pair(5) == [[0, 1]]
    assert pair(15) == pair(25) == [[0], [1]]


def test_lobes_on_either_side_of_the_pole_are_joined():
    assert groups(join(drawn([-4, 4], 0, [40, 30], 2, 0, centre=(0, 90)))) == [[0, 1]]


def test_lobes_that_point_at_each_other_are_surer_than_ones_that_do_not():
    def odds(angle):
        turn = np.radians(30)
        along = np.array([-9, 9])
        rows = drawn(along * np.sin(turn), along * np.cos(turn), 10, 2, angle)
        return join(rows, least=-np.inf).certainty[0]

    assert odds(30) > max(odds(120), odds(-30)) + 0.03


def test_a_core_between_lobes_is_joined_and_one_beside_them_is_not():
    def with_point(north):
        return groups(join(drawn([-12, 12, 0], [0, 0, north], [40, 30, 3], [3, 3, 0])))

    assert with_point(0) == [[0, 1, 2]]
    assert with_point(16) == [[0, 1], [2]]


def test_the_unit_of_flux_does_not_matter():
    rows = points(300, 600)
    scaled = replace(rows, flux=rows.flux / 1024, peak=rows.peak / 1024, noise=rows.noise / 1024)
    assert join(scaled).certainty == pytest.approx(join(rows).certainty, abs=1e-3)


def test_the_order_of_rows_does_not_matter():
    rows = points(600, 300)
    rows = together(rows, drawn(np.arange(9) * 3.0, 0, 10, 2), rows[:20])
    order = np.random.default_rng(1).permutation(len(rows))
    for straight, shuffled in zip(join(rows), join(rows[order]), strict=True):
        assert np.array_equal(straight[order], shuffled)


def test_rows_within_a_beam_are_one_source():
    assert groups(join(drawn([0, 0, 0.8], 0, [0.6, 0.6, 900]))) == [[0, 1, 2]]


def test_a_crowd_raises_the_bar():
    pair = drawn([-2.5, 2.5], 0, [2.0, 1.5], 0.7)
    crowd = points(3000, 800)
    crowd = crowd[np.hypot(crowd.ra - 150, crowd.dec - 20) > 0.03]
    assert groups(join(pair)) == [[0, 1]]
    assert len(set(join(together(pair, crowd)).source[:2])) == 2


def test_a_dense_field_of_strangers_stays_apart_but_its_double_does_not():
    joined = join(together(drawn([-5, 5], 0, [40, 30], 2), points(5000, 1200)))
    count = np.bincount(joined.source)
    assert joined.source[0] == joined.source[1]
    assert np.mean(count[joined.source] > 1) < 0.02
    assert count.min() == 1
    assert count.max() <= 4


def test_a_catalogue_with_no_true_pairs_shows_it_but_scattered_fields_cannot():
    def rarity_of(rows):
        return rarity(patches_of(rows[np.argsort(rows.dec)]), shipped_linker())

    assert rarity_of(points(5000, 1200)) < -1
    assert rarity_of(together(*(points(20, 80, n, centre=(n, 20)) for n in range(30)))) > -0.3


def test_the_density_is_measured():
    rows = points(8000, 2000)
    measured = density(patches_of(rows)) * (2000 * BEAM) ** 2
    brighter = (rows.flux[:, None] <= rows.flux).sum(axis=1)
    assert np.median(measured / brighter) == pytest.approx(1, abs=0.15)


def test_an_island_holds_together_however_many_its_components():
    random = np.random.default_rng(0)
    winding = drawn(np.arange(300) * 2.0, random.normal(0, 1, 300), random.uniform(1, 9, 300), 1.5)
    assert np.bincount(join(replace(winding, island=np.zeros(300, int))).source).max() >= 297
    unlike = ([0, 9], 0, [50, 1])
    assert groups(join(drawn(*unlike, island=[4, 4]))) == [[0, 1]]
    assert groups(join(drawn(*unlike, island=[4, 5]))) == [[0], [1]]


def test_a_flagged_row_is_a_sidelobe_only_if_it_belongs_to_nothing():
    east, north = [-10, 10, 12, 0, 3, 30, 31.5], [0, 0, 1, 0, 14, 40, 40]
    flux, major = [300, 200, 2, 1, 1, 1, 1], [3, 3, 1, 0, 0, 0, 0]
    joined = join(drawn(east, north, flux, major, sidelobe=[0, 0, *5 * [0.8]]))
    assert groups(joined) == [[0, 1, 2, 3], [4], [5], [6]]
    assert joined.is_real.tolist() == 4 * [True] + 3 * [False]


def test_spokes_around_a_bright_point_do_not_make_it_a_large_source():
    turn, radius = np.meshgrid(np.radians(np.arange(0, 360, 60)), [7, 11, 15])
    spokes = drawn((radius * np.sin(turn)).ravel(), (radius * np.cos(turn)).ravel(), 0.8, 0.5)
    joined = join(together(drawn([0], 0, 900), spokes))
    assert groups(joined)[0] == [0]
    assert joined.is_real[0]
    assert not joined.is_real[1:].all()


@pytest.mark.parametrize("missing", [*([name] for name in OPTIONAL), OPTIONAL[2:], OPTIONAL])
@pytest.mark.parametrize("bad", [np.nan, [np.nan, 0, np.inf]])
def test_any_field_may_be_unknown(missing, bad):
    rows = drawn([-1.5, 1.5, 0], [0, 0, 45], [40, 30, 3], [2, 2, 0])
    rows = replace(rows, **dict.fromkeys(missing, np.broadcast_to(bad, 3)))
    joined = join(rows)
    assert groups(joined) == [[0, 1], [2]]
    assert ((joined.certainty > 0) & (joined.certainty <= 1)).all()


def test_the_beam_is_worked_out_from_sizes_and_fluxes():
    rows = drawn([0, 9], 0, [40, 30], [2, 3], beam=17.0)
    assert patches_of(replace(rows, beam=np.full(2, np.nan))).beam == pytest.approx(17)


def test_a_row_with_no_position_stays_alone_and_no_rows_give_no_sources():
    rows = drawn([0, 2, 4, 6], 0, 30, 2, island=7)
    rows = replace(rows, ra=rows.ra * [1, np.nan, 1, np.nan])
    assert groups(join(rows)) == [[0, 2], [1], [3]]
    assert groups(join(rows[1:2])) == [[0]]
    assert all(len(values) == 0 for values in join(rows[:0]))


def test_the_four_rows_of_a_real_double_are_one_source(real_data):
    table = pd.read_csv(real_data.parent / "cases" / "one-double-four-rows" / "rows.csv")
    names = ["_RAJ2000", "_DEJ2000", "Fint", "Fpeak", "Rms", "Maj", "Min", "PA"]
    rest = np.full(4, 5.4), table["p(S)"].to_numpy(), np.full(4, -1)
    joined = join(Components(*table[names].to_numpy().T, *rest))
    assert groups(joined) == [[0, 1, 2, 3]]
    assert joined.is_real.all()
    assert joined.certainty.min() > 0.9
