import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rgkeras
from rgkeras import api
from rgkeras.inference.model import load_model
from rgkeras.inference.versions import SHIPPED
from tests import small_survey
from tfds_builders.simulated_galaxies.simulation import simulate

MODEL = rgkeras.load_model("mirabest")
PIXELS = np.stack([simulate(3, number).pixels[..., 0] for number in range(30)])


def test_each_row_of_a_catalogue_gets_its_answer_and_a_point_source_no_class(tmp_path):
    rows, field = small_survey.save(tmp_path)
    expected = api.predict(MODEL, rows, image=field)
    assert expected["status"].tolist() == ["ok", "unresolved", "off_map", "blank", "ok"]
    frame = pd.read_csv(rows)
    assert MODEL.predict(frame, image=field).tolist() == expected["label"].tolist()
    np.testing.assert_array_equal(MODEL.predict_proba(frame, image=field)[:, 0], expected["p_FRI"])


def test_files_are_answered_in_the_order_given(tmp_path):
    paths = [tmp_path / f"{name}.png" for name in "cab"]
    for path, pixels in zip(paths, PIXELS, strict=False):
        Image.fromarray(pixels).save(path)
    expected = MODEL.transform(PIXELS[[0, 1, 2, 0]])
    np.testing.assert_allclose(MODEL.transform([*paths, paths[0]]), expected, atol=1e-5)


@pytest.mark.parametrize("predict", [MODEL.predict, lambda image: api.predict("mirabest", image)])
def test_a_second_predict_opens_no_file_and_starts_no_thread(predict):
    predict(PIXELS[0])
    events, watched = [], {"open", "os.mkdir", "_thread.start_joinable_thread"}
    sys.addaudithook(lambda event, _: event in watched and events.append(event))
    predict(PIXELS[1])
    watched.clear()
    assert not events


def test_a_model_that_is_replaced_is_opened_again(tmp_path):
    shutil.copytree(SHIPPED / "1", tmp_path / "model")
    first = load_model(tmp_path / "model").digest
    shutil.copytree(SHIPPED / "2", tmp_path / "model", dirs_exist_ok=True)
    assert first != load_model(tmp_path / "model").digest == MODEL.digest


def test_what_a_notebook_shows_is_short_and_keeps_text_as_text():
    images = rgkeras.open_data((PIXELS, ["<b>x</b>", "$y$", None] * 10))
    assert images[1].labels.tolist() == ["$y$"]
    diagnosis = api.diagnose(MODEL, images)
    for shown, words in {MODEL: "FRI, FRII", images: "&lt;b&gt;x&lt;/b&gt;: 10"}.items():
        assert words in shown._repr_html_() and len(repr(shown)) < 80
    assert "Of 30 images" in diagnosis._repr_html_() and "--" not in diagnosis._repr_html_()
    assert list(diagnosis.figures()) == ["fractions", "overlap"]
    assert "<th>p_FRI</th>" in api.predict(MODEL, images)._repr_html_()


def test_a_grid_shows_images_from_first_to_last_with_their_answers():
    figure = rgkeras.show(PIXELS, np.arange(30) % 2, model=MODEL, n=4)
    last = api.predict(MODEL, PIXELS[-1])
    caption = f"29\n1\ncalled {last['label'][0]}, {last['confidence'][0]:.0%}"
    assert len(figure.axes) == 4 and figure.axes[-1].get_title() == caption
    assert figure._repr_png_().startswith(b"\x89PNG")
