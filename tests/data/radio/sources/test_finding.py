import math
import tracemalloc
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS
from scipy.ndimage import gaussian_filter

from rgkeras.data.radio.sources import finding, islands
from rgkeras.data.radio.sources.finding import find_components
from rgkeras.errors import InputError
from rgkeras.inference.cluster import mapper

PIXEL, BEAM, FWHM = 2.0, 6.0, 2.3548


def noise(shape, seed=0, beam=BEAM):
    white = np.random.default_rng(seed).normal(size=np.broadcast_to(shape, 2))
    sky = gaussian_filter(white, beam / PIXEL / FWHM, mode="wrap")
    return sky / sky.std()


def add(sky, row, column, peak, major=BEAM, minor=BEAM, angle=0):
    """A Gaussian as seen, in arcseconds and in degrees from up towards the left."""
    rows, columns = np.ogrid[: sky.shape[0], : sky.shape[1]]
    north, east, turn = PIXEL * (rows - row), PIXEL * (column - columns), math.radians(angle)
    along = (north * math.cos(turn) + east * math.sin(turn)) / major
    across = (east * math.cos(turn) - north * math.sin(turn)) / minor
    sky += peak * np.exp(-((FWHM * along) ** 2 + (FWHM * across) ** 2) / 2)
    return sky


def header(**changes):
    cards = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CRVAL1": 0.02, "CRVAL2": 50.0}
    cards |= {"CRPIX1": 1, "CRPIX2": 1, "CDELT1": -PIXEL / 3600, "CDELT2": PIXEL / 3600}
    cards |= {"BMAJ": BEAM / 3600, "BMIN": BEAM / 3600, "BUNIT": "mJy/beam"} | changes
    return fits.Header({key: value for key, value in cards.items() if value is not None})


@pytest.fixture
def save(tmp_path):
    def write(sky, name="mosaic.fits", **changes):
        kind = fits.CompImageHDU if name.endswith(".fz") else fits.PrimaryHDU
        kind(sky.astype(np.float32), header(**changes)).writeto(tmp_path / name, overwrite=True)
        return tmp_path / name

    return write


@pytest.fixture
def find(save):
    return lambda sky, **changes: find_components([save(sky, **changes)], {})


def positions(found):
    return SkyCoord(found.ra, found.dec, unit="deg")


def pixels(found):
    return np.array(WCS(header()).world_to_pixel(positions(found))[::-1]).T


def scattered(side=480, seed=1, peak=20):
    places = np.stack(np.mgrid[30:side:60, 30:side:60], axis=-1).reshape(-1, 2)
    places = places + np.random.default_rng(seed).uniform(-10, 10, places.shape)
    sky = noise(side, seed)
    for row, column in places:
        add(sky, row, column, peak)
    return sky, places


def assert_found_once(found, places, within=1.0):
    distances = np.linalg.norm(pixels(found)[:, None] - places, axis=-1)
    assert len(found) == len(places)
    assert distances.min(axis=0).max() < within


def test_point_sources_have_their_true_places_fluxes_and_noise(find):
    sky, places = scattered()
    found = find(0.3 * sky + 7)
    assert_found_once(found, places, 0.3)
    assert np.median(found.peak) == pytest.approx(6, rel=0.03)
    assert np.median(found.flux) == pytest.approx(6, rel=0.06)
    assert np.median(found.noise) == pytest.approx(0.3, rel=0.05)
    assert np.median(found.major) < BEAM / 2
    assert found.flux_unit == "mJy"
    assert (found.beam == pytest.approx(BEAM)) and len(set(found.island)) == len(places)


def test_faint_resolved_sources_are_corrected_for_the_threshold(find):
    sky = noise(480)
    for row in range(40, 480, 80):
        for column in range(40, 480, 80):
            add(sky, row, column, 10, 18, 10)
    found = find(sky)
    # Under two thirds of each one's flux, and a narrower patch, lie above 3σ.
    assert np.median(found.flux) == pytest.approx(10 * 18 * 10 / BEAM**2, rel=0.1)
    assert np.median(found.major) == pytest.approx(math.sqrt(18**2 - BEAM**2), rel=0.1)


