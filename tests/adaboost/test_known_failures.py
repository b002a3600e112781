"""Inputs on which other AdaBoost libraries fail their users."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import upweight as uw
from tests.samples import SIX
from upweight.model import median


def six_alphas(X=SIX[0], y=SIX[1], weights=None):
    return uw.AdaBoostClassifier(n_estimators=3).fit(X, y, weights).estimator_weights_


@pytest.mark.parametrize("max_bins", [None, 255])
@pytest.mark.parametrize(
    "x",
    [
        [1, 2, np.nan, np.nan],
        1.7e9 + np.arange(4),
        np.arange(1, 5) * 1e-9,
        1 + np.arange(4) * 2.0**-52,
        [-1.7e308, -1e308, 1e308, 1.7e308],
    ],
)
def test_gaps_and_fine_differences_are_learned(x, max_bins):
    X = np.reshape(x, (-1, 1))
    assert uw.AdaBoostClassifier(max_bins=max_bins).fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


def test_a_flawless_learner_decides():
    X, y = np.reshape([0, 4, 5, 5, 5, 6, 8], (-1, 1)), [0, 1, 0, 0, 0, 1, 1]
    model = uw.AdaBoostClassifier(max_depth=2).fit(X, y)
    assert (model.stop_reason_, model.predict(X).tolist()) == ("perfect_fit", y)


def test_probabilities_of_a_rare_class():
    X, X_test, y, y_test = train_test_split(
        *make_classification(8000, weights=[0.95], random_state=0), random_state=0
    )
    shares = uw.AdaBoostClassifier(n_estimators=100).fit(X, y).predict_proba(X_test)[:, 1]
    assert log_loss(y_test, shares) < 0.14
    assert shares.mean() == pytest.approx(y_test.mean(), abs=0.015)


def test_probabilities_of_digits():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    model = uw.AdaBoostClassifier(n_estimators=100, max_depth=3, random_state=0).fit(X, y)
    assert log_loss(y_test, model.predict_proba(X_test)) < 0.25


def test_a_huge_learning_rate_stays_finite_and_warns():
    with pytest.warns(UserWarning, match="diverge"):
        model = uw.AdaBoostClassifier(learning_rate=25).fit(*SIX)
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(model.predict_proba(SIX[0])).all()


@pytest.mark.filterwarnings("error")
def test_a_weightless_row_changes_nothing():
    assert_allclose(six_alphas(np.vstack([SIX[0], [7]]), [*SIX[1], 2], [1] * 6 + [0]), six_alphas())


@pytest.mark.parametrize("weight", [1e308, 1e-320])
def test_only_relative_weights_matter(weight):
    assert_allclose(six_alphas(weights=[weight] * 6), six_alphas())


def test_a_negative_weight_is_named():
    with pytest.raises(ValueError, match="row 4"):
        six_alphas(weights=[1, 1, 1, 1, -1, 1])


@pytest.mark.parametrize("dtype", [object, "category"])
def test_text_and_dates_fit_and_an_unseen_category_is_missing(dtype):
    days = pd.to_datetime(["2020-01-01", "2021-01-01"] * 3)
    X, y = pd.DataFrame({"town": pd.Series(list("aabbcc"), dtype=dtype), "day": days}), [0, 1, 1, 1, 0, 1]
    model = uw.AdaBoostClassifier(max_depth=2).fit(X, y)
    assert model.predict(X).tolist() == y
    assert_allclose(model.predict_proba(X.assign(town="z")), model.predict_proba(X.assign(town=None)))


def test_balanced_class_weights():
    y = [0, 0, 1, 0, 0, 1]
    model = uw.AdaBoostClassifier(n_estimators=3, class_weight="balanced")
    assert_allclose(model.fit(*SIX).estimator_weights_, six_alphas())
    assert_allclose(model.fit(SIX[0], y).estimator_weights_, six_alphas(y=y, weights=[1, 1, 2, 1, 1, 2]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(5))
def test_balanced_undersampling_redraws(seed):
    X = np.arange(40.0).reshape(-1, 1)
    y = (X[:, 0] >= 18) & (X[:, 0] <= 21)
    model = uw.AdaBoostClassifier(subsample="balanced", random_state=seed).fit(X, y)
    assert len(model) == 50
    assert model.predict(X)[y].all()
    assert model.score(X, y) >= 0.9


def test_the_first_round_is_the_plain_learner():
    X = np.arange(10.0).reshape(-1, 1)
    first = uw.AdaBoostClassifier(SVC()).fit(X, X[:, 0] >= 6)[0]
    assert_allclose(first.decision_function(X), SVC().fit(X, X[:, 0] >= 6).decision_function(X))


@pytest.mark.filterwarnings("ignore:Stopped after")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("learner", [KNeighborsClassifier(3), make_pipeline(StandardScaler(), SVC())])
def test_a_learner_without_weights_is_resampled(learner, seed):
    assert uw.AdaBoostClassifier(learner, n_estimators=20, random_state=seed).fit(*SIX).score(*SIX) >= 5 / 6


def test_samme_r_is_real_adaboost():
    model = uw.AdaBoostClassifier(algorithm="SAMME.R", n_estimators=1).fit(*SIX)
    # The leaves hold 2 + 0 and 1 + 3 rows, and each count is smoothed by a half.
    assert_allclose(model.decision_function(SIX[0]), np.log([0.5 / 2.5] * 2 + [3.5 / 1.5] * 4))


def test_metadata_routing():
    weights = np.array([1, 2, 1, 3, 1, 1])
    with config_context(enable_metadata_routing=True):
        model = uw.AdaBoostClassifier(n_estimators=3).set_fit_request(
            sample_weight=True, X_val=True, y_val=True
        )
        make_pipeline(model).fit(*SIX, sample_weight=weights, X_val=SIX[0], y_val=SIX[1])
        assert_allclose(model.estimator_weights_, six_alphas(weights=weights))
    assert_allclose(model.history_["val_error"], 1 - np.array(list(model.staged_score(*SIX))))


@pytest.mark.parametrize("seed", range(4))
def test_a_regressor_with_nothing_to_learn_warns(seed):
    with pytest.warns(UserWarning, match="no better than chance"):
        model = uw.AdaBoostRegressor(random_state=seed).fit(np.ones((4, 1)), [0, 0, 10, 10])
    assert model.feature_importances_.tolist() == [0]
    assert 0 <= model.predict([[1]])[0] <= 10


@pytest.mark.filterwarnings("ignore:Stopped after")
def test_early_stopping_saves_a_regressor_from_outliers():
    X = np.arange(40.0).reshape(-1, 1)
    y = X[:, 0] + 60 * np.isin(X[:, 0], [5, 20, 33])
    plain = uw.AdaBoostRegressor(max_depth=2, random_state=0).fit(X, y)
    errors = [np.mean((each - y) ** 2) for each in plain.staged_predict(X)]
    stopped = uw.AdaBoostRegressor(max_depth=2, random_state=0, early_stopping=True).fit(
        X, y, X_val=X, y_val=y
    )
    assert np.mean((stopped.predict(X) - y) ** 2) == min(errors) < errors[-1]


def test_staged_medians_walk_the_trees_once(monkeypatch):
    """Its time is in the benchmarks."""
    X, y = make_friedman1(200, random_state=0)
    model = uw.AdaBoostRegressor(n_estimators=200, learning_rate=0.05, random_state=0).fit(X, y)
    monkeypatch.setattr(median, "_find_ranks", walk := Mock(wraps=median._find_ranks))
    stages = list(model.staged_predict(X))
    assert (len(stages), walk.call_count) == (200, 1)
    assert_allclose(stages[-1], model.predict(X))
