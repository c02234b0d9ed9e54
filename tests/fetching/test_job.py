import time

import pytest

from rgkeras.errors import InputError
from rgkeras.fetching.client import DownloadError
from rgkeras.fetching.job import MAX_FAILURES_IN_A_ROW, Answer, open_job


def run(folder, keys, fails=(), settings=None):
    """Returns the job, and the keys that were asked for."""
    asked = []

    def ask(key):
        asked.append(key)
        if key in fails:
            time.sleep(0.01)
            raise DownloadError("down")
        (folder / key).touch()
        return Answer(key)

    with open_job(folder, settings or {}) as job:
        job.run("test", {key: key for key in keys}, ask)
    return job, sorted(asked)


def test_only_what_is_missing_is_asked_again(tmp_path):
    job, _ = run(tmp_path, "abcd", fails="b")
    with pytest.raises(InputError, match=r"b: down\. With 1 still to come"):
        job.raise_if_unfinished()
    (tmp_path / "c").unlink()
    job, asked = run(tmp_path, "abcde")
    assert (asked, job.unanswered) == (["b", "c", "e"], 0)


def test_what_a_kill_leaves_is_cleared(tmp_path):
    run(tmp_path, "a")
    run(tmp_path, "ab")
    journal = tmp_path / ".fetch.jsonl"
    journal.write_bytes(journal.read_bytes()[:-5])
    (litter := tmp_path / ".0123abcd.partial.c").touch()
    (own := tmp_path / ".20240101.notes").touch()
    assert run(tmp_path, "abc")[1] == ["b", "c"]
    assert run(tmp_path, "abc")[1] == []
    assert own.exists() and not litter.exists()


def test_gives_up_on_a_dead_service_but_bad_requests_block_nothing(tmp_path):
    keys = [f"{n:04}" for n in range(2000)]
    job, asked = run(tmp_path, keys, fails=keys)
    assert (len(asked) < 300, job.unanswered) == (True, 2000)
    hopeless = [failure.partition(":")[0] for failure in job.failures]
    job, _ = run(tmp_path, keys[:50], fails=hopeless)
    assert job.unanswered == MAX_FAILURES_IN_A_ROW


def test_never_mixes_settings_or_takes_over_a_folder(tmp_path):
    run(tmp_path / "out", "a", fails="a", settings={"layer": "typo"})
    run(tmp_path / "out", "a", settings={"layer": "one"})
    with pytest.raises(InputError, match=r"fetched with .*layer one"):
        run(tmp_path / "out", "a", settings={"layer": "two"})
    with pytest.raises(InputError, match="holds other files"):
        run(tmp_path, "a")


def test_one_writer_at_a_time(tmp_path):
    with open_job(tmp_path, {}), pytest.raises(InputError, match="Another process"):
        run(tmp_path, "a")
