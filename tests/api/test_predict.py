import shutil
import subprocess
import sys
import time

import numpy as np
from PIL import Image

from rgkeras import api
from rgkeras.inference import scan
from rgkeras.tables.files import read_table
from tests import radio_sky


def test_a_killed_predict_resumes(tmp_path, monkeypatch):
    wcs = radio_sky.save(tmp_path / "sky.fits", radio_sky.sky(side=400))
    places = wcs.all_pix2world(np.random.default_rng(0).uniform(180, 220, (4000, 2)), 0)
    np.savetxt(tmp_path / "sources.csv", places, "%.7f", ",", header="ra,dec", comments="")
    data, image, out = (tmp_path / name for name in ("sources.csv", "sky.fits", "out.csv"))
    command = [sys.executable, "-m", "rgkeras", "predict", "mirabest", data, "--image", image]
    journal = tmp_path / ".out.csv.journal"
    with subprocess.Popen([*command, "--out", out]) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 5e4):
            time.sleep(0.005)
        process.kill()
    assert not out.exists()

    sizes, scan_chunk = [], scan.scan_chunk
    monkeypatch.setattr(
        scan, "scan_chunk", lambda *job: (sizes.append(len(job[-1])), scan_chunk(*job))[1]
    )
    api.predict("mirabest", data, out, image=[image])
    assert 0 < sum(sizes) < 4000 and not journal.exists()
    api.predict("mirabest", data, tmp_path / "unbroken.csv", image=[image])
    assert out.read_text() == (tmp_path / "unbroken.csv").read_text()


def test_each_status_and_its_columns(galaxies, tmp_path, cli):
    data = tmp_path / "data"
    data.mkdir()
    shutil.copy(galaxies / "test/FRII/61.png", data / "=1+1.png")
    (data / "broken.fits").write_bytes(b"SIMPLE  =")
    radio_sky.save(data / "empty.fits", radio_sky.sky([]))
    radio_sky.save(data / "point.fits", radio_sky.sky([(0, 0, 0.02)]))
    stripes = 255 * (np.indices((150, 150))[0] // 12 % 2)
    Image.fromarray(stripes.astype(np.uint8)).save(data / "stripes.png")

    said = cli("predict", "mirabest", data, "--out", tmp_path / "out.csv")
    assert "warning: broken.fits" in said
    assert "\n'=1+1.png," in (tmp_path / "out.csv").read_text()
    table = read_table(tmp_path / "out.csv")
    assert list(table) == ["id", "label", "confidence", "p_FRI", "p_FRII", "novelty", "status"]
    assert table["id"][0] == "=1+1.png"
    assert table["status"].tolist() == ["ok", "unreadable", "blank", "unresolved", "unfamiliar"]
    assert (table["label"] != "").tolist() == [True, False, False, False, False]
    assert np.isfinite(table["p_FRI"]).tolist() == [True, False, False, True, True]
    assert "exists already" in cli(
        "predict", "mirabest", data, "--out", tmp_path / "out.csv", status=1
    )
