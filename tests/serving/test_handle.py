"""`serve` and `label` from Python."""

import asyncio
import signal
import subprocess
import sys

import httpx
import numpy as np
import pytest

from rgkeras import api
from tfds_builders.simulated_galaxies.simulation import simulate

PIXELS = np.stack([simulate(3, number).pixels for number in range(3)])


def get(url):
    return httpx.get(url, trust_env=False, follow_redirects=True)


def test_serve_returns_inside_a_running_event_loop_and_stops():
    async def cell():
        with api.serve(port=0) as server:
            assert get(f"{server.url}/v1/models/mirabest").is_success
            assert server.url in server._repr_html_()
        return server

    server = asyncio.run(cell())
    assert not server.is_running
    with pytest.raises(httpx.ConnectError):
        get(server.url)


def test_the_page_says_its_link_and_holds_its_folder_until_stopped(tmp_path, caplog):
    page = api.label(PIXELS, tmp_path, 0, model="mirabest")
    try:
        assert page.url in caplog.text and get(page.url).is_success
        with pytest.raises(ValueError, match="Another process is writing"):
            api.label(PIXELS, tmp_path, 0, model="mirabest")
    finally:
        page.stop()
    api.label(PIXELS, tmp_path, page.port, model="mirabest").stop()


def test_a_script_that_ends_goes_on_serving_until_interrupted():
    script = "from rgkeras import api; api.serve(port=0)"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        try:
            url = next(line.split()[-1].decode() for line in process.stderr if b"http" in line)
            body = {"instances": PIXELS[:1].tolist()}
            reply = httpx.post(f"{url}/v1/models/mirabest:predict", json=body, trust_env=False)
            assert reply.is_success and process.poll() is None
            process.send_signal(signal.SIGINT)
            process.wait(20)
            assert not process.stderr.read()
        finally:
            process.kill()
