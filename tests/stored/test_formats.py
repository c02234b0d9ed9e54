"""What earlier versions stored still opens. `make_archive.py` says what each archive holds."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from rgkeras import api
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import FORMAT
from rgkeras.labelling.record import log
from rgkeras.labelling.record.examples import Examples
from rgkeras.labelling.record.ledger import Ledger
from rgkeras.search import store


@pytest.fixture(params=range(1, max(FORMAT, store.FORMAT, log.FORMAT) + 1))
def expected(request, tmp_path, monkeypatch):
    """Unpack an archive into the working folder, and give the answers of its day."""
    with tarfile.open(Path(__file__).with_name(f"format-{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return dict(np.load("expected.npz"))


def test_a_run_exports_and_gives_its_old_answers(expected):
    # Export fails unless the stored Keras model, on today's layers, equals the stored ONNX one.
    for model in ("run", api.export("run", "exported")):
        answers = api.predict(model, expected["pixels"])["p_FRI"]
        assert answers == pytest.approx(expected["p_FRI"], abs=1e-4)


def test_a_featuriser_starts_a_new_run_with_its_old_embedding(expected):
    api.train("galaxies", "new", start_from="featuriser")
    old, new = (load_model(run).run(expected["pixels"]).embedding for run in ("featuriser", "new"))
    np.testing.assert_allclose(new, old, atol=1e-4)


def test_an_index_is_searched_and_needs_nothing_embedded_again(expected):
    found = api.search("index", expected["pixels"][:2], 3, plain=True)
    assert found["id"].tolist() == expected["found"].tolist()
    assert api.index("run", expected["pixels"], "index") == {"unchanged": 24, "total": 24}


def test_an_audit_that_was_drawn_can_be_scored(expected):
    result = api.diagnose("run", "galaxies", "diagnosis", labels="audit.csv")
    # From format 3, the images that the model learnt from are not drawn, and count beside it.
    share = expected.get("audited_FRI", Path("audit.csv").read_text().count("FRI/") / 8)
    assert result["audited"] == 8
    assert result["class_fractions"]["FRI"]["estimate"] == pytest.approx(share)


def test_a_run_is_diagnosed_by_how_its_labels_were_picked(expected):
    basis = api.diagnose("run", "galaxies")["basis"]
    assert basis == ("12 random labels" if "audited_FRI" in expected else "cross-validation")


def test_decisions_stand(expected):
    ledger = Ledger((stored := log.Log(Path(log.FILE))).acts())
    assert (ledger.names(log.CLASSES), ledger.names(log.SEARCHES)) == ({1: "bent"}, {2: "rings"})
    standing = [{name: (d.value, d.picked) for name, d in ledger.of(n).items()} for n in (0, 2)]
    assert standing == [{"kept": (1, "chosen")}, {"found": (log.APPROVED, "searched")}]
    changes = [(d.change.was, d.value, len(d.act.time)) for d in ledger.history(0, "undone")]
    assert changes == [(None, 1, 19), (1, None, 19)]
    ((number, name, vector),) = Examples(stored).of(2)
    assert (name, vector.tolist()) == ("example.png", [0, 1, 2])
    assert Examples(stored).pixels(number).tobytes() == expected["pixels"][0].tobytes()
