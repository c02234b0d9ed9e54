"""The guide's commands, on a mosaic pieced together from simulated galaxies."""

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table

from rgkeras.recipes.radio import recipe
from rgkeras.tables.files import read_table, write_table
from tests import radio_sky
from tests.guides import commands
from tfds_builders.simulated_galaxies.simulation import CLASSES, SIDE, simulate

ACROSS = 12


def make_files(folder):
    """Returns a function from positions to the classes there; blank for a neighbour."""
    galaxies = [simulate(3, index) for index in range(ACROSS**2)]
    stamps = np.reshape([each.pixels for each in galaxies], (ACROSS, ACROSS, SIDE, SIDE))
    noise = np.random.default_rng(0).normal(0, 1, (ACROSS * SIDE,) * 2)
    (folder / "mosaics").mkdir()
    sky = (1e-4 * (np.hstack(np.hstack(stamps)) + noise)).astype(np.float32)
    wcs = radio_sky.save(folder / "mosaics" / "field.fits", sky)
    rows, columns = (np.indices((ACROSS, ACROSS)).reshape(2, -1) + 0.5) * SIDE - 0.5
    galaxy_places = wcs.pixel_to_world(columns, rows)
    classes = np.array([CLASSES[each.label] for each in galaxies])

    def truth(ra, dec):
        places = SkyCoord(np.asarray(ra, float), np.asarray(dec, float), unit="deg")
        nearest, apart, _ = places.match_to_catalog_sky(galaxy_places)
        return np.where(apart.arcsec < 30, classes[nearest], "")

    return truth


def test_the_guide(tmp_path, monkeypatch, cli, brief):
    truth = make_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    quick = recipe.Radio().with_settings(brief | {"members": 1})
    monkeypatch.setattr(recipe, "Radio", lambda: quick)
    for command in commands("radio-survey.md"):
        cli(*command)
        if command[0] == "suggest":
            asked = read_table(tmp_path / "labels.csv", as_text=True)
            answers = truth(asked["ra"], asked["dec"])
            write_table(tmp_path / "labels.csv", [{**asked, "label": answers}])

    table = Table.read(tmp_path / "classified.fits")
    assert {"source_size", "components", "p_FRI", "novelty"} <= set(table.colnames)
    table = table[table["status"] == "ok"]
    expected = truth(table["source_ra"], table["source_dec"])
    assert np.sum(expected != "") > 110
    assert np.mean((expected == table["label"])[expected != ""]) > 0.7
