import asyncio
import http.client
import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient

from rgkeras import api
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.serving import batcher, limits, web
from rgkeras.serving.app import serving_app
from rgkeras.serving.repository import Repository
from tests.servers import running
from tfds_builders.simulated_galaxies.simulation import simulate

MODEL = load_model("mirabest")
PIXELS = np.stack([simulate(2, index).pixels for index in range(24)])
EXPECTED = MODEL.run(PIXELS)
ONE = PIXELS[0].tolist()
URL = "/v1/models/mirabest"


@pytest.fixture
def models(tmp_path):
    shutil.copytree(MODEL.folder, tmp_path / "mirabest" / "1")
    return tmp_path


def client_of(models, token=None):
    repository = Repository(models)
    repository.refresh()
    return TestClient(serving_app(repository, token))


@pytest.fixture
def client(models):
    return client_of(models)


@pytest.mark.parametrize("url", [URL, f"{URL}/versions/1"])
def test_row_and_columnar_forms_bare_and_named(client, url):
    two = PIXELS[:2].tolist()
    for instances in (two, [{"image": each} for each in two]):
        rows = client.post(f"{url}:predict", json={"instances": instances}).json()["predictions"]
        for name, values in EXPECTED._asdict().items():
            np.testing.assert_allclose([row[name] for row in rows], values[:2], atol=1e-5)
    for inputs in (two, {"image": two}):
        body = {"inputs": inputs, "signature_name": "serving_default"}
        outputs = client.post(f"{url}:predict", json=body).json()["outputs"]
        np.testing.assert_allclose(outputs["probabilities"], EXPECTED.probabilities[:2], atol=1e-5)


def test_status_metadata_health_and_metrics(client):
    (status,) = client.get(URL).json()["model_version_status"]
    assert (status["version"], status["state"]) == ("1", "AVAILABLE")
    signature = client.get(f"{URL}/metadata").json()["metadata"]["signature_def"]["signature_def"]
    image = signature["serving_default"]["inputs"]["image"]
    assert [each["size"] for each in image["tensor_shape"]["dim"]] == ["-1", "150", "150", "1"]
    assert client.get("/healthz").status_code == 200
    client.post(f"{URL}:predict", json={"instances": [ONE, ONE]})
    assert 'rgkeras_images_total{model="mirabest",version="1"} 2.0' in client.get("/metrics").text


def test_an_upload_gets_what_predict_gives(client, real_data):
    files = sorted((real_data / "mirabest_fits").iterdir())[:3]
    reply = client.post(f"{URL}:upload", files=[("file", (f.name, f.read_bytes())) for f in files])
    for name, values in api.predict(MODEL, files).items():
        assert [row[name] for row in reply.json()["predictions"]] == pytest.approx(values.tolist())


