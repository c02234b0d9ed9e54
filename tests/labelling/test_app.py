import httpx
import pytest

from rgkeras import api
from rgkeras.tables.files import read_table
from tests.servers import running
from tests.serving.test_uploads import GREY, raster


def client_at(link):
    address, token = link.split("/?token=")
    return httpx.Client(base_url=f"{address}/api", params={"token": token, "task": 0}, timeout=60)


def add_class(client, name):
    return client.post("/name", json={"kind": "class", "name": name})


def decide(client, name, value, was=None, picked="random"):
    return client.post("/decide", json={"id": name, "value": value, "was": was, "picked": picked})


@pytest.fixture(scope="module")
def client(galaxies, tmp_path_factory):
    out = tmp_path_factory.mktemp("page")
    with running("label", galaxies / "train", "--model", "mirabest", "--out", out) as (_, link):
        yield client_at(link)


def test_every_confirmed_decision_outlives_kill_9(galaxies, tmp_path):
    command = "label", galaxies / "train", "--out", tmp_path
    with running(*command, "--model", "mirabest") as (process, link):
        client = client_at(link)
        numbers = [add_class(client, name).json() for name in ("=1+1", "<b>")]
        made = {each["id"]: numbers[n % 2] for n, each in enumerate(client.get("/round").json())}
        for name, value in made.items():
            decide(client, name, value).raise_for_status()
        process.kill()
    with running(*command) as (_, link):
        client = client_at(link)
        assert dict(client.get("/state").json()["decisions"]) == made and len(made) == 10
        saved = client.post("/finish").json()
    assert ",'=1+1," in saved["text"]
    assert read_table(tmp_path / saved["file"])["label"].tolist() == ["=1+1", "<b>"] * 5


def test_nothing_is_served_without_the_token_or_beyond_the_archive(client, galaxies):
    bare = httpx.Client(base_url=client.base_url)
    for route in ("/state?task=0", "/picture?id=FRI/00.png", "/facts?id=FRI/00.png&token=é"):
        assert bare.get(route).status_code == 401
    assert bare.post("/name", json={"kind": "class", "name": "x"}).status_code == 401
    for name, code in (("FRI/00.png", 200), ("../test/FRI/60.png", 400), ("FRI/00.png.x", 400)):
        reply = client.get("/picture", params={"id": name})
        assert reply.status_code == code and "set-cookie" not in reply.headers
    assert "default-src 'self'" in reply.headers["Content-Security-Policy"]


def test_an_uploaded_example_reaches_no_other_file(client, tmp_path):
    (private := tmp_path / "private.tif").write_bytes(raster(GREY))
    task = {"task": client.post("/name", json={"kind": "search", "name": "rings"}).json()}
    pointer = raster(tags={"OVERVIEWS": {"OVERVIEW_FILE": str(private)}})
    refused, taken = (
        client.post("/upload", params=dict(client.params) | task, files={"file": content})
        for content in (pointer, raster(GREY))
    )
    assert "names another file" in refused.json()["error"] and taken.status_code == 200


def test_a_stale_tab_changes_nothing(client):
    first, second = (add_class(client, name).json() for name in ("one", "two"))
    assert decide(client, "FRI/00.png", first).status_code == 200
    assert decide(client, "FRI/00.png", second).status_code == 409
    assert dict(client.get("/state").json()["decisions"])["FRI/00.png"] == first
    assert decide(client, "FRI/00.png", None, was=first).status_code == 200
    rename = {"kind": "class", "number": first, "was": "one"}
    assert client.post("/name", json=rename | {"name": "uno"}).status_code == 200
    assert client.post("/name", json=rename | {"name": "eins"}).status_code == 409


def test_names_that_a_table_could_not_keep_apart_are_refused(client):
    assert add_class(client, "FR-II").status_code == 200
    for name in ("frii", "NA", " ", "x" * 101):
        assert add_class(client, name).status_code == 400


def test_a_wrong_label_is_doubted_and_only_random_picks_count(client, galaxies):
    numbers = {name: add_class(client, f"class {name}").json() for name in ("FRI", "FRII")}
    files = sorted((galaxies / "train").glob("*/*"), key=lambda path: path.name)[2:]
    rows = api.predict("mirabest", files)
    clearest = rows["id"][rows["p_FRII"].argmax()]
    for at, path in enumerate(files):
        given = "FRI" if clearest.endswith(path.name) else path.parent.name
        picked = "random" if at < 9 else "suggested"
        decide(client, f"{path.parent.name}/{path.name}", numbers[given], picked=picked)
    review = client.get("/review").json()
    assert {"id": clearest, "rather": numbers["FRII"]} in review["doubts"]
    assert review["accuracy"]["of"] == 9
