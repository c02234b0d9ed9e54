import sys

import numpy as np
import pytest
from astropy.io import fits

from rgkeras.api.fetch import fetch
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from rgkeras.fetching.vizier import MIRABEST
from rgkeras.tables.files import read_table
from tests.fetching import services
from tests.loopback import serving

CATALOGUE = """name,alpha,delta,Maj,class
first,162.947123,55.386452,30,FRI
../up,10.5,-1.25,40,FRII
=1+1,200.25,3.5,,
southern,30,-60,30,FRI
lost,,,30,FRI
"""
COLUMNS = {"ra": "alpha", "dec": "delta"}
ENTRIES = {MIRABEST: (10.5, -1.25 + 19 / 3600)}


def healthy(request):
    return services.vizier(request, ENTRIES) if request.body else services.skyview(request)


@pytest.fixture
def service():
    with serving(healthy) as running:
        yield running


@pytest.fixture
def get(service, tmp_path):
    def run(text=CATALOGUE, out="out", **options):
        (tmp_path / "sources.csv").write_text(text)
        service.requests.clear()
        usual = {"server": service.url, "vizier_server": service.url, "rate": 100, "attempts": 2}
        usual["columns"] = COLUMNS if "alpha" in text else None
        return fetch("skyview", tmp_path / "sources.csv", tmp_path / out, **usual | options)

    return run


def test_what_is_fetched_is_data(get, service, tmp_path):
    fetched = get()
    assert (fetched.saved, fetched.empty) == (3, 1)
    saved = (tmp_path / "out" / "first.fits").read_bytes()
    assert saved == services.sky_image(162.947123, 55.386452)
    queries = [request.query for request in service.requests if request.query]
    assert {(each["survey"], each["projection"]) for each in queries} == {
        ("VLA FIRST (1.4 GHz)", "Tan")
    }

    images = open_data(fetched.data)
    assert images.ids.tolist() == ["first.fits", "_up.fits", "_1+1.fits"]
    assert images.labels.tolist() == ["FRI", "FRII", ""]
    assert images.columns["name"].tolist() == ["first", "../up", "=1+1"]
    assert images.columns["ra"].tolist() == [162.947123, 10.5, 200.25]
    assert images.preparation() == FIRST
    assert images.read(FIRST).status.tolist() == ["ok"] * 3
    assert sorted(open_data(tmp_path / "out").ids) == sorted(images.ids)


def test_carries_on_and_then_needs_no_network(get, service):
    assert get(where="Maj > 35").saved == 1
    assert get().saved == 3
    assert not any("10.5" in str(request.query) for request in service.requests)
    assert get(where="delta > -50").saved == 3
    assert not service.requests


@pytest.mark.parametrize(
    "reply", [(500, b""), (200, b"<html>Busy</html>"), (200, services.sky_image(1, 1)[:9000])]
)
def test_a_failed_download_is_never_kept(get, service, tmp_path, reply):
    service.respond = lambda request: reply if "skv_10.5" in request.path else healthy(request)
    with pytest.raises(InputError, match=r"_up\.fits: .* With 1 still to come"):
        get()
    assert not list((tmp_path / "out").glob("*_up*"))
    assert len(open_data(tmp_path / "out" / "catalogue.csv")) == 2
    service.respond = healthy
    assert get().saved == 3


@pytest.mark.parametrize(("part", "reply"), [("query", (200, b"None")), ("path", (404, b""))])
def test_a_position_with_no_image_is_asked_again(get, service, part, reply):
    service.respond = lambda each: reply if "10.5" in str(getattr(each, part)) else healthy(each)
    assert get().empty == 2
    service.respond = healthy
    assert get().empty == 1


def test_the_table_that_was_written_is_not_replaced_by_a_part_of_itself(get, service):
    whole = (table := get().data).read_bytes()
    with pytest.raises(InputError, match="is one of the inputs"):
        fetch("skyview", table, table.parent, where="label == 'FRI'", server=service.url)
    assert table.read_bytes() == whole


def test_one_passing_404_costs_nothing(get, service):
    faults = [(404, b"")]
    service.respond = lambda each: (
        faults.pop() if faults and "v_10.5" in each.path else healthy(each)
    )
    assert get().saved == 3


def test_a_404_that_release_0_1_0_recorded_is_asked_again(get, tmp_path):
    get(where="Maj == 30")
    with (tmp_path / "out" / ".fetch.jsonl").open("a") as journal:
        journal.write('\n["_up.fits", [null, [10.5, -1.25], true]]')
    assert get().saved == 3


