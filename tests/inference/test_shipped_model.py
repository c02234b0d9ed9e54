import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.open import open_data
from tests import radio_sky

SHIPPED = Path(__file__).parents[2] / "saved_models" / "mirabest" / "2"
LEFT_OUT_OF_THE_SERVER = {"tensorflow", "keras", "onnx", "sklearn", "matplotlib", "jinja2"}
LEFT_OUT_OF_THE_SERVER |= {"pandas", "pyproj", "shapely"}
SLOW_TO_IMPORT = {"scipy", "distributed", "astropy"}


def test_it_is_small_and_scores_what_its_card_says(real_data):
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 6.2e6
    scores = api.evaluate("mirabest", "mirabest", manual_dir=real_data)
    assert scores["accuracy"] > 0.88 and scores["trained_on"] == 0
    assert f"- {scores['accuracy']:.1%} (" in (SHIPPED / "README.md").read_text()


def test_raw_files_get_the_predictions_of_the_published_pixels(real_data):
    raw = api.predict("mirabest/1", real_data / "mirabest_fits")
    published = open_data("mirabest/codes", manual_dir=real_data)
    stems = [Path(name).stem for name in published.ids]
    same = published[np.array([stems.index(Path(name).stem) for name in raw["id"]])]
    assert len(same) == 20
    assert raw["p_FRI"] == pytest.approx(api.predict("mirabest/1", same)["p_FRI"], abs=1e-6)


def test_the_four_rows_of_a_real_double_are_one_frii(real_data):
    rows = real_data.parent / "cases/one-double-four-rows/rows.csv"
    found = api.predict("mirabest", rows, image=real_data / "radio_fits/first")
    assert found["label"].tolist() == ["FRII"] * 4 and len(set(found["source"])) == 1


def test_empty_sky_is_blank(real_data):
    lotss = real_data / "radio_fits/lotss"
    found = api.predict("mirabest", real_data.parent / "cases/empty-sky/positions.csv", image=lotss)
    assert found["status"].tolist() == ["blank"] * 100
    mosaic = lotss / "P218+55-mosaic.fits"
    assert api.predict("mirabest", mosaic)["status"].tolist() == ["blank"]
    assert len(api.predict("mirabest", mosaic, mosaic=True)["id"]) > 5


def test_a_double_is_an_frii_at_every_size(real_data):
    case = real_data.parent / "cases/large-doubles"
    found = api.predict("mirabest", case / "sources.csv", image=case / "field.fits.fz")
    assert set(found["label"]) == {"FRII"}


@pytest.mark.parametrize(("apart", "status"), [(4, "unresolved"), (120, "ok")])
def test_a_wide_beam_withholds_a_label_only_from_a_source_of_few_beams(tmp_path, apart, status):
    reaches = np.outer([-1, 1], [0.5, 0.42, 0.34]) * apart
    parts = [(0, reach, abs(reach / apart) ** 3) for reach in reaches.ravel()]
    survey = {"scale": 2.5, "beam": 15}
    radio_sky.save(tmp_path / "a.fits", radio_sky.sky(parts, side=400, **survey), **survey)
    assert api.predict("mirabest", tmp_path / "a.fits")["status"].tolist() == [status]


def test_predicting_imports_nothing_that_the_server_image_lacks(galaxies):
    script = (
        "import sys, rgkeras.api as api; api.predict('mirabest', sys.argv[1]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, galaxies / "test"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in modules and not LEFT_OUT_OF_THE_SERVER & set(modules)
    assert not SLOW_TO_IMPORT & set(modules)