def test_an_elliptical_beam_is_taken_out_at_its_own_angle(find):
    def spread(major, minor, angle):
        cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        axes = np.array([[cosine, sine], [-sine, cosine]])
        return axes.T @ np.diag([major**2, minor**2]) @ axes

    squares, ways = np.linalg.eigh(spread(20, 8, 110) + spread(14, 6, 35))
    minor, major = np.sqrt(squares)
    sky = add(noise(200), 50, 50, 500, 14, 6, 35)
    add(sky, 150, 150, 500, major, minor, math.degrees(math.atan2(ways[1, 1], ways[0, 1])))
    found = find(sky, BMAJ=14 / 3600, BPA=35.0)
    assert found.major[0] < 2
    assert (found.major[1], found.minor[1], found.angle[1]) == pytest.approx((20, 8, 110), abs=0.7)
    assert found.flux == pytest.approx([500, 500 * major * minor / 14 / 6], rel=0.02)


@pytest.mark.parametrize(
    "frame",
    [
        {"CTYPE1": "GLON-SIN", "CTYPE2": "GLAT-SIN"},
        {"RADESYS": "FK4", "EQUINOX": 1950.0},
        {"RADESYS": "FK5", "EQUINOX": 1975.0},
        {"EQUINOX": 2000.0, "CROTA2": 30.0},
        {"CTYPE1": "DEC--SIN", "CTYPE2": "RA---SIN", "CRVAL1": 50.0, "CRVAL2": 10.0},
        {"CDELT1": PIXEL / 3600, "CRVAL2": -89.9},
    ],
)
def test_positions_and_angles_are_in_icrs(find, frame):
    found = find(add(noise(120), 60, 50, 2000, 24, 8, 45), **frame)
    centre, end = WCS(header(**frame)).pixel_to_world([50, 49], [60, 61]).icrs
    assert positions(found).separation(centre).arcsec == pytest.approx([0], abs=0.1)
    assert found.angle == pytest.approx([centre.position_angle(end).deg % 180], abs=0.5)


def test_an_island_is_parted_at_its_peaks_and_not_at_its_noise(find):
    sky = add(add(noise(240), 60, 60, 40), 60, 65, 25)
    found = find(add(sky, 170, 170, 60, 30, 20))
    assert_found_once(found, np.array([(60, 60), (60, 65), (170, 170)]))
    assert found.island[0] == found.island[1] != found.island[2]
    assert found.flux[:2] == pytest.approx([40, 25], rel=0.15)


def test_a_lobe_with_no_high_pixel_is_found_by_its_total(find):
    sky = noise(400)
    lobe = add(np.zeros_like(sky), 200, 200, 3.3, 50, 40)
    found = find(np.minimum(sky + lobe, 4.5))
    assert_found_once(found, np.array([(200, 200)]), 4)
    assert found.flux == pytest.approx([3.3 * 50 * 40 / BEAM**2], rel=0.3)
    assert found.major == pytest.approx([50], rel=0.3)


def test_noise_is_not_a_source_even_where_it_rises(find):
    assert len(find(noise(900) * np.geomspace(1, 8, 900))) <= 1


def test_sidelobes_are_not_sources(find):
    sky = add(add(noise(400), 200, 200, 1000), 60, 60, 8)
    rows, columns = np.mgrid[-200:200, -200:200]
    radius = np.hypot(rows, columns)
    sky += 25 * np.cos(radius) * np.cos(3 * np.arctan2(rows, columns)) ** 8 * np.exp(-radius / 25)
    assert (sky[radius > 10] > 8).sum() > 30
    found = find(sky)
    assert_found_once(found, np.array([(60, 60), (200, 200)]))
    assert found.noise[1] > 2 * found.noise[0]


