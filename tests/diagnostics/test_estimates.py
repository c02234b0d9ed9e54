import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from rgkeras.diagnostics.audit import Audit
from rgkeras.diagnostics.estimates import estimate
from rgkeras.diagnostics.metrics import paired_gain


def scored(random, fractions, count):
    """Classes in these proportions, and probabilities that are calibrated for equal ones."""
    truth = random.choice(len(fractions), count, p=fractions)
    logits = 1.5 * random.normal(1.5 * np.eye(len(fractions))[truth])
    return softmax(logits, axis=1), truth


def holds(found, value):
    return found["low"] <= value <= found["high"]


@pytest.mark.parametrize("fractions", [(0.1, 0.9), (0.6, 0.3, 0.1)])
def test_estimates_beat_counting_and_their_intervals_cover(fractions):
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(20):
        labelled = scored(random, np.full(len(fractions), 1 / len(fractions)), 200)
        archive, truth = scored(random, fractions, 300)
        (first, *_), accuracy = estimate(*labelled, archive)
        called, share = archive.argmax(axis=1), np.mean(truth == 0)
        errors.append(np.abs(np.subtract([first["estimate"], np.mean(called == 0)], share)))
        covered.append([holds(first, share), holds(accuracy, np.mean(called == truth))])
        assert first["high"] - first["low"] < 0.3
    ours, counting = np.mean(errors, axis=0)
    assert ours < 0.6 * counting
    assert np.mean(covered, axis=0).min() >= 0.85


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
