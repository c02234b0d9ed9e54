import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.nddata import Cutout2D
from numpy.testing import assert_allclose, assert_array_equal

from rgkeras.cli.data_options import spread_images
from rgkeras.data.preparation import FIRST
from rgkeras.data.radio.source_sets import open_catalogue
from rgkeras.errors import InputError
from rgkeras.tables.files import write_table
from tests.radio_sky import DOUBLE, plainly_prepared, save, sky


def catalogue(folder, places, image=None, **columns):
    table = {"ra": places.icrs.ra.deg, "dec": places.icrs.dec.deg}
    write_table(folder / "sources.csv", [table | {n: np.array(v) for n, v in columns.items()}])
    return open_catalogue(folder / "sources.csv", image=image or folder)


@pytest.mark.parametrize("frame", [{}, {"CTYPE1": "GLON-TAN", "CTYPE2": "GLAT-TAN"}])
def test_cutouts_are_astropys(tmp_path, frame, monkeypatch):
    image = np.tile(sky(side=110), (10, 10))
    wcs = save(tmp_path / "mosaic.fits", image, ra=0.05, **frame)
    places = wcs.pixel_to_world(*np.random.default_rng(0).uniform(0, 1099, (2, 60)))
    monkeypatch.chdir(tmp_path)
    sent = pickle.dumps(catalogue(Path(), places))
    monkeypatch.chdir("/")  # As on a cluster's worker.
    images = pickle.loads(sent)
    with ThreadPoolExecutor(2) as threads:
        parts = threads.map(lambda chunk: chunk.read(FIRST).pixels, images.chunks(3))
    cut = np.concatenate(list(parts))
    is_lit = cut.any(axis=(1, 2, 3))  # A place with no emission of its own is blank.
    assert is_lit.sum() >= 10
    for pixels, place in zip(cut[is_lit], places[is_lit], strict=True):
        cutout = Cutout2D(image, place, 300, wcs, mode="partial").data
        assert_array_equal(pixels[..., 0], plainly_prepared(cutout))


def test_each_row_gets_its_status(tmp_path):
    image = sky(side=900, centre=(200, 200)) + sky([(0, 0, 0.1)], 900, centre=(200, 500), noise=0)
    image += sky(side=900, centre=(5, 350), noise=0)
    image[600:, :400], image[600:, 400:] = np.nan, 0
    wcs = save(tmp_path / "mosaic.fits", image)
    rows = [
        ("ok", 200, 200, 50),
        ("too_large", 200, 200, 400),
        ("unresolved", 200, 200, 6),
        ("unresolved", 200, 500, np.nan),
        ("edge", 5, 350, 50),
        ("blank", 400, 750, 50),
        ("blank", 750, 200, 50),
        ("blank", 620, 700, 50),
        ("off_map", -2, 350, 50),
        ("off_map", 50_000, 0, 50),
        ("unreadable", np.nan, np.nan, 50),
    ]
    expected, y, x, sizes = zip(*rows, strict=True)
    images = catalogue(tmp_path, wcs.pixel_to_world(x, y), size=sizes, id=range(len(rows)))
    prepared = images.read(FIRST)
    assert tuple(prepared.status) == expected
    assert prepared.problems == ("Row 11 of the catalogue has no position.",)
    assert not prepared.pixels[~prepared.has_pixels].any()


def test_each_source_comes_from_the_mosaic_that_holds_it_best(tmp_path):
    save(tmp_path / "a_side.fits", sky(centre=(149.5, 279.5), seed=1), CRPIX1=280.5)
    save(tmp_path / "b_hole.fits", sky(side=400) * np.nan)
    save(tmp_path / "c_good.fits", sky())
    save(tmp_path / "d_far_side.fits", sky(seed=2), ra=330, dec=-30)
    (tmp_path / "e_broken.fits").write_text("Not found")
    prepared = catalogue(tmp_path, SkyCoord([150], [30], unit="deg")).read(FIRST)
    assert prepared.status.tolist() == ["ok"]
    assert_array_equal(prepared.pixels[0, ..., 0], plainly_prepared(sky()))


