import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from rgkeras.inference import cluster, scan
from rgkeras.search.store import Store
from tests.loopback import closed_url
from tests.radio_sky import save, sky


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    folder = tmp_path_factory.mktemp("dask")
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=folder, **addresses
        ) as made,
        Client(made, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def stack(galaxies, tmp_path_factory):
    pixels = open_data(galaxies).read(FIRST).pixels
    path = tmp_path_factory.mktemp("stack") / "stack.npy"
    np.save(path, np.concatenate([np.roll(pixels, step, axis=1) for step in range(-4, 4)]))
    return path


def test_a_worker_that_is_killed_midway_changes_nothing(client, stack, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "CHUNK", 16)
    api.predict("mirabest", stack, tmp_path / "alone.csv")
    victim, add = next(iter(client.run(os.getpid).values())), scan.Tally.add

    def add_and_kill(tally, *results):
        if tally.counts.total() == 10 * 16 and psutil.pid_exists(victim):
            os.kill(victim, signal.SIGKILL)
        add(tally, *results)

    monkeypatch.setattr(scan.Tally, "add", add_and_kill)
    api.predict("mirabest", stack, tmp_path / "shared.csv", scheduler=client.scheduler.address)
    assert not psutil.pid_exists(victim)
    assert (tmp_path / "shared.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()


def test_workers_find_relative_paths_of_every_kind(client, real_data, galaxies, monkeypatch):
    monkeypatch.chdir(real_data)
    sources = {
        "mirabest_fits": {},
        "mirabest:test": {"manual_dir": real_data},
        os.path.relpath(galaxies): {},
    }
    for data, options in sources.items():
        shared = api.predict("mirabest", data, scheduler=client.scheduler.address, **options)
        np.testing.assert_equal(shared, api.predict("mirabest", data, **options))


def test_local_workers_make_the_same_index_and_listen_on_loopback_alone(stack, tmp_path, cli):
    listening, done = set(), threading.Event()

    def watch():
        while not done.wait(0.2):
            family = {each.pid for each in (psutil.Process(), *psutil.Process().children(True))}
            found = psutil.net_connections("tcp")
            listening.update(c.laddr.ip for c in found if c.pid in family and c.status == "LISTEN")

    threading.Thread(target=watch, daemon=True).start()
    cli("index", "mirabest", stack, "--out", tmp_path / "shared", "--workers", 2)
    done.set()
    api.index("mirabest", stack, tmp_path / "alone")
    ours, theirs = (Store(tmp_path / name) for name in ("shared", "alone"))
    np.testing.assert_equal([*ours.vectors()], [*theirs.vectors()])
    assert ours.ids(np.arange(640)).tolist() == list(map(str, range(640)))
    assert listening == {"127.0.0.1"}


def test_bad_data_on_a_worker_is_still_one_line(client, tmp_path):
    (tmp_path / "broken.fits").write_text("not FITS")
    with pytest.raises(InputError, match=r"broken\.fits"):
        api.predict("mirabest", tmp_path, scheduler=client.scheduler.address)


def test_impossible_clusters_are_refused(stack, cli, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    absent = closed_url().replace("http", "tcp")
    for flags, said in {
        ("--workers", 0): "--workers must lie from 1",
        ("--workers", 2, "--scheduler", absent): "give one of them",
        ("--scheduler", absent): "No Dask scheduler answers",
        ("--scheduler", "nonsense://"): "No Dask scheduler answers",
        ("--scheduler", absent.replace("tcp", "tls")): "needs certificates",
    }.items():
        assert said in cli("predict", "mirabest", stack, *flags, status=1)


def end(job):
    """Let the script finish, and then kill what is left of it, as Slurm does."""
    job.stdin.close()
    job.wait()
    with suppress(ProcessLookupError):
        os.killpg(job.pid, signal.SIGKILL)


def test_the_slurm_script_works_and_admits_nobody_without_its_key(tmp_path):
    guide = (Path(__file__).parents[2] / "docs" / "scale.md").read_text(encoding="utf-8")
    port = closed_url().rpartition(":")[2]
    script = re.search(r"(?s)#!/bin/bash.*?(?=```)", guide)[0].replace("8786", port)
    save(tmp_path / "mosaics", sky())
    (tmp_path / "sources.csv").write_text("ra,dec\n150,30\n")
    stand_ins = """hostname() { echo 127.0.0.1; }; srun() { "$@" --host 127.0.0.1; }
    dask() { exec "$PYTHON" -m dask "$@"; }; rgkeras() { timeout 90 "$PYTHON" -m rgkeras "$@"; }
    """
    script = stand_ins + script.replace("runs/mine", "mirabest") + "echo done; read"
    with (
        subprocess.Popen(
            ["bash", "-c", script],
            cwd=tmp_path,
            env=os.environ | {"HOME": str(tmp_path), "PYTHON": sys.executable},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as job,
        ExitStack() as afterwards,
    ):
        afterwards.callback(end, job)
        assert "done\n" in job.stdout
        sockets = (
            each
            for process in psutil.Process(job.pid).children(recursive=True)
            for each in process.net_connections()
        )
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
        with (
            socket.create_connection(("127.0.0.1", port), timeout=10) as plain,
            suppress(ssl.SSLError, ConnectionResetError),
            stranger.wrap_socket(plain) as connection,
        ):
            assert not connection.recv(1)  # A scheduler greets those whom it admits.
    assert "FRII" in (tmp_path / "classes.csv").read_text()
    assert not list(tmp_path.glob(".dask-key*"))
