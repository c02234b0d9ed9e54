import base64
import html
import io
import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from rgkeras import api
from rgkeras.inference.model import load_model
from rgkeras.inference.reference import Examples
from rgkeras.report import gallery
from rgkeras.report.pictures import thumbnail
from tests import small_survey

MARKUP = '<img src=x onerror=alert(1)>"'
GALACTIC = small_survey.MIDDLE.galactic
GRIDS = {
    "usual": {},
    "mirrored": {"CDELT1": 1.8 / 3600},
    "turned": {"CROTA2": 35.0},
    "galactic": {"CTYPE1": "GLON-SIN", "CTYPE2": "GLAT-SIN"}
    | {"CRVAL1": GALACTIC.l.deg, "CRVAL2": GALACTIC.b.deg},
    "finer": {"scale": 1.2},
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(executable_path=chromium, args=[no_lookups])


@pytest.mark.parametrize("grid", GRIDS)
def test_north_is_up_and_east_is_left_with_the_marks_in_place(tmp_path, browser, grid):
    catalogue, field = small_survey.save(tmp_path, [MARKUP, *"bcde"], **GRIDS[grid])
    api.predict("mirabest", catalogue, image=field, gallery=tmp_path / "a.html")
    page, requests = browser.new_page(viewport={"width": 360, "height": 900}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "a.html").as_uri())
    assert len(requests) == 1 and page.evaluate("document.documentElement.scrollWidth") == 360
    card = page.locator("article").first
    assert MARKUP in card.inner_text()

    frame, bar = (card.locator(each).bounding_box() for each in ("svg", ".bar rect"))
    arcsecond = bar["width"] / int(card.locator(".bar text").text_content().removesuffix("″"))
    boxes = [each.bounding_box() for each in card.locator("ellipse").all()]
    north_east, south_west = (
        np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]) for box in boxes
    )
    assert (south_west - north_east) / arcsecond == pytest.approx([24, 36], abs=1)

    page.get_by_label("Marks").uncheck()
    light = np.asarray(Image.open(io.BytesIO(card.locator("svg").screenshot())).convert("L"))
    origin = np.array([frame["x"], frame["y"]])

    def light_at(place, angle=0, arcseconds=0):
        step = -np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
        x, y = (place - origin + step * arcseconds * arcsecond).astype(int)
        return int(light[y, x])

    assert light_at(north_east) > light_at(south_west) > 150
    assert light_at(north_east, 30, 5) > 2 * light_at(north_east, 120, 5)
    ends = card.locator("ellipse").first.get_attribute("transform")
    assert "rotate(60.0)" in ends  # Clockwise from west is 30° east of north, at its other end.


def test_the_least_sure_come_first_and_the_rest_are_counted(galaxies, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_CARDS", 12)
    rows = api.predict("mirabest", galaxies / "train", gallery=tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    shown = re.findall(r"<h3><span>(.*?)</span>", page)
    assert 8 < len(shown) <= 12 and f"{60 - len(shown)} left out" in page
    assert "<ellipse" not in page
    for name in ("FRI", "FRII"):
        chosen = rows["label"] == name
        expected = rows["id"][chosen][np.argsort(rows["confidence"][chosen])].tolist()
        of_class = [each for each in shown if each in expected]
        assert of_class == expected[: len(of_class)] and len(of_class) > 1


def test_a_labelled_image_is_its_own_nearest_example(galaxies, tmp_path):
    folder = shutil.copytree(load_model("mirabest").folder, tmp_path / "model")
    model, file = load_model(folder), galaxies / "test/FRII/61.png"
    reference = model.reference
    reference.embeddings[5] = model.run(np.asarray(Image.open(file))[None, ..., None]).embedding[0]
    count = np.sum(reference.labels != "")
    pictures = [
        thumbnail(np.full((4, 4, 3), 255 * (row == 5), np.uint8), 4) for row in range(count)
    ]

    def page_with(examples):
        reference.save(folder / "reference.npz", examples)
        api.predict(folder, file, gallery=tmp_path / "a.html", overwrite=True)
        return (tmp_path / "a.html").read_text()

    first = f"<b>{reference.labels[5]}</b> <span>1.00"
    assert first in (page := page_with(None)) and "holds no pictures" in page
    page = page_with(Examples([f"{MARKUP}{row}" for row in range(count)], pictures))
    title = re.search(r'class="example e5" title="(.*?)">' + first, page)[1]
    assert html.unescape(title).endswith(f"{MARKUP}5")
    picture = re.search(r"\.e5 .*?base64,(.*?)\)", page)[1]
    assert base64.b64decode(picture) == pictures[5]
