import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.open import open_data

SHIPPED = Path(__file__).parents[2] / "saved_models" / "mirabest" / "1"
LEFT_OUT_OF_THE_SERVER = {"tensorflow", "keras", "onnx", "sklearn", "matplotlib", "jinja2"}
LEFT_OUT_OF_THE_SERVER |= {"pandas", "pyproj", "shapely"}
SLOW_TO_IMPORT = {"scipy", "distributed", "astropy"}


def test_it_is_small_and_scores_what_its_card_says(real_data):
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 5e6
    scores = api.evaluate("mirabest", "mirabest", manual_dir=real_data)
    assert scores["accuracy"] > 0.88 and scores["trained_on"] == 0
    assert f"- {scores['accuracy']:.1%} (" in (SHIPPED / "README.md").read_text()


def test_raw_files_get_the_predictions_of_the_published_pixels(real_data):
    raw = api.predict("mirabest", real_data / "mirabest_fits")
    published = open_data("mirabest/codes", manual_dir=real_data)
    stems = [Path(name).stem for name in published.ids]
    same = published[np.array([stems.index(Path(name).stem) for name in raw["id"]])]
    assert len(same) == 20
    assert raw["p_FRI"] == pytest.approx(api.predict("mirabest", same)["p_FRI"], abs=1e-6)


def test_predicting_imports_nothing_that_the_server_image_lacks(galaxies):
    script = (
        "import sys, rgkeras.api as api; api.predict('mirabest', sys.argv[1]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, galaxies / "test"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in modules and not LEFT_OUT_OF_THE_SERVER & set(modules)
    assert not SLOW_TO_IMPORT & set(modules)
