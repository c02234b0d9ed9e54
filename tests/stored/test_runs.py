"""Runs of every recipe from earlier versions still work. `make_runs.py` says what they are."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.inference.model import load_model

PRETRAINED = ["earth", "earth-scratch", "celestial"]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("runs-*.tar.xz")), autouse=True)
def unpacked(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("recipe", [*PRETRAINED, "tang-fixmatch"])
def test_a_run_gives_its_old_answers_and_exports(recipe):
    expected = dict(np.load(f"{recipe}/expected.npz"))
    data, probabilities = str(expected.pop("data")), [n for n in expected if n.startswith("p_")]
    rows = api.predict(f"{recipe}/run", data)
    for name in ("id", "label", "status"):
        assert rows[name].tolist() == expected[name].tolist()
    exported = api.predict(api.export(f"{recipe}/run", "exported"), data)
    for name in probabilities:
        assert rows[name] == pytest.approx(expected[name], abs=1e-3)
        # `earth` runs in 8 bits, and is exported in 32.
        assert exported[name] == pytest.approx(rows[name], abs=0.05 if recipe == "earth" else 1e-4)


@pytest.mark.parametrize("recipe", PRETRAINED)
def test_a_featuriser_starts_a_run_with_the_old_runs_embedding(recipe):
    api.train("scenes", "new", labels=6, start_from=f"{recipe}/featuriser")
    old, new = load_model(f"{recipe}/run"), load_model("new")
    pixels = open_data("scenes").read(old.preparation).pixels
    before, after = old.run(pixels).embedding, new.run(pixels).embedding
    # Whitening is fitted again, and may turn the axes. The images' likeness cannot change.
    np.testing.assert_allclose(after @ after.T, before @ before.T, rtol=1e-3, atol=1e-3)