def test_a_projections_stretch_and_shear_are_undone(tmp_path):
    far = {"CRPIX1": 45_000, "CRPIX2": -45_000}
    wcs = save(tmp_path / "blank.fits", sky(), **far)
    centre, grid = (
        wcs.pixel_to_world([149.5], [149.5]),
        wcs.pixel_to_world(*np.indices((300, 300))[::-1]),
    )
    lobes = [centre.directional_offset_by(angle, np.radians(30 / 3600)) for angle in (0, np.pi)]
    image = sum(np.exp(-(grid.separation(lobe).arcsec ** 2) / 60) for lobe in lobes)
    save(tmp_path / "wide.fits", image, **far)
    pixels = catalogue(tmp_path, centre, tmp_path / "wide.fits").read(FIRST).pixels[0, ..., 0]
    spread = np.linalg.eigvalsh(
        np.cov(np.indices((150, 150)).reshape(2, -1), aweights=pixels.ravel())
    )
    assert_allclose(spread * 1.8**2, [30, 30 + 30**2], rtol=0.04)


def test_components_are_cut_about_their_sources_centre(tmp_path):
    wcs = save(tmp_path / "mosaic.fits", sky())
    places = wcs.pixel_to_world([149.4 + right / 1.8 for _, right, _ in DOUBLE], [149.4] * 2)
    prepared = catalogue(tmp_path, places, Maj=[6, 6], assoc_id=["a", "a"]).read(FIRST)
    assert prepared.status.tolist() == ["ok"]
    assert_array_equal(prepared.pixels[0, ..., 0], plainly_prepared(sky()))


def test_the_fingerprint_follows_the_mosaic_and_the_positions(tmp_path):
    save(tmp_path / "mosaic.fits", sky())
    here, there = SkyCoord([[150], [151]], 30, unit="deg")
    prints = [catalogue(tmp_path, place).reader.fingerprint() for place in (here, here, there)]
    save(tmp_path / "more.fits", sky())
    prints.append(catalogue(tmp_path, here).reader.fingerprint())
    assert prints[0] == prints[1]
    assert len(set(prints)) == 3


def test_missing_mosaics_are_refused(tmp_path):
    with pytest.raises(InputError, match="matches no FITS image"):
        catalogue(tmp_path, SkyCoord([1], [2], unit="deg"), tmp_path / "*.fits")
    with pytest.raises(InputError, match="--image"):
        open_catalogue(tmp_path / "sources.csv")


def test_one_option_takes_all_that_a_shell_pattern_gives(tmp_path):
    write_table(table := str(tmp_path / "sources.fits"), [{"ra": np.zeros(1)}])
    given = ["--image", "a.fits", "b.FIT", "c.fits.gz", table, "--out", "d.fits"]
    assert " ".join(spread_images(given)) == (
        f"--image a.fits --image b.FIT --image c.fits.gz {table} --out d.fits"
    )


@pytest.mark.parametrize(
    ("table", "folder", "expected"),
    [
        ("lotss/catalog_shimwell_reduced.srl.fits", "lotss", 27 + 7),
        ("catalogues/catalog_first_VLA_17.csv", "first", 4),
    ],
)
def test_real_mosaics_hold_their_sources(real_data, table, folder, expected):
    files = real_data / "radio_fits"
    images = open_catalogue(files / table, image=files / folder, rows_are="sources")
    status = np.concatenate([chunk.read(FIRST).status for chunk in images.chunks(1000)])
    counts = Counter(status[status != "off_map"].tolist())
    assert counts.total() == expected
    assert counts.keys() <= {"ok", "edge", "unresolved"}
    assert (images.columns["size"][status == "ok"] > 8).all()