@pytest.mark.parametrize("fill", [np.nan, 0, -1e30])
@pytest.mark.parametrize("name", ["rounded.fits", "rounded.fits.fz", "rounded.fits.gz"])
def test_a_blank_border_and_rounding_change_nothing(save, fill, name):
    sky, places = scattered()
    sky = np.round(2 * sky) / 2
    assert (sky == 0).mean() > 0.18
    sky[:, :177] = sky[419:] = np.nan if name.endswith("fz") and fill else fill
    found = find_components([save(sky, name)], {})
    assert_found_once(found, places[(places[:, 1] > 177) & (places[:, 0] < 419)])
    assert 0.85 < found.noise.min() < found.noise.max() < 1.25


@pytest.mark.parametrize("sky", [np.zeros((90, 90)), np.full((90, 90), np.nan), np.ones((2, 3))])
def test_an_image_of_nothing_has_no_components(save, sky):
    assert len(find_components([save(sky, "a.fits"), save(sky, "b.fits")], {})) == 0


def tangled():
    """Sources on blocks' edges, a jet and a ring across many blocks, faint lobes and blanks."""
    sky, _ = scattered(720)
    for at in range(96, 720, 96):
        add(add(sky, at - 0.5, 191.5, 30, 14), 400, at, 3, 40, 40)
    add(sky, 560, 360, 12, 900, 8, 80)
    sky += 9 * np.exp(-((np.hypot(*np.mgrid[-200:520, -450:270]) - 130) ** 2) / 8)
    sky[:50, :130], sky[650:, 600:] = 0, np.nan
    return np.round(2 * sky) / 2


def test_the_answer_is_the_same_to_the_bit_whatever_the_block(save, monkeypatch):
    path = save(tangled())
    whole = find_components([path], {})
    longest = max(np.ptp(pixels(whole[whole.island == each])[:, 1]) for each in set(whole.island))
    assert longest > 300 and (whole.peak < 4 * whole.noise).any()
    for block in (96, 170, 400):
        monkeypatch.setattr(finding, "BLOCK", block)
        np.testing.assert_equal(asdict(find_components([path], {})), asdict(whole))


def test_an_island_over_the_limit_is_left_out_with_a_warning(save, monkeypatch, caplog):
    path = save(add(add(noise(480), 240, 240, 12, 500, 8, 90), 60, 60, 20))
    monkeypatch.setattr(islands, "MAX_ISLAND", 150)
    for block in (96, 2000):
        caplog.clear()
        monkeypatch.setattr(finding, "BLOCK", block)
        found = find_components([path], {})
        assert pixels(found[found.peak > 8]) == pytest.approx(np.array([(60, 60)]), abs=0.5)
        assert "left out" in caplog.text


def test_memory_does_not_grow_with_the_mosaic(save, monkeypatch):
    monkeypatch.setattr(finding, "BLOCK", 400)
    path = save(np.tile(noise(400), (40, 1)))
    find_components([save(noise(50), "imports.fits")], {})
    tracemalloc.start()
    find_components([path], {}, map)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_a_cluster_gives_the_same_answer(save, monkeypatch):
    paths = [save(tangled(), "a.fits.fz"), save(scattered()[0], "b.fits", CRVAL1=30.0)]
    alone = find_components(paths, {})
    monkeypatch.setattr(finding, "BLOCK", 400)
    with mapper(2, None) as on_cluster:
        np.testing.assert_equal(asdict(find_components(paths, {}, on_cluster)), asdict(alone))


@pytest.mark.parametrize("is_padded", [False, True])
def test_a_source_in_two_mosaics_comes_from_the_one_whose_edge_is_farther(save, is_padded):
    sky, places = scattered()
    left = np.where(np.arange(480) < 400, sky, np.nan) if is_padded else sky[:, :400]
    # The second is in another unit, and is twice as bright so that its sources can be told.
    paths = save(left, "a.fits"), save(2e-3 * sky[:, 80:], "b.fits", CRPIX1=-79, BUNIT="JY/BEAM")
    found = find_components(paths, {})
    assert_found_once(found, places)
    assert found.flux_unit == "mJy" and len(set(found.island)) == len(places)
    rows, columns = pixels(found).T
    middle = abs(rows - 240) < 70
    assert np.round(found.peak[middle] / 20).tolist() == (1 + (columns[middle] > 240)).tolist()


