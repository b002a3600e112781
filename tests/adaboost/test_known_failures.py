"""Inputs on which other AdaBoost libraries fail their users."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import upweight as uw
from tests.samples import SIX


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
