import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from regions import Regions

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.report import ds9
from tests import small_survey


def tagged(path, tag):
    return [region for region in Regions.read(path) if tag in region.meta["tag"]]


def test_regions_lie_on_the_emission_and_say_what_it_is(tmp_path):
    catalogue, field = small_survey.save(tmp_path)
    api.predict("mirabest", catalogue, tmp_path / "a.reg", image=field)
    double, point = tagged(tmp_path / "a.reg", "source")
    assert double.meta["text"].startswith("lobe NE FRII 0.")
    assert point.meta["text"] == "point (unresolved)"
    assert "linestyle" in point.visual and "linestyle" not in double.visual
    assert double.visual["edgecolor"] != point.visual["edgecolor"]

    image, header = fits.getdata(field, header=True)
    lobes = tagged(tmp_path / "a.reg", "FRII")[1:]
    for lobe, peak in zip(lobes, (0.03, 0.02), strict=True):
        inside = lobe.to_pixel(WCS(header)).to_mask().to_image(image.shape) > 0
        assert inside.sum() > 10 and image[inside].min() > 0.45 * peak
        assert double.contains(lobe.center, WCS(header))


def test_a_name_cannot_leave_its_text(tmp_path):
    names = ["a} color=red;\ncircle(1,1,1) # {", 'Forêt [x] $y "\\', "c", "d", "e"]
    catalogue, field = small_survey.save(tmp_path, names)
    ds9.write_regions(tmp_path / "a.reg", open_data(catalogue, image=field))
    assert len(Regions.read(tmp_path / "a.reg")) == 5
    first, second = tagged(tmp_path / "a.reg", "source")
    assert first.visual["edgecolor"] == "green" and "circle(1,1,1)" in first.meta["text"]
    assert second.meta["text"] == "Forêt _x_ _y __"


def test_what_cannot_be_drawn_is_refused_before_any_output(tmp_path, monkeypatch):
    out = {"out": tmp_path / "a.csv", "regions": tmp_path / "a.reg"}
    with pytest.raises(InputError, match="needs images with sky positions"):
        api.predict("mirabest", np.ones((2, 150, 150), np.uint8), **out)
    catalogue, field = small_survey.save(tmp_path)
    monkeypatch.setattr(ds9, "MOST_SOURCES", 1)
    with pytest.raises(InputError, match="would hold 2 sources"):
        api.predict("mirabest", catalogue, image=field, **out)
    assert not list(tmp_path.glob("a.*"))


def test_a_cutout_gets_a_circle(tmp_path):
    api.predict("mirabest", small_survey.save(tmp_path)[1], regions=tmp_path / "a.reg")
    (circle,) = Regions.read(tmp_path / "a.reg")
    assert circle.center.separation(small_survey.MIDDLE).arcsec < 0.1
