"""The same model as scikit-learn's, in all of scikit-learn's machinery."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, export_text
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import upweight as uw
from tests.samples import SIX


def problem(n_classes, n_rows=1500):
    X, y = make_classification(
        n_rows, 8, n_informative=5, n_classes=n_classes, flip_y=0.1, random_state=n_classes
    )
    return X.astype(np.float32), np.array(list("abcd"))[y]


def expected_failures(estimator):
    """scikit-learn's AdaBoost has no `class_weight`, and misses that check's bar with the same weights."""
    algorithm, failures = getattr(estimator, "algorithm", None), {}
    if algorithm != "real":
        failures["check_class_weight_classifiers"] = "a pure leaf keeps its class, however light"
    if algorithm == "logit":
        reason = "two classes have the same score on some rows, and rounding picks one"
        failures |= {
            f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
        }
    return failures


@parametrize_with_checks(
    [uw.AdaBoostClassifier(n_estimators=10), uw.DecisionStump()], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked_as_in_scikit_learn():
    check_dataframe_column_names_consistency("AdaBoostClassifier", uw.AdaBoostClassifier())


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("tree", [None, DecisionTreeClassifier(max_depth=3, min_samples_leaf=20)])
def test_every_result_matches(n_classes, tree):
    X, y = problem(n_classes)
    weights, shared = np.random.default_rng(0).random(len(y)), {"n_estimators": 25, "learning_rate": 0.7}
    ours = uw.AdaBoostClassifier(tree, calibration=None, **shared).fit(X, y, weights)
    theirs = AdaBoostClassifier(tree, **shared).fit(X, y, weights)
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    unseen = np.random.default_rng(1).normal(size=(300, 8)).astype(np.float32)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(getattr(ours, name)(unseen), getattr(theirs, name)(unseen), atol=1e-9)
    for name in ("staged_decision_function", "staged_predict_proba"):
        assert_allclose(list(getattr(ours, name)(unseen)), list(getattr(theirs, name)(unseen)), atol=1e-9)
    assert_array_equal(list(ours.staged_predict(unseen)), list(theirs.staged_predict(unseen)))
    assert_allclose(1 - ours.history_["train_error"], list(theirs.staged_score(X, y, weights)))
    assert_allclose(list(ours.staged_score(X, y)), list(theirs.staged_score(X, y)))
    assert len(ours) == len(theirs)
    assert_allclose(ours[-1].predict_proba(X), theirs[-1].predict_proba(X), atol=1e-9)
    assert export_text(ours[3]) == export_text(theirs[3])


def test_hundreds_of_stumps_do_not_drift():
    X, y = problem(2, 600)
    ours, theirs = (kind(n_estimators=600).fit(X, y) for kind in (uw.AdaBoostClassifier, AdaBoostClassifier))
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_, atol=1e-10)


def test_pipeline_grid_search_and_pickle():
    X, y = problem(2, 300)
    pipeline = make_pipeline(
        StandardScaler(), uw.AdaBoostClassifier(DecisionTreeClassifier(), n_estimators=10)
    )
    search = GridSearchCV(pipeline, {"adaboostclassifier__estimator__max_depth": [1, 3]}, cv=2).fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


def test_an_early_stop_pads_weights_and_errors():
    model = uw.AdaBoostClassifier(n_estimators=3).fit([[0], [1]], [0, 1])
    assert (model.estimator_weights_.tolist(), model.estimator_errors_.tolist()) == ([1, 0, 0], [0, 1, 1])
    assert (len(model), model.stop_reason_) == (1, "perfect_fit")


def test_chance_in_the_first_round_is_an_error():
    with pytest.raises(ValueError, match="no better than chance"):
        uw.AdaBoostClassifier().fit([[1], [1]], [0, 1])


def test_chance_in_a_later_round_warns():
    with pytest.warns(UserWarning, match="no better than chance"):
        model = uw.AdaBoostClassifier().fit([[1], [1], [1]], [0, 1, 1])
    assert model.stop_reason_ == "no_better_than_chance"


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_estimators": 0},
        {"learning_rate": np.nan},
        {"max_bins": 1},
        {"max_depth": 2, "estimator": uw.DecisionStump()},
    ],
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        uw.AdaBoostClassifier(**parameters).fit(*SIX)
