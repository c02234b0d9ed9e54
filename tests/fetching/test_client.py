import gzip
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rgkeras.errors import InputError
from rgkeras.fetching import client
from rgkeras.fetching.client import Client, DownloadError
from tests.loopback import closed_url, serving


def content(reply):
    return reply.content


def in_turn(*replies):
    remaining = iter(replies)
    return serving(lambda request: next(remaining))


def test_passing_faults_are_retried(tmp_path):
    cut_short = 200, b"par", {"Content-Length": 100}
    whole = 200, gzip.compress(b"whole"), {"Content-Encoding": "gzip"}
    with in_turn((503, b""), cut_short, (429, b""), whole) as service:
        Client(rate=100).save(service.url, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"whole"


@pytest.mark.parametrize(("status", "requests"), [(500, 3), (404, 1), (403, 1)])
def test_retries_are_bounded(status, requests):
    with serving(lambda _: (status, b"")) as service, pytest.raises(DownloadError) as failure:
        Client(rate=100, attempts=3).read(service.url, content)
    assert (failure.value.status, len(service.requests)) == (status, requests)


def test_retry_after_is_obeyed_within_a_limit(monkeypatch):
    monkeypatch.setattr(client, "MAX_PAUSE", 0.2)
    with in_turn((429, b"", {"Retry-After": 86400}), (200, b"")) as service:
        Client(rate=100).read(service.url, content)
    assert service.requests[1].time - service.requests[0].time >= 0.2


def test_threads_share_the_rate():
    shared, start = Client(rate=40), time.monotonic()
    with serving(lambda _: (200, b"")) as service, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: shared.read(service.url, content), range(9)))
    assert service.requests[-1].time - start >= 8 / 40


def drip():
    for _ in itertools.count():
        time.sleep(0.02)
        yield b"."


@pytest.mark.parametrize(
    "respond", [lambda _: time.sleep(0.5) or (200, b""), lambda _: (200, drip())]
)
def test_a_silent_or_dripping_server_times_out(respond):
    with serving(respond) as service, pytest.raises(DownloadError, match="timed out"):
        Client(attempts=1, timeout=0.1).read(service.url, content)


def test_an_endless_reply_is_cut_off(monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 1 << 20)
    endless = serving(lambda _: (200, itertools.repeat(bytes(1 << 16))))
    with endless as service, pytest.raises(DownloadError, match="over 1 MiB"):
        Client().read(service.url, content)


def test_no_network(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(DownloadError, match="cannot be reached"):
        Client(attempts=1).read(closed_url(), content)


@pytest.mark.parametrize("setting", [{"rate": 0}, {"attempts": 99}, {"timeout": float("nan")}])
def test_settings_have_limits(setting):
    with pytest.raises(InputError, match=f"--{next(iter(setting))} must be above 0"):
        Client(**setting)
