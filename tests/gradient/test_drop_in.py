"""Gradient boosting beside scikit-learn's."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.tree import export_text
from sklearn.utils.estimator_checks import parametrize_with_checks

import upweight as uw

X, Y = make_friedman1(700, 6, noise=1, random_state=0)
X = X.astype(np.float32)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 2, len(Y))
TREES = [{"max_depth": 2}, {"max_depth": None, "max_leaf_nodes": 6, "min_samples_leaf": 25}]
LACKING = {"ccp_alpha", "criterion", "init", "min_impurity_decrease", "min_weight_fraction_leaf"}


def both(name, y, weights=None, **parameters):
    return (
        getattr(home, name)(n_estimators=20, random_state=0, **parameters).fit(X, y, weights)
        for home in (uw, ensemble)
    )


@parametrize_with_checks(
    [uw.GradientBoostingClassifier(n_estimators=10), uw.GradientBoostingRegressor(n_estimators=10)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["GradientBoostingClassifier", "GradientBoostingRegressor"])
def test_parameters_have_scikit_learns_names_and_defaults(name):
    theirs = {
        key: value for key, value in getattr(ensemble, name)().get_params().items() if key not in LACKING
    }
    extra = {"max_bins": None, "categorical_features": "from_dtype", "n_jobs": None}
    assert getattr(uw, name)().get_params() == theirs | extra


# Unweighted signs make tied splits common in small nodes, so the larger tree is tried with weights.
@pytest.mark.parametrize(("weights", "tree"), [(None, TREES[0]), (WEIGHTS, TREES[0]), (WEIGHTS, TREES[1])])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "quantile"])
def test_regressor_gives_the_same_model(loss, weights, tree):
    ours, theirs = both("GradientBoostingRegressor", Y, weights, loss=loss, **tree)
    np.testing.assert_allclose(list(ours.staged_predict(X)), list(theirs.staged_predict(X)), rtol=1e-9)
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("loss", "cuts"), [("log_loss", [12]), ("exponential", [12]), ("log_loss", [11, 16])]
)
def test_classifier_gives_the_same_model(loss, cuts, weights, tree):
    y = np.array(["low", "mid", "top"])[np.digitize(Y, cuts)]
    ours, theirs = both("GradientBoostingClassifier", y, weights, loss=loss, **tree)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
    np.testing.assert_allclose(list(ours.staged_predict_proba(X)), list(theirs.staged_predict_proba(X)))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_estimators_are_a_table_of_unshrunk_trees():
    ours, theirs = both("GradientBoostingClassifier", np.digitize(Y, [11, 16]), WEIGHTS, max_depth=2)
    assert ours.estimators_.shape == theirs.estimators_.shape == (20, ours.n_trees_per_iteration_)
    np.testing.assert_allclose(ours.estimators_[7, 2].predict(X), theirs.estimators_[7, 2].predict(X))
    assert export_text(ours[-1][0]) == export_text(theirs[-1][0])
    assert [len(stage) for stage in ours] == [3] * 20
    assert ours.apply(X).shape == theirs.apply(X).shape
    np.testing.assert_array_equal(ours.apply(X)[:, 7, 2], ours.estimators_[7, 2].apply(X))


@pytest.mark.parametrize("unit", [0.5, 0.1, 1 / 3])
@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
def test_weights_that_reach_a_quantile_exactly_act_as_whole_ones_do(loss, unit):
    whole = np.random.default_rng(0).integers(1, 4, len(Y))
    ours, theirs = both("GradientBoostingRegressor", Y, whole, loss=loss, max_depth=1)
    np.testing.assert_allclose(ours.fit(X, Y, whole * unit).predict(X), theirs.predict(X), rtol=1e-9)