@pytest.mark.parametrize(
    ("route", "body", "code", "cause"),
    [
        (":predict", b"{", 400, "not valid JSON"),
        (":predict", b"[]", 400, "exactly one of"),
        (":predict", {"instances": []}, 400, "1 to 256"),
        (":predict", b"[" + b"0," * 6_000_000, 400, "1 to 256"),
        (":predict", {"instances": [ONE[1:]]}, 400, "shape [150, 150, 1]"),
        (":predict", {"instances": [PIXELS[0].reshape(75, 300, 1).tolist()]}, 400, "shape"),
        (":predict", {"instances": [(PIXELS[0] / 255).tolist()]}, 400, "whole numbers"),
        (":predict", {"instances": [[["a"]]]}, 400, "whole numbers"),
        (":predict", {"instances": [[[[float("nan")]]]]}, 400, "NaN"),
        (":predict", {"instances": [{"pixels": ONE}]}, 400, "`image`"),
        (":predict", {"inputs": [ONE], "signature_name": "x"}, 400, "serving_default"),
        (":upload", b"SIMPLE", 400, "multipart"),
        (":upload?beam=wide", b"", 400, "arcseconds"),
        (":upload?pixel_scale=nan", b"", 400, "arcseconds"),
        ("/versions/2:predict", {"inputs": [ONE]}, 404, "no version '2'"),
        ("..:predict", {"inputs": [ONE]}, 404, "no model"),
        (":classify", {"inputs": [ONE]}, 400, "no route"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_its_cause(client, route, body, code, cause):
    reply = client.post(URL + route, content=body if isinstance(body, bytes) else json.dumps(body))
    assert reply.status_code == code and list(reply.json()) == ["error"]
    assert cause in reply.json()["error"]


def test_limits(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY", 1000)
    assert client.post(f"{URL}:predict", json={"inputs": [ONE]}).status_code == 413
    assert client.post(f"{URL}:predict", content=iter([b" " * 600] * 2)).status_code == 413
    monkeypatch.setattr(limits, "MAX_REQUESTS", 0)
    assert client.post(f"{URL}:predict", json={}).status_code == 429


def test_the_token_guards_all_but_health(models):
    client = client_of(models, "secret")
    assert client.get("/healthz").status_code == 200
    for header, code in (("", 401), ("Bearer wrong", 401), ("Bearer secret", 200)):
        assert client.get(URL, headers={"Authorization": header}).status_code == code


@pytest.mark.parametrize(
    ("arguments", "variable", "message"),
    [
        (["--token", ""], None, "token is empty"),
        ([], "", "token is empty"),
        (["--host", "0.0.0.0"], None, "or --no-token"),
    ],
)
def test_a_server_is_never_left_open_by_mistake(cli, monkeypatch, arguments, variable, message):
    monkeypatch.setattr(web, "listen", None)  # So that no port opens, whatever happens.
    if variable is not None:
        monkeypatch.setenv("RGKERAS_TOKEN", variable)
    assert message in cli("serve", *arguments, status=1)


def test_no_name_takes_the_other_models_offline(models, radio_featuriser):
    shutil.copytree(MODEL.folder, models / "2027" / "1")
    with pytest.raises(InputError, match="saved_models/NAME"):
        api.export(radio_featuriser, models)
    assert client_of(models).get("/v1/models").json() == {"2027": ["1"], "mirabest": ["1"]}


def test_waiting_requests_run_together_and_each_gets_its_own_answer(monkeypatch):
    sizes, judge = [], batcher.judge
    monkeypatch.setattr(batcher, "judge", lambda m, p, s: (sizes.append(len(p)), judge(m, p, s))[1])

    async def ask_all():
        one = batcher.Batcher()
        return await asyncio.gather(*(one.judge(MODEL, p[None], np.array(["ok"])) for p in PIXELS))

    answers = np.concatenate([each.probabilities for each in asyncio.run(ask_all())])
    np.testing.assert_allclose(answers, EXPECTED.probabilities, atol=1e-5)
    assert len(sizes) < len(PIXELS)


def test_new_versions_arrive_under_load_and_a_broken_one_is_skipped(models):
    with running("serve", models) as (_, link), httpx.Client(base_url=link) as client:

        def ask(row):
            reply = client.post(f"{URL}:predict", json={"inputs": [PIXELS[row].tolist()]})
            return reply.json()["outputs"]["probabilities"][0]

        (models / "mirabest" / "3").mkdir()
        (models / "mirabest" / "3" / "model.onnx").write_bytes(b"broken")
        shutil.copytree(MODEL.folder, models / "mirabest" / "2")
        deadline = time.monotonic() + 30
        while client.get("/v1/models").json() != {"mirabest": ["2", "1"]}:
            assert time.monotonic() < deadline
            with ThreadPoolExecutor(8) as threads:
                answers = list(threads.map(ask, range(len(PIXELS))))
            np.testing.assert_allclose(answers, EXPECTED.probabilities, atol=1e-5)


def test_a_version_that_met_a_passing_fault_is_tried_again(models, monkeypatch):
    repository = Repository(models)
    with monkeypatch.context() as patch:
        patch.setattr("rgkeras.serving.repository.SECONDS_TO_RETRY", 0)
        patch.setattr("rgkeras.serving.repository.Model", None)
        repository.refresh()
    assert not repository.models
    repository.refresh()
    assert repository.models


def test_a_request_in_hand_outlives_sigterm():
    with running("serve") as (process, link):
        body = json.dumps({"inputs": [ONE]}).encode()
        connection = http.client.HTTPConnection(link.removeprefix("http://"))
        connection.request("POST", f"{URL}:predict", body[:9], {"Content-Length": len(body)})
        httpx.get(f"{link}/healthz")
        process.send_signal(signal.SIGTERM)
        time.sleep(0.3)
        connection.send(body[9:])
        assert connection.getresponse().status == 200
        assert process.wait(30) in (0, -signal.SIGTERM) and "Traceback" not in process.stderr.read()


def test_the_tf_serving_client_works_here_unchanged(real_data, cli):
    file = min((real_data / "mirabest_fits").iterdir())
    client = Path(__file__).parents[2] / "docker" / "tf_serving_client.py"
    with running("serve") as (_, link):
        command = [sys.executable, client, "mirabest", link + URL, file]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.split()[-2:] == cli("predict", "mirabest", file).split()[-2:]
