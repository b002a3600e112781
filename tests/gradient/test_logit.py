"""LogitBoost, as AdaBoostClassifier offers it."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, make_hastie_10_2
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeRegressor

import upweight as uw
from tests.reference.newton import logitboost
from tests.samples import SIX, awkward

pytestmark = pytest.mark.filterwarnings("error")


def logit(estimator=None, **parameters):
    return uw.AdaBoostClassifier(estimator, algorithm="logit", calibration=None, random_state=0, **parameters)


def test_nested_spheres():
    """The Elements of Statistical Learning, figure 10.2, reaches 5.8%."""
    X, y = make_hastie_10_2(12_000, random_state=0)
    assert 1 - logit(n_estimators=400).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) < 0.062


@pytest.mark.parametrize("estimator", [None, DecisionTreeRegressor(max_depth=1, ccp_alpha=1e-300)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_the_papers_algorithm_over_scikit_learns_stumps(n_classes, estimator):
    X, y = awkward(1, 400, n_classes, gaps=False)
    X, weights = X.astype(np.float32), np.random.default_rng(0).uniform(0.2, 2, len(y))
    model = logit(estimator, n_estimators=15).fit(X, y, weights)

    def leaves_of(t, k, z, w):
        return DecisionTreeRegressor(max_depth=1).fit(X, z, w).apply(X)

    expected = logitboost(leaves_of, y, n_classes, 15, weights)
    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-8)
    share_of_first_loss = log_loss(y, expected, sample_weight=weights) / np.log(n_classes)
    assert model.history_["train_loss"][-1] == pytest.approx(share_of_first_loss)


def test_over_linear_regression_it_is_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (500, 2))
    y = rng.random(500) < 0.5 + 0.08 * X.sum(axis=1)  # mild enough that no response is clipped
    heavy = np.full(len(y), 1e9)  # beside these weights the penalty is nothing
    expected = LogisticRegression(tol=1e-12).fit(X, y, heavy).decision_function(X)
    model = logit(LinearRegression(), n_estimators=8).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-6)
    with pytest.raises(ValueError, match="regressor"):
        logit(LogisticRegression()).fit(X, y)


@pytest.mark.parametrize("data", [SIX, (SIX[0], SIX[0][:, 0] > 3), load_iris(return_X_y=True)])
def test_pure_leaves_and_thousands_of_rounds_stay_finite(data):
    model = logit(n_estimators=3000).fit(*data)
    assert np.isfinite(model.decision_function(data[0])).all()
    assert np.isfinite(list(model.history_.values())).all()
    assert model.score(*data) == 1
    assert model.history_["train_loss"][-1] < 1e-12  # no hard row was given up


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_warm_start_equals_one_fit(n_classes):
    X, y = awkward(2, 300, n_classes)
    model = logit(n_estimators=20, subsample=0.7, class_weight={0: 3})
    warm = clone(model).set_params(n_estimators=9, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=20).fit(X, y)
    np.testing.assert_array_equal(warm.decision_function(X), model.fit(X, y).decision_function(X))
