import gc
import pickle
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import estimator_checks_generator

import rgkeras
from rgkeras import api
from tfds_builders.simulated_galaxies.simulation import simulate

GALAXIES = [simulate(7, number) for number in range(40)]
X = np.stack([each.pixels for each in GALAXIES])
TRUTH = np.array([(10, 2)[each.label] for each in GALAXIES])
Y = np.where(np.arange(40) < 20, TRUTH, -1)

# These fit a table of features, or expect the words in which one is refused.
NEED_TWO_DIMENSIONS = """
    classifier_data_not_an_array classifiers_classes classifiers_one_label classifiers_train
    complex_data dict_unchanged dont_overwrite_parameters dtype_object estimator_sparse_array
    estimator_sparse_matrix estimators_dtypes estimators_empty_data_messages
    estimators_fit_returns_self estimators_overwrite_params estimators_pickle
    f_contiguous_array_estimator fit2d_1feature fit2d_1sample fit2d_predict1d fit_check_is_fitted
    fit_idempotent fit_score_takes_y methods_sample_order_invariance methods_subset_invariance
    n_features_in n_features_in_after_fitting pipeline_consistency positive_only_tag_during_fit
    readonly_memmap_input requires_y_none supervised_y_2d transformer_data_not_an_array
    transformer_general array_api_input
""".split()  # noqa: SIM905


class Checked(rgkeras.Classifier):
    """scikit-learn would skip all its checks of an estimator that admits to taking no tables."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


def test_scikit_learns_checks():
    run, left = 0, set()
    for estimator, check in estimator_checks_generator(Checked()):
        if (name := check.func.__name__.removeprefix("check_")) in NEED_TWO_DIMENSIONS:
            left.add(name)
        else:
            check(estimator)
            run += 1
    assert run >= 20 and left == set(NEED_TWO_DIMENSIONS)


@pytest.fixture(scope="module")
def fitted(radio_featuriser):
    classifier = rgkeras.Classifier(start_from=rgkeras.load_model(radio_featuriser), seed=3)
    assert classifier.fit(X, Y) is classifier
    return classifier


def test_numbers_come_back_as_numbers_in_order_and_mean_what_they_did(fitted):
    assert fitted.classes_.tolist() == [2, 10] and fitted.model_.metrics["labels_used"] == 20
    rows, called = api.predict(fitted, X), fitted.predict(X)
    assert [name for name in rows if name.startswith("p_")] == ["p_2", "p_10"]
    is_ok = rows["status"] == "ok"
    assert (rows["label"] == np.where(is_ok, called, -1)).all() and called.dtype == np.int64
    likeliest = fitted.classes_[fitted.predict_proba(X).argmax(axis=1)]
    assert (called == likeliest)[is_ok].all() and np.mean(likeliest[:20] == Y[:20]) > 0.7
    assert fitted.score(X, Y) == np.mean(likeliest[:20] == Y[:20])
    assert fitted.score(X, TRUTH) == api.evaluate(fitted, X, labels=TRUTH)["accuracy"]
    assert fitted.score(X, TRUTH, likeliest == TRUTH) == 1


def test_answers_do_not_depend_on_order_or_company(fitted):
    rows = [31, 4, 17]
    for method in (fitted.predict, fitted.predict_proba, fitted.transform):
        np.testing.assert_allclose(method(X[rows]), method(X)[rows], atol=1e-5)


def test_it_is_saved_and_pickled_and_leaves_nothing_behind(fitted, tmp_path):
    expected, copy = fitted.predict_proba(X), pickle.loads(pickle.dumps(fitted))
    folder, run = copy.model_.folder, copy.save(tmp_path / "run")
    np.testing.assert_array_equal(copy.predict_proba(X), expected)
    del copy
    gc.collect()
    assert not folder.parent.exists()
    loaded = rgkeras.load_model(run)
    np.testing.assert_array_equal(loaded.predict_proba(X), expected)
    assert loaded.classes_.tolist() == [2, 10] and (run / "report.html").exists()
    with pytest.raises(ValueError, match="exists already"):
        fitted.save(run)


def test_clone_and_cross_val_score(fitted):
    assert not hasattr(clone(fitted), "classes_") and clone(fitted).seed == 3
    names = np.array([("FRI", "FRII")[each.label] for each in GALAXIES])
    fold = [next(StratifiedKFold(2).split(X, names))]
    (score,) = cross_val_score(fitted, list(X), names, cv=fold, error_score="raise")
    assert 0.5 < score <= 1


def test_what_training_found_is_shown_and_drawn(fitted, radio_featuriser):
    metrics = fitted.model_.metrics
    assert f"{metrics['cross_validation']['accuracy']:.1%}" in metrics._repr_html_()
    figures = metrics.figures() | rgkeras.load_model(radio_featuriser).metrics.figures()
    assert len(figures) == 3 and all(isinstance(each, Figure) for each in figures.values())


def test_importing_the_package_imports_no_library():
    script = "import sys, rgkeras; print(*sys.modules.keys() & {'numpy', 'rich', 'sklearn'})"
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
