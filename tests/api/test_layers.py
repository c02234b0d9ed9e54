"""Commands write layers that can be filled in, and given back."""

import tarfile
from pathlib import Path

import numpy as np
import pyogrio
import pytest

from rgkeras import api
from rgkeras.data.earth.vectors import read_layer
from rgkeras.data.open import open_data, read_labels
from rgkeras.errors import InputError
from tests.data.earth_files import noise, save_raster


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parents[1] / "stored" / "runs-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "earth-scratch" / "run"


@pytest.fixture
def dates(tmp_path):
    """Two scenes of the same ground, so that a place alone does not tell which tile is meant."""
    for seed, name in enumerate(["june.tif", "july.tif"]):
        save_raster(tmp_path / "dates" / name, noise(3, 64, 64, seed=seed))
    return tmp_path / "dates"


def fill_in(path, label):
    """As in QGIS. Returns the ids."""
    about, _, shapes, columns = pyogrio.raw.read(path)
    table = dict(zip(about["fields"], columns, strict=True))
    table["label"] = np.full(len(shapes), label, object)
    path.unlink()
    pyogrio.raw.write(
        path, shapes, [*table.values()], [*table], crs=about["crs"], geometry_type="Unknown"
    )
    return table["id"].tolist()


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp"])
def test_suggestions_come_back_with_their_ids_and_how_they_were_picked(model, dates, suffix):
    path = dates.with_name(f"next{suffix}")
    asked = api.suggest(model, dates, 5, path, random=True, tile=16)
    assert fill_in(path, "sea") == asked.tolist()
    images = read_labels(open_data(dates, tile=16), path)
    assert set(images.ids[images.is_labelled]) == set(asked)
    assert set(images.picked[images.is_labelled]) == {"random"}


def test_predictions_and_search_results_are_outlines(model, dates, tmp_path):
    rows = api.predict(model, dates, tile=16)
    api.predict(model, dates, tmp_path / "map.shp", tile=16)
    layer = read_layer(tmp_path / "map.shp")
    assert layer.table["status"].tolist() == rows["status"].tolist()
    np.testing.assert_allclose(layer.table["confidence"], rows["confidence"], atol=1e-6)

    api.index(model, dates, tmp_path / "index", tile=16)
    found = api.search(tmp_path / "index", [str(rows["id"][0])], 4, tmp_path / "found.gpkg")
    assert fill_in(tmp_path / "found.gpkg", "sea") == found["id"].tolist()
    images = read_labels(open_data(dates, tile=16), tmp_path / "found.gpkg")
    assert set(images.ids[images.picked == "searched"]) == set(found["id"])
    with pytest.raises(InputError, match="needs images with a georeference"):
        api.suggest(model, noise(4, 16, 16, 3), 2, tmp_path / "next.gpkg")


def test_an_audit_can_be_answered_on_the_map(model, dates, tmp_path):
    out = tmp_path / "diagnosis"
    api.diagnose(model, dates, out, audit=6, tile=16)
    drawn = (out / "audit.csv").read_text()
    assert all(name in drawn for name in fill_in(out / "audit.gpkg", "sea"))
    (out / "audit.csv").unlink()
    with pytest.raises(InputError, match="holds answers"):
        api.diagnose(model, dates, out, audit=6, tile=16)
    (out / "audit.csv").write_text(drawn)
    assert api.diagnose(model, dates, out, tile=16)["audited"] == 6
