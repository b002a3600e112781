"""Real and Gentle AdaBoost, beside their papers' algorithms over scikit-learn's trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification, make_hastie_10_2, make_multilabel_classification
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import upweight as uw
from tests.adaboost.test_drop_in import expected_failures
from tests.reference import family
from tests.samples import SIX

RATED = ["real", "gentle", "logit"]


def problem(n_classes):
    X, y = make_classification(500, 6, n_informative=4, n_classes=n_classes, flip_y=0.2, random_state=1)
    return X.astype(np.float32), y, np.random.default_rng(0).integers(1, 4, 500).astype(float)


def trees(X, y, depth):
    tree = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=25, random_state=0)
    return lambda weights: tree.fit(X, y, weights).apply(X)


def fitted(algorithm, depth, *data):
    limits = {"max_depth": depth, "min_samples_leaf": 25}
    return uw.AdaBoostClassifier(n_estimators=15, learning_rate=0.6, algorithm=algorithm, **limits).fit(*data)


@parametrize_with_checks(
    [uw.AdaBoostClassifier(n_estimators=5, algorithm=each) for each in RATED],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("algorithm", ["real", "gentle"])
def test_two_classes_follow_the_paper(algorithm, depth):
    X, y, weights = problem(2)
    model, signs = fitted(algorithm, depth, X, y, weights), 2 * y - 1
    F = getattr(family, algorithm)(trees(X, y, depth), signs, 15, 0.6, weights)
    assert_allclose(model.decision_function(X), 2 * F, atol=1e-9)
    assert model.history_["train_loss"][-1] == pytest.approx(np.average(np.exp(-signs * F), weights=weights))
    assert_allclose(1 - model.history_["train_error"], list(model.staged_score(X, y, weights)))


@pytest.mark.parametrize("depth", [1, 2])
def test_more_classes_follow_samme_r(depth):
    X, y, weights = problem(4)
    H = family.samme_r(trees(X, y, depth), y, 4, 15, 0.6, weights)
    assert_allclose(fitted("SAMME.R", depth, X, y, weights).decision_function(X), H / 3, atol=1e-9)


def test_gentle_boosts_each_class_against_the_rest():
    X, y, weights = problem(3)
    model = fitted("gentle", 2, X, y, weights)
    F = [family.gentle(trees(X, y == k, 2), 2 * (y == k) - 1, 15, 0.6, weights) for k in range(3)]
    assert_allclose(model.decision_function(X), 2 * np.transpose(F), atol=1e-9)
    assert_allclose(1 - model.history_["train_error"], list(model.staged_score(X, y, weights)))
    assert (len(model), len(model.estimators_), model[4].classes_.tolist()) == (15, 45, [0, 1])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.ndarray.tolist])
def test_each_label_of_a_table_is_boosted_alone(form, tmp_path):
    X, Y = make_multilabel_classification(200, 8, n_classes=3, random_state=0)
    X += np.random.default_rng(0).random(X.shape)
    model = uw.AdaBoostClassifier(algorithm="gentle", n_estimators=10, calibration=None).fit(X, form(Y))
    model.save(tmp_path / "model")
    alone = [uw.AdaBoostClassifier(**model.get_params()).fit(X, y).predict_proba(X)[:, 1] for y in Y.T]
    assert_allclose(uw.load(tmp_path / "model").predict_proba(X), np.transpose(alone))
    assert_array_equal(model.predict(X), np.transpose(alone) > 0.5)
    assert model.history_["train_error"][-1] == pytest.approx((model.predict(X) != Y).mean())


@pytest.mark.parametrize(
    ("parameters", "Y", "message"),
    [
        ({}, np.eye(6), "algorithm='gentle'"),
        ({"algorithm": "gentle"}, 2 * np.eye(6), "0 or 1"),
        ({"algorithm": "gentle", "class_weight": "balanced"}, np.eye(6), "class_weight"),
    ],
)
def test_a_table_of_labels_is_refused_where_it_cannot_work(parameters, Y, message):
    with pytest.raises(ValueError, match=message):
        uw.AdaBoostClassifier(**parameters).fit(SIX[0], Y)


@pytest.mark.parametrize("algorithm", RATED)
def test_nested_spheres_reach_the_published_error(algorithm):
    X, y = make_hastie_10_2(12_000, random_state=1)
    model = uw.AdaBoostClassifier(n_estimators=400, algorithm=algorithm).fit(X[:2000], y[:2000])
    assert 1 - model.score(X[2000:], y[2000:]) == pytest.approx(0.058, abs=0.004)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("y", [SIX[1], [0, 0, 1, 2, 0, 1]])
@pytest.mark.parametrize(("rate", "rounds"), [(1, 2000), (1e6, 20)])
@pytest.mark.parametrize("algorithm", RATED)
def test_pure_leaves_and_many_rounds_stay_finite(algorithm, rate, rounds, y):
    model = uw.AdaBoostClassifier(n_estimators=rounds, learning_rate=rate, algorithm=algorithm).fit(SIX[0], y)
    assert np.isfinite(model.decision_function(SIX[0])).all()
    assert_allclose(model.predict_proba(SIX[0]).sum(axis=1), 1)
    if rate == 1 and (algorithm != "real" or 2 not in y):  # SAMME.R's loss can vanish on wrong rows
        assert model.score(SIX[0], y) == 1


@pytest.mark.parametrize("algorithm", ["real", "gentle"])
def test_a_fit_ends_on_a_perfect_or_an_empty_learner(algorithm):
    model = uw.AdaBoostClassifier(algorithm=algorithm)
    assert (len(model.fit([[0], [1]], [0, 1])), model.stop_reason_) == (1, "perfect_fit")
    with pytest.raises(ValueError, match="no better than chance"):
        model.fit([[1], [1]], [0, 1])


@pytest.mark.parametrize("algorithm", ["gentle", "logit"])
def test_a_regression_tree_runs_on_the_engine(algorithm):
    X, y, _ = problem(2)
    given, built_in = (
        uw.AdaBoostClassifier(n_estimators=5, algorithm=algorithm, random_state=0, **tree).fit(X, y)
        for tree in (
            {"estimator": DecisionTreeRegressor(max_depth=2), "max_bins": 16},
            {"max_depth": 2, "max_bins": 16},
        )
    )
    assert_array_equal(given.decision_function(X), built_in.decision_function(X))
