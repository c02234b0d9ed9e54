import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from rgkeras.diagnostics.audit import Audit
from rgkeras.diagnostics.estimates import from_each_class, from_fair_sample
from rgkeras.diagnostics.metrics import paired_gain, wilson_interval


def scored(random, fractions, count, skill=1.5):
    """Classes in these proportions, and probabilities that are calibrated for equal ones."""
    truth = random.choice(len(fractions), count, p=fractions)
    logits = skill * random.normal(skill * np.eye(len(fractions))[truth])
    return softmax(logits, axis=1), truth


def holds(found, value):
    return found["low"] <= value <= found["high"]


@pytest.mark.parametrize("fractions", [(0.1, 0.9), (0.6, 0.3, 0.1)])
def test_estimates_beat_counting_and_their_intervals_cover(fractions):
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(20):
        labelled = scored(random, np.full(len(fractions), 1 / len(fractions)), 200)
        archive, truth = scored(random, fractions, 300)
        (first, *_), accuracy = from_each_class(*labelled, archive)
        called, share = archive.argmax(axis=1), np.mean(truth == 0)
        errors.append(np.abs(np.subtract([first["estimate"], np.mean(called == 0)], share)))
        covered.append([holds(first, share), holds(accuracy, np.mean(called == truth))])
        assert first["high"] - first["low"] < 0.4
    ours, counting = np.mean(errors, axis=0)
    assert ours < 0.6 * counting
    assert np.mean(covered, axis=0).min() >= 0.85


LOPSIDED = np.geomspace(40, 1, 12) / np.geomspace(40, 1, 12).sum()


@pytest.mark.parametrize(("skill", "narrowing"), [(0.7, 1.15), (3.5, 0.85)])
def test_random_labels_are_an_audit_of_rare_classes_however_weak_the_model(skill, narrowing):
    random, covered, of_accuracy, widths = np.random.default_rng(0), [], [], []
    for _ in range(60):
        held_out, known = scored(random, LOPSIDED, 100, skill)
        archive, truth = scored(random, LOPSIDED, 2000, skill)
        fractions, accuracy = from_fair_sample(held_out, known, archive)
        assert sum(each["estimate"] for each in fractions) == pytest.approx(1)
        covered.append([holds(each, np.mean(truth == at)) for at, each in enumerate(fractions)])
        of_accuracy.append(holds(accuracy, np.mean(archive.argmax(axis=1) == truth)))
        for at, each in enumerate(fractions):
            alone = np.ptp(wilson_interval(np.sum(known == at), 100))
            widths.append((each["high"] - each["low"], alone))
    assert np.mean(covered) >= 0.87 and np.mean(of_accuracy) >= 0.87
    assert np.array(covered)[:, LOPSIDED < 0.05].mean() >= 0.85
    assert np.divide(*np.mean(widths, axis=0)) < narrowing


@pytest.mark.parametrize("skill", [0.7, 3])
def test_a_few_labels_of_each_class_give_intervals_that_cover_a_lopsided_archive(skill):
    random, covered = np.random.default_rng(0), []
    for _ in range(8):
        labelled = scored(random, np.full(12, 1 / 12), 72, skill)
        archive, truth = scored(random, LOPSIDED, 1000, skill)
        fractions, _ = from_each_class(*labelled, archive)
        covered += [holds(each, np.mean(truth == at)) for at, each in enumerate(fractions)]
    assert np.mean(covered) >= 0.85


def test_a_plain_audit_gives_scipys_exact_interval_and_blanks_widen_it():
    random = np.random.default_rng(0)
    audit = Audit.draw(scored(random, (0.5, 0.5), 1000)[0], 50, seed=0)
    assert len(set(audit.rows)) == 50 and len(audit.sizes) == 1
    for hits in (0, 37, 50):
        found = audit.share(np.arange(50) < hits, np.ones(50, bool))
        assert (found["low"], found["high"]) == pytest.approx(
            binomtest(hits, 50).proportion_ci(0.9)
        )
    some = audit.share(np.arange(50) < 20, np.arange(50) < 40)
    assert some["estimate"] == 0.5 and some["low"] < 0.3 and some["high"] > 0.7


def test_an_audit_seeks_out_a_rare_class_and_stays_unbiased():
    probabilities, truth = scored(np.random.default_rng(0), (0.98, 0.02), 20_000)
    probabilities = softmax(np.log(probabilities * [0.9, 0.1]), axis=1)
    audits = [Audit.draw(probabilities, 50, seed) for seed in range(200)]
    found = [each.share(truth[each.rows] == 1, np.ones(50, bool)) for each in audits]
    assert np.mean([truth[each.rows].sum() for each in audits]) > 3
    assert np.mean([each["estimate"] for each in found]) == pytest.approx(truth.mean(), abs=0.003)
    assert np.mean([holds(each, truth.mean()) for each in found]) >= 0.9


def test_purity_and_completeness():
    audit = Audit(np.arange(4), np.array([0, 0, 1, 1]), np.array([2, 20]))
    scores, members = np.array([0.9, 0.7, 0.3, 0.1]), np.array([True, False, True, False])
    curves = audit.selection(scores, members, np.ones(4, bool))
    at = curves["threshold"].index(0.5)
    assert (curves["purity"][at], curves["completeness"][at]) == pytest.approx((1 / 2, 1 / 11))


def test_the_interval_of_a_paired_gain_covers():
    right = np.random.default_rng(0).random((400, 2, 100)) < [[0.85], [0.8]]
    covered = [low <= 0.05 <= high for _, low, high in (paired_gain(*pair) for pair in right)]
    assert 0.86 <= np.mean(covered) <= 0.95
