import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import upweight as uw
from tests.samples import SIX, awkward


def test_five_points():
    X, y = [[1, 2.1], [1.5, 1.6], [1.3, 1], [1, 1], [2, 1]], [1, 1, -1, -1, 1]
    model = uw.AdaBoostClassifier(uw.DecisionStump(steps=10), target_error=0).fit(X, y)
    assert (model.n_estimators_, model.stop_reason_) == (3, "target_error")
    assert_allclose(model.history_["error"], [0.2, 0.125, 1 / 7])
    assert_allclose(model.history_["weight"] / 2, [0.693147, 0.972955, 0.895880], atol=1e-6)
    assert_allclose(model.history_["train_error"], [0.2, 0.2, 0])
    score = model.decision_function(X) * model.estimator_weights_.sum() / 4
    assert_allclose(score, [1.1757, 2.562, -0.7702, -0.7702, 0.6161], atol=1e-4)
    assert [member.predict(X).tolist() for member in model] == [
        [-1, 1, -1, -1, 1],
        [1, 1, -1, -1, -1],
        [1] * 5,
    ]


def test_li_hang():
    X, y = np.arange(10).reshape(-1, 1), [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    model = uw.AdaBoostClassifier(uw.DecisionStump(), n_estimators=3).fit(X, y)
    assert [member.tree_.threshold[0] for member in model] == [2.5, 8.5, 5.5]
    assert_allclose(model.estimator_errors_, [3 / 10, 3 / 14, 2 / 11])
    assert_allclose(model.estimator_weights_ / 2, [0.423649, 0.649641, 0.752039], atol=1e-6)


def test_six():
    model = uw.AdaBoostClassifier(n_estimators=3).fit(*SIX)
    assert [member.tree_.threshold[0] for member in model] == [2.5, 5.5, 4.5]
    assert_allclose(model.estimator_weights_, [1.6094, 1.3863, 1.4663], atol=1e-4)
    assert_allclose(
        model.decision_function(SIX[0]), [-0.6855, -0.6855, 0.7573, 0.7573, -0.5572, 0.6855], atol=1e-4
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_textbook_stump_has_the_least_error(n_classes):
    X, y = awkward(3, 60, n_classes)
    weights = np.random.default_rng(0).random(60)
    sides = [
        (column <= cut) | (np.isnan(column) & gaps)
        for column in X.T
        for cut in column
        for gaps in (False, True)
    ]
    most_right = max(
        sum(np.bincount(y[side], weights[side], 1).max() for side in (left, ~left)) for left in sides
    )
    stump = uw.DecisionStump().fit(X, y, weights)
    assert weights @ (stump.predict(X) == y) == pytest.approx(most_right)


@pytest.mark.parametrize("steps", [None, 7])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_sparse_stumps_equal_dense_ones(n_classes, steps):
    random = np.random.default_rng(n_classes)
    X = random.choice([-2, -1, 0, 0, 0, 0, 0.5, 3, np.nan], (80, 6))
    X[:, 0], X[:, 1], y = 0, random.uniform(1, 2, 80), random.integers(n_classes, size=80)
    dense, stored = (
        uw.AdaBoostClassifier(uw.DecisionStump(steps), n_estimators=15).fit(table, y).decision_function(X)
        for table in (X, sparse.csc_array(X))
    )
    np.testing.assert_array_equal(stored, dense)
