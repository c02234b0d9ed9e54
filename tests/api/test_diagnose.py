import json

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.tables.files import read_table, write_table


def holds(found, value):
    return found["low"] <= value <= found["high"] and found["high"] - found["low"] < 0.4


def test_a_lopsided_pool_of_the_same_sky_is_estimated(real_data):
    images = open_data("mirabest:test", manual_dir=real_data)
    images = images[(images.labels == "FRII") | (np.arange(len(images)) % 5 == 0)]
    result, rows = api.diagnose("mirabest", images), api.predict("mirabest", images)
    ok = rows["status"] == "ok"
    assert result["needs_audit"] is None and result["statuses"]["ok"] == ok.sum()
    assert holds(result["class_fractions"]["FRI"], np.mean(images.labels[ok] == "FRI"))


def test_the_accuracy_estimate_is_near_the_true_accuracy(real_data, brief, tmp_path):
    # On hidden labels, as the test split is easier than the training split.
    images = open_data("mirabest", manual_dir=real_data)
    api.pretrain(images, tmp_path / "start", settings=brief)
    errors = []
    for seed in range(3):
        run = tmp_path / str(seed)
        api.train(images, run, labels=300, start_from=tmp_path / "start", seed=seed)
        seen = json.loads((run / "recipe.json").read_text())["labelled"]
        hidden = images[~np.isin(images.ids, seen)]
        rows, found = api.predict(run, hidden), api.diagnose(run, hidden)["accuracy"]
        truth = np.mean((rows["label"] == hidden.labels)[rows["status"] == "ok"])
        errors.append((abs(found["estimate"] - truth), holds(found, truth)))
    error, held = np.mean(errors, axis=0)
    assert error < 0.04 and held > 0.6


def test_a_shifted_archive_needs_an_audit_and_then_gets_intervals(real_data, tmp_path, cli):
    data, out = real_data / "first_galaxies" / "outside_mirabest.zip", tmp_path / "out"
    command = "diagnose", "mirabest", data, "--out", out
    assert "holds none" in cli(*command, "--labels", tmp_path / "labels.csv", status=1)
    assert "draw a sample to label" in cli(*command, "--audit", 50)
    before = json.loads((out / "diagnosis.json").read_text())
    assert before["shift_p_value"] < 0.01 and before["frechet_distance"] > 0.02
    assert (before["accuracy"]["low"], before["accuracy"]["high"]) == (0, 1)

    ids = read_table(out / "audit.csv", as_text=True)["id"]
    truth = np.array([name.split("/")[-2] for name in ids])
    write_table(out / "audit.csv", [{"id": ids, "label": np.strings.lower(truth)}])
    assert "one --audit a folder" in cli(*command, "--audit", 50, status=1)
    assert "By an audit of 50" in cli(*command, "--labels", out / "audit.csv")
    after, images = json.loads((out / "diagnosis.json").read_text()), open_data(data, FIRST)
    rows = api.predict("mirabest", images)
    ok = rows["status"] == "ok"
    assert holds(after["accuracy"], np.mean((images.labels == rows["label"])[ok]))
    counted = ~np.isin(rows["status"], ["unresolved", "blank"])
    assert holds(after["class_fractions"]["Bent"], np.mean(images.labels[counted] == "Bent"))
    cli(*command)
    assert json.loads((out / "diagnosis.json").read_text()) == after
    assert "other work" in cli(*command, "--classes", "FRI", status=1)


def test_a_sweep_recommends_the_cut_that_removes_what_is_foreign(real_data, tmp_path):
    images = open_data("mirabest:train+test", manual_dir=real_data)
    small = np.flatnonzero(images.columns["size"] < 25)
    mixed = images[np.concatenate([np.arange(len(images)), np.repeat(small, 8)])]
    mixed.columns["quality"] = np.where(np.arange(len(mixed)) < len(images), 2.0, 1.0)
    sweep = api.diagnose("mirabest", mixed, tmp_path, sweep="Quality")["sweep"]
    assert sweep["recommended"] == 2 and sweep["images"][0] > sweep["images"][1]
    assert "Where to cut" in (tmp_path / "report.html").read_text()


def test_suggested_labels_are_known_to_be_a_biased_sample(radio_featuriser, galaxies, tmp_path):
    table, data = tmp_path / "labels.csv", galaxies / "train"
    ids = api.suggest(radio_featuriser, data, 12, table)
    answers = np.array([name.split("/")[0] for name in ids])
    write_table(table, [read_table(table) | {"label": answers}])
    api.train(data, tmp_path / "run", labels=table, start_from=radio_featuriser)
    assert "were chosen" in api.diagnose(tmp_path / "run", data)["needs_audit"]

    api.train(data, tmp_path / "chosen", labels=12, choose=True, start_from=radio_featuriser)
    assert set(json.loads((tmp_path / "chosen/recipe.json").read_text())["labelled"]) == set(ids)


def test_compare_scores_the_baseline_that_no_pool_gives(galaxies, tmp_path):
    common = {"labels": 8, "recipe": "tang-fixmatch", "settings": {"epochs": 3, "pool_ratio": 1}}
    both = api.train(galaxies / "train", tmp_path / "both", compare=True, **common)
    alone = api.train(galaxies / "train", tmp_path / "alone", no_pool=True, **common)
    gain = both["hidden"]["accuracy"] - alone["hidden"]["accuracy"]
    assert both["comparison"]["gain"]["estimate"] == pytest.approx(gain)
    assert both["comparison"]["verdict"] in (tmp_path / "both/report.html").read_text()
