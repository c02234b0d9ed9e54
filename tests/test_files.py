"""Writing under faults: kills, rivals, and file systems that lack something."""

import errno
import fcntl
import subprocess
import sys

import pytest

from rgkeras import api
from rgkeras.errors import InputError
from rgkeras.files import atomic, output, sole_writer, walk
from rgkeras.inference.model import Model

KILLED_WHILE_WRITING = """
import os, sys, pathlib
from rgkeras.files import atomic, output
with output(pathlib.Path(sys.argv[1]), False) as outer, atomic(outer) as inner:
    inner.write_text("half")
    os._exit(9)
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_killed_command_leaves_no_litter_once_resumed(galaxies, tmp_path):
    (tmp_path / ".20240101.a.csv").write_text("the user's own")
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "a.csv"], check=False)
    assert len(names_in(tmp_path)) == 3
    api.predict("mirabest", galaxies / "test", tmp_path / "a.csv")
    assert names_in(tmp_path) == [".20240101.a.csv", "a.csv"]


def test_a_command_that_fails_at_once_leaves_nothing(tmp_path):
    (tmp_path / "a.png").touch()
    with pytest.raises(InputError, match=r"a\.png"):
        api.predict("mirabest", tmp_path / "a.png", tmp_path / "a.csv")
    assert names_in(tmp_path) == ["a.png"]


def test_only_the_litter_of_what_is_locked_is_cleared(tmp_path):
    with atomic(tmp_path / "b.csv") as rival:
        rival.write_text("still being written")
        with output(tmp_path / "a.csv", False) as scratch:
            scratch.write_text("")
    assert names_in(tmp_path) == ["a.csv", "b.csv"]


@pytest.mark.parametrize(
    "command",
    [
        "predict mirabest DATA --out a.csv",
        "predict mirabest DATA --gallery a.html",
        "suggest mirabest DATA -n 2 --out a.csv",
        "evaluate mirabest DATA --report a.html",
    ],
)
def test_a_file_saved_during_a_run_is_kept_and_so_is_the_result(
    galaxies, tmp_path, monkeypatch, cli, command
):
    *words, name = command.replace("DATA", str(galaxies / "test")).split()
    path, run = tmp_path / name, Model.run
    monkeypatch.setattr(Model, "run", lambda *given: path.write_text("mine") and run(*given))
    assert "was saved meanwhile" in cli(*words, path, status=1)
    assert path.read_text() == "mine"
    assert path.with_stem("a-2").stat().st_size > 20


@pytest.mark.parametrize("fault", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_with_no_locks_still_has_one_writer(tmp_path, monkeypatch, fault):
    def flock(*_):
        raise OSError(fault, "no locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    for _ in range(2):
        with (
            sole_writer(tmp_path / ".lock", tmp_path),
            pytest.raises(InputError, match="Another process"),
            sole_writer(tmp_path / ".lock", tmp_path),
        ):
            pass
    assert names_in(tmp_path) == []


def test_a_link_to_itself_is_one_unreadable_file(galaxies, tmp_path):
    (tmp_path / "loop.png").symlink_to("loop.png")
    (tmp_path / "good.png").symlink_to(next(galaxies.glob("test/*/*")))
    assert len(list(walk(str(tmp_path)))) == 2
    assert api.predict("mirabest", tmp_path)["status"].tolist() == ["ok", "unreadable"]