def test_a_bad_file_is_skipped_unless_all_are_bad(save, tmp_path, caplog, monkeypatch):
    sky = add(noise(100), 50, 50, 20)
    (text := tmp_path / "text.fits").write_text("no")
    damaged = save(sky, "damaged.fits.gz")
    damaged.write_bytes(damaged.read_bytes()[:-9000])
    bad = [text, damaged, save(sky, "nowhere.fits", CTYPE1="X", CTYPE2="Y"), tmp_path / "absent"]
    assert len(find_components([*bad, save(sky)], {})) == 1
    for path in bad:
        assert path.name in caplog.text
        with pytest.raises(InputError, match=path.name):
            find_components([path], {})


def test_a_given_beam_stands_in_for_the_header(save, caplog, monkeypatch):
    sky = add(noise(300, beam=12), 150, 150, 200, 12, 12)
    path = save(sky, BMAJ=None, BMIN=None, BUNIT=None)
    found = find_components([path], {"beam": 12})
    assert (found.flux, found.flux_unit, caplog.text) == (pytest.approx([200], rel=0.03), "", "")
    assert find_components([path], {}).beam[0] == pytest.approx(3 * PIXEL)
    assert "`beam=ARCSECONDS`" in caplog.text


def test_brightness_a_pixel_is_summed(find):
    sky = add(noise(100), 50, 50, 500)
    found = find(sky, BUNIT="Jy/pixel")
    assert found.flux == pytest.approx([sky[44:57, 44:57].sum()], rel=0.03)


def test_the_sources_of_lotss_are_found(real_data):
    folder = real_data / "radio_fits/lotss"
    found = find_components([folder / "P205+55-mosaic.fits"], {})
    rows = fits.getdata(real_data.parent / "cases/pybdsf-real-output/p205.srl.fits")
    rows = rows[rows["Peak_flux"] > 7 * rows["Isl_rms"]]
    theirs = SkyCoord(rows["RA"], rows["DEC"], unit="deg")
    nearest, apart, _ = theirs.match_to_catalog_sky(positions(found))
    assert len(rows) > 10 and (apart.deg < rows["Maj"] / 2).all()
    assert np.median(found.flux[nearest] / rows["Total_flux"]) == pytest.approx(1, abs=0.1)


def test_components_are_like_the_rows_of_first(real_data):
    survey = real_data / "first_survey"
    hosts = pd.read_csv(survey / "hosts.csv")[-40:]
    found = find_components([survey / "fields" / name for name in hosts.field], {})
    rows = pd.read_csv(survey / "first_catalogue.csv.gz")
    across = np.cos(np.radians(hosts.dec))
    inside = [
        (abs(rows.DEJ2000 - dec) < 0.07) & (abs(rows.RAJ2000 - ra) * scale < 0.07)
        for ra, dec, scale in zip(hosts.ra, hosts.dec, across, strict=True)
    ]
    rows = rows[np.any(inside, axis=0) & (rows["p(S)"] < 0.1)]
    theirs = SkyCoord(rows.RAJ2000.values, rows.DEJ2000.values, unit="deg")
    nearest, apart, _ = theirs.match_to_catalog_sky(positions(found))
    assert (apart.arcsec < 10.8).mean() > 0.93
    assert len(found) < 1.5 * len(rows)
    same, rows = found[nearest[apart.arcsec < 2]], rows[apart.arcsec < 2]
    assert np.median(1e3 * same.flux / rows.Fint) == pytest.approx(1, abs=0.07)
    assert np.median(abs(same.major - rows.Maj)) < 1.5
    turns = abs((same.angle - rows.PA + 90) % 180 - 90)[rows.Maj > 5.4]
    assert np.median(turns) < 10