@pytest.mark.parametrize(
    "complaint",
    [
        '<INFO name="Error">{}</INFO>',
        '<RESOURCE><INFO name="Error" value="{}"/></RESOURCE>',
        '<RESOURCE><RESOURCE><INFO name="Warning" value="">{}</INFO></RESOURCE></RESOURCE>',
    ],
)
def test_an_outage_of_vizier_is_not_taken_for_no_match(get, service, complaint):
    said = complaint.format("The database is not currently reachable")
    outage = f'<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">{said}</VOTABLE>'
    service.respond = lambda each: (200, outage.encode()) if "10.5" in each.body else healthy(each)
    with pytest.raises(InputError, match=r"not currently reachable\. With 1 still to come"):
        get(match=MIRABEST)
    service.respond = healthy
    assert get(match=MIRABEST).matches == 1


def test_names_that_differ_only_in_case_or_marks_get_their_own_files(get, tmp_path):
    fetched = get("name,ra,dec\na b,1,1\nA/B,2,2\n..,3,3\n")
    paths = [tmp_path / "out" / name for name in read_table(fetched.data)["file"]]
    assert len({path.name.lower() for path in paths}) == 3
    assert open_data(tmp_path / "out").columns["ra"].round(3).sum() == 6


def test_cross_match(get, service):
    """The entry lies 19 arcseconds from the second source, whose size is 40."""
    assert read_table(get(match=MIRABEST).data)["match"].tolist() == [0, 1, 0]
    assert get(match=MIRABEST, match_radius=18, where="delta > -50").matches == 0
    assert all(request.body for request in service.requests)


def test_a_failed_match_is_not_taken_for_no_match(get, service, tmp_path):
    service.respond = lambda each: (200, b"<html/>") if "10.5" in each.body else healthy(each)
    with pytest.raises(InputError, match="sent no VOTable"):
        get(match=MIRABEST)
    assert "../up" not in read_table(tmp_path / "out" / "catalogue.csv")["name"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"survey": "FIRST"}, "no survey 'FIRST'"),
        ({"match": "J/none"}, "VizieR refused --match J/none: Not found"),
        ({"where": "Maj > 99"}, "No row"),
        ({"where": "delta < -50"}, "covers no source"),
        ({"pixels": 10**6}, "--pixels must"),
        ({"match_radius": 5}, "needs --match"),
        ({"rgz_dr1": True}, "lacks the columns LAE and OL"),
    ],
)
def test_refusals(get, options, message):
    with pytest.raises(InputError, match=message):
        get(**options)


def test_a_cutout_is_never_passed_off_as_another_position(get):
    get()
    with pytest.raises(InputError, match=r"first\.fits is of another position"):
        get(CATALOGUE.replace("162.947123", "12"))


def test_a_service_that_is_down(get, service):
    service.respond = lambda _: (503, b"")
    with pytest.raises(InputError, match=r"answered 503 .*check the network"):
        get()


def test_the_missing_extra_is_named(get, monkeypatch):
    monkeypatch.setitem(sys.modules, "astroquery.skyview", None)
    with pytest.raises(InputError, match="pip install astroquery"):
        get()


def test_a_real_skyview_file_gives_its_mirabest_image(get, service, real_data):
    path = next((real_data / "mirabest_fits").glob("*.fits"))
    real = 200, path.read_bytes()
    service.respond = lambda request: real if "skv" in request.path else healthy(request)
    published = open_data("mirabest/codes", manual_dir=real_data)
    expected = published[published.ids == f"{path.stem}.png"].read(FIRST).pixels
    assert np.array_equal(open_data(get("ra,dec\n1,1\n").data).read(FIRST).pixels, expected)


@pytest.mark.filterwarnings("ignore::astropy.io.fits.verify.VerifyWarning")
def test_rgz_dr1_follows_the_paper(get, tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    rows = ["1,a,20,5,15,0.6", "2,b,21,5,50,0.6", "3,b,10.5,-1.25,40,0.6", "4,d,23,5,270,0.6"]
    text = "\n".join(["CatID,RGZID,RA,Dec,LAE,OL", *rows, "5,e,21,5,50,0.6"])
    fetched = get(text, out="manual/rgz_dr1", rgz_dr1=True)
    assert (fetched.saved, fetched.matches) == (3, 1)

    images = open_data("rgz_dr1", manual_dir=tmp_path / "manual")
    assert (images.ids.tolist(), images.columns["ra"].tolist()) == (["2.fits"], [21])
    assert len(open_data("rgz_dr1/all", manual_dir=tmp_path / "manual")) == 2

    field = fits.getdata(tmp_path / "manual" / "rgz_dr1" / "2.fits")[75:225, 75:225]
    radius = np.hypot(*(np.indices((150, 150)) - 74.5)) * 1.8
    field = np.where((radius <= 0.6 * 50) & (field > 0.6e-3), field, 0)
    assert np.abs(images.read(FIRST).pixels[0, ..., 0] - 255 * field / field.max()).max() <= 1
