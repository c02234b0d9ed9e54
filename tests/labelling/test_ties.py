"""Decisions stay with their images when ids change."""

import shutil
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rgkeras.data.open import open_data
from rgkeras.inference.model import load_model
from rgkeras.labelling.record.log import FILE
from tests.labelling.clients import Site
from tests.radio_sky import save, sky
from tfds_builders.simulated_galaxies.simulation import simulate

PIXELS = np.stack([simulate(3, number).pixels for number in range(6)])
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def page(tmp_path, monkeypatch):
    """Open the page and make these decisions. Returns all that stand."""
    monkeypatch.chdir(tmp_path)

    def opened(data, decided=(), model="mirabest/1", **options):
        with Site(data, "work", model=model, **options) as site:
            for name in "AB":
                site.client.ask("add", {"kind": "class", "name": name})
            for name, value in dict(decided).items():
                site.client.decide((value, " AB"[value]), name).raise_for_status()
            return site.client.standing()

    return opened


def saved(*order):
    np.save("stack.npy", PIXELS[list(order)])
    return "stack.npy"


def test_decisions_follow_an_array_into_another_order(page):
    page(saved(0, 1, 2, 3), {"0": 1, "1": 2, "2": 1})
    assert page(saved(1, 0, 3, 2)) == {"1": 1, "0": 2, "3": 1}
    assert page(saved(0, 1, 2, 3)) == {"0": 1, "1": 2, "2": 1}


def test_a_replaced_file_is_undecided_until_its_image_returns(page, galaxies, capsys, caplog):
    data = shutil.copytree(galaxies / "test" / "FRI", Path("data"))
    page(data, {"60.png": 1, "62.png": 1})
    shutil.copy(galaxies / "train/FRI/00.png", data / "60.png")
    assert page(data) == {"62.png": 1}
    assert "decided as 60.png are gone" in capsys.readouterr().err + caplog.text
    assert page(data, {"60.png": 2}) == {"62.png": 1, "60.png": 2}
    shutil.copy(galaxies / "test/FRI/60.png", data / "back.png")
    assert page(data) == {"62.png": 1, "60.png": 2, "back.png": 1}


def test_decisions_on_images_that_are_gone_are_not_counted_and_can_be_cleared(page):
    page(saved(0, 1, 2), {"0": 1, "1": 1, "2": 1})
    with Site(saved(0, 3), "work") as site:
        tab = site.client
        (labels,) = tab.ask("state").json()["tasks"]
        assert (labels["choices"][0]["count"], labels["gone"], tab.labels()) == (1, 2, {"0": "A"})
        tab.decide((2, "B"), "1")
        tab.decide(None, min(tab.standing(which="gone")), was=1).raise_for_status()
        assert len(tab.standing(which="gone")) == 1 and tab.labels() == {"0": "A", "1": "B"}
    assert page(saved(0, 1, 2)) == {"0": 1, "2": 1}


def test_decisions_outlive_the_index_and_its_model(page):
    np.save("stack.npy", shifted := np.roll(PIXELS, 9, axis=1))
    first, second = (open_data(shifted).read(load_model(f"mirabest/{n}").preparation) for n in "12")
    assert (first.pixels != second.pixels)[:5].any()
    made = page("stack.npy", {str(number): 1 + number % 2 for number in range(6)})
    shutil.rmtree("work/index")
    np.save("stack.npy", [*shifted[:5], PIXELS[0]])
    del made["5"]
    assert page("stack.npy", model="mirabest/2") == made


def test_decisions_follow_sources_that_are_numbered_anew(page):
    doubles = [(up + side, 0, 0.02) for up in (-180, 0, 180) for side in (-15, 15)]

    def catalogue(*ups, seed):
        Path("field.fits").unlink(missing_ok=True)
        save("field.fits", sky(doubles, 400, seed=seed))
        rows = (f"{number},150,{30 + (up + seed) / 3600}" for number, up in enumerate(ups))
        Path("sources.csv").write_text("\n".join(["Source_id,RA,DEC", *rows]))
        return "sources.csv"

    page(catalogue(-180, 0, 180, seed=0), {"0": 1, "1": 2}, image="field.fits")
    assert page(catalogue(180, -180, seed=1), image="field.fits") == {"1": 1}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_decisions_open_and_follow(page, monkeypatch, version):
    """Format 1 has no marks. They come from the index, as it was left."""

    def named(*order):
        names = np.array(["kept", "found", "other"])
        return replace(open_data(saved(*order)), ids=names)

    monkeypatch.setattr(
        "rgkeras.labelling.workbench.describe_source", lambda *_: ('"stack.npy"', "{}")
    )
    page(named(0, 1, 2))
    Path("work", FILE).unlink()
    if version == 1:
        with tarfile.open(STORED / "format-1.tar.xz") as archive:
            archive.extract(f"./{FILE}", "work", filter="data")
    else:
        with closing(sqlite3.connect(Path("work", FILE))) as stored:
            stored.executescript((STORED / f"decisions-{version}.sql").read_text())
    assert page(named(2, 1, 0)) == {"other": 1}
