import httpx
import pytest

from rgkeras import api
from rgkeras.tables.files import read_table
from tests.labelling.clients import Client
from tests.servers import running
from tests.serving.test_uploads import GREY, raster


@pytest.fixture
def people(site):
    with Client(site.link, "alpha") as alpha, Client(site.link, "beta") as beta:
        yield alpha, beta


def test_every_confirmed_decision_outlives_kill_9(site, tmp_path):
    site.server.stop()
    with running("label", site.data, "--out", site.folder) as (process, link), Client(link) as tab:
        choices = [tab.add(name) for name in ("=1+1", "<b>")]
        dealt = tab.ask("deal", {"ids": []}).json()["fresh"]
        for at, card in enumerate(dealt):
            tab.decide(choices[at % 2], card["id"], picked=card["picked"]).raise_for_status()
        process.kill()
    site.restart()
    (path := tmp_path / "labels.csv").write_text(site.client.ask("table", name="labels").text)
    table = read_table(path)
    assert ",'=1+1," in path.read_text() and table["label"].tolist() == ["=1+1", "<b>"] * 5
    assert table["id"].tolist() == [card["id"] for card in dealt]
    assert sorted(table["picked"]) == ["random"] * 2 + ["suggested"] * 8


def test_nothing_is_served_without_the_token_or_beyond_the_archive(site):
    with httpx.Client(base_url=site.client.base_url, trust_env=False) as bare:
        for route in ("/state", "/picture?id=FRI/00.png", "/facts?id=FRI/00.png&token=é", "/file"):
            assert bare.get(route).status_code == 401
        assert bare.post("/start?task=0&stage=train").status_code == 401
    assert site.client.ask("file", name="../../decisions.sqlite").status_code == 400
    for name, code in (("FRI/00.png", 200), ("../test/FRI/60.png", 400), ("FRI/00.png.x", 400)):
        reply = site.client.ask("picture", id=name)
        assert reply.status_code == code and "set-cookie" not in reply.headers
    assert "default-src 'self'" in reply.headers["Content-Security-Policy"]


def test_an_uploaded_example_reaches_no_other_file(site, tmp_path):
    (private := tmp_path / "private.tif").write_bytes(raster(GREY))
    params = site.client.params.set("task", site.client.add("rings", "search")[0])
    pointer = raster(tags={"OVERVIEWS": {"OVERVIEW_FILE": str(private)}})
    refused, taken = (
        site.client.post("/upload", params=params, files={"file": content})
        for content in (pointer, raster(GREY))
    )
    assert "names another file" in refused.json()["error"] and taken.status_code == 200


def test_a_stale_tab_changes_nothing_and_a_repeat_changes_nothing_more(people):
    alpha, beta = people
    one, two = alpha.add("one"), alpha.add("two")
    tries = ((alpha, one), (alpha, one), (beta, one), (beta, two))
    assert [tab.decide(c, "FRI/00.png").status_code for tab, c in tries] == [200, 200, 409, 409]
    assert beta.decide(two, "FRI/02.png", "FRI/00.png").status_code == 409
    assert beta.ask("undo", {}, act=alpha.ask("state").json()["undo"]["act"]).status_code == 409
    assert [row["value"] for row in alpha.table("log")] == ["one", "two", "one"]
    rename = {"kind": "class", "of": one}
    assert alpha.ask("rename", rename | {"name": "uno"}).status_code == 200
    assert beta.ask("rename", rename | {"name": "eins"}).status_code == 409
    assert beta.ask("remove", {"kind": "class", "of": two, "into": one}).status_code == 409


def test_an_undo_leaves_what_others_have_built_on(people):
    alpha, beta = people
    one, two = alpha.add("one"), beta.add("two")
    alpha.decide(one, "FRI/00.png", "FRI/02.png")
    beta.decide(two, "FRI/00.png", was=one[0])
    beta.decide(one, "FRI/04.png")
    assert [(told := alpha.undo())["undone"], told["kept"], alpha.undo()["kept"]] == [1, 1, 1]
    assert alpha.labels() == {"FRI/00.png": "two", "FRI/04.png": "one"}

    beta.ask("remove", {"kind": "class", "of": one})
    alpha.add("One")
    assert beta.undo()["undone"] == 0 and alpha.labels() == {"FRI/00.png": "two"}


def test_names_that_a_table_could_not_keep_apart_are_refused(site):
    site.client.add("FR-II")
    for name in ("frii", "NA", " ", "x" * 101):
        assert site.client.ask("add", {"kind": "class", "name": name}).status_code == 400


def test_a_wrong_label_is_doubted_and_only_random_picks_count(site, galaxies):
    tab = site.client
    choices = {name: tab.add(name) for name in ("FRI", "FRII")}
    rows = api.predict("mirabest", galaxies / "train")
    clearest = str(rows["id"][rows["p_FRII"].argmax()])
    for at, name in enumerate(sorted(rows["id"].tolist(), key=lambda name: name[-6:])):
        given = "FRI" if name == clearest else name.split("/")[0]
        tab.decide(choices[given], name, picked="random" if at < 9 else "suggested")
    doubted = {"id": clearest, "value": choices["FRI"][0], "rather": choices["FRII"][0]}
    assert doubted in tab.ask("decisions", which="doubted").json()["cards"]
    assert tab.ask("accuracy").json()["of"] == 9
    tab.decide(choices["FRI"], clearest, was=choices["FRI"][0])
    assert clearest not in tab.standing(which="doubted")
