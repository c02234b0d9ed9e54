import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread
from scipy import stats

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.studies import STUDIES, celestial, results, slijepcevic
from rgkeras.studies.sizes import measured_sizes
from rgkeras.studies.study import Point
from tests.radio_sky import without_pixels

BRIEF = {"members": 1, "pretrain_epochs": 1, "pretrain_epoch_steps": 2, "tune_epochs": 0}


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return {(row["series"], row["at"], row["measure"]): row for row in csv.DictReader(file)}


def test_a_table_holds_its_runs_and_the_paper_and_a_figure_reuses_them(real_data, tmp_path, cli):
    flags = "--recipe=tang-fixmatch", "--set=epochs=2", "--at=10", "--manual-dir", real_data
    cli("reproduce", "table4", *flags, "--seeds=2", "--out", tmp_path)
    runs = sorted(tmp_path.glob("runs/*/*/metrics.json"))
    scores = [json.loads(path.read_text())["test"]["accuracy"] for path in runs]
    row = rows_of(tmp_path / "table4-tang-fixmatch-epochs=2.csv")["supervised", "10", "accuracy"]
    assert len(scores) == 2
    assert float(row["mean"]) == pytest.approx(np.mean(scores), abs=1e-4)
    assert float(row["standard_error"]) == pytest.approx(stats.sem(scores), abs=1e-4)
    assert (row["published"], row["published_error"]) == ("0.609", "0.027")
    assert imread(tmp_path / "table4-tang-fixmatch-epochs=2.png").shape[1] > 300

    said = cli("reproduce", "figure7", *flags, "--seeds=1", "--out", tmp_path)
    assert said.count("is finished already") == 1
    curves = rows_of(tmp_path / "figure7-tang-fixmatch-epochs=2.csv")
    assert {series for series, *_ in curves} == {"supervised, 10 labels", "fixmatch, 10 labels"}


def test_another_pool_is_cut_by_size_and_called_a_stand_in(real_data, galaxies, tmp_path):
    galaxies = galaxies / "train"
    common = {"settings": BRIEF, "seeds": 1, "pool": galaxies, "manual_dir": real_data}
    sizes = measured_sizes(open_data(galaxies).read(FIRST).pixels)
    table, _ = api.reproduce("figure9", tmp_path, at=[0, 60], **common)
    counts = table["mean"][(table["series"] == "all") & (table["measure"] == "sources")]
    assert counts.tolist() == [60, np.sum(sizes >= 60)]
    assert "stand-in" in table["about"][0]

    table, _ = api.reproduce("figure11", tmp_path, at=[60], **common)
    (metrics,) = tmp_path.glob("runs/*/*-65-pool-*/metrics.json")
    assert 0.9 * counts[1] < json.loads(metrics.read_text())["pool"] <= counts[1]
    assert {"accuracy", "Fréchet distance"} < set(table["measure"])

    table, _ = api.reproduce("figure3", tmp_path, at=[60], **common)
    large = open_data(galaxies).ids[sizes >= 60]
    assert (np.isin(table["id"], large) == (table["series"] == "60″ and above")).all()


def test_measured_sizes_follow_mirabests_catalogue(real_data):
    images = open_data("mirabest", manual_dir=real_data)
    sizes = measured_sizes(images.read(FIRST).pixels)
    assert stats.spearmanr(sizes, images.columns["size"]).statistic > 0.7


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.95, 1])
def test_a_skewed_pool_has_the_share_asked_for_and_drops_one_class_only(share):
    images = without_pixels(np.arange(700).astype(str))
    images = replace(images, labels=np.repeat(["FRI", "FRII"], [300, 400]))
    labels = slijepcevic.skewed(images, share, 0).labels
    assert np.mean(labels == "FRI") == pytest.approx(share, abs=0.005)
    assert np.sum(labels == "FRI") == 300 or np.sum(labels == "FRII") == 400


def test_the_saving_in_labels_is_where_the_lines_meet():
    def saving(*supervised):
        means = {Point("supervised", 10 * 2**n, "accuracy"): v for n, v in enumerate(supervised)}
        return [
            *celestial.label_saving(means | {Point("pretrained", 10, "accuracy"): 0.5}).values()
        ]

    assert saving(0.2, 0.4, 0.6) == [pytest.approx(2**1.5)]
    assert saving(0.6, 0.7) == [pytest.approx(1)]
    assert saving(0.2, 0.3) == []


def test_published_values_lie_on_their_studies_sweeps():
    stated = {name: results.published(study) for name, study in STUDIES.items()}
    assert stated["figure6"][Point("archive pool", 50, "accuracy")] == (0.755, 0.014)
    for name, values in stated.items():
        assert {point.at for point in values} <= {"", *STUDIES[name].points, 855}


def test_the_list_and_the_refusals(cli, tmp_path):
    assert all(name in cli("reproduce", "--list") for name in STUDIES)
    (tmp_path / "thesis.tex").touch()
    for flags, said in {
        ("table9",): "There is no study 'table9'",
        ("table4", "--pool=x"): "has no pool",
        ("table4", "--at=ten"): "--at takes table4's labels",
        ("table7", "--at=50"): "all,confident,uncertain",
        ("table4", "--seeds=0"): "--seeds must lie",
        ("table4",): "is not a folder of studies",
    }.items():
        assert said in cli("reproduce", *flags, "--out", tmp_path, status=1)


@pytest.fixture(scope="module")
def toy_studies(tmp_path_factory):
    """One folder, so that the studies share their runs."""
    return tmp_path_factory.mktemp("studies")


TOY_POINTS = {"labels": [10], "cut in arcseconds": [0], "share of FRI in the pool": [0.25]}
TOY_POINTS |= {"labels drawn from": ["confident"], "share of the pool": [0.2], "views": [1]}


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_runs_at_toy_size(name, real_data, galaxies, toy_studies):
    study, options = STUDIES[name], {"recipe": "radio", "settings": BRIEF}
    at, pool = TOY_POINTS[study.sweep], galaxies if study.pool == slijepcevic.RGZ else None
    if name == "figure7":
        options = {"recipe": "tang-fixmatch", "settings": {"epochs": 1}}
    if name.startswith("celestial"):
        settings = {"size": 16, "epochs": 1, "pretrain_epochs": 1, "pretrain_epoch_steps": 2}
        options, at = {"recipe": "celestial", "settings": settings}, [21] if at == [10] else at
    table, path = api.reproduce(
        name, toy_studies, seeds=1, at=at, pool=pool, manual_dir=real_data, **options
    )
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    assert len(rows) == len(table["series"]) > 0
    assert np.ptp(imread(path.with_suffix(".png"))[..., 0]) > 0.8
    for panel in study.panels:
        values = [float(row["mean"]) for row in rows if row["measure"] == panel]
        assert values and np.isfinite(values).all()
