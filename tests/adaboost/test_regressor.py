"""AdaBoost.R2."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import upweight as uw
from tests.reference import family
from tests.samples import awkward

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = make_friedman1(1500, 6, noise=1, random_state=1)
X = X.astype(np.float32)


@parametrize_with_checks(
    [uw.AdaBoostRegressor(n_estimators=5)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows change the bootstrap's draws"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("loss", "learner"),
    [
        ("linear", None),
        ("square", DecisionTreeRegressor(max_depth=2)),
        ("exponential", None),
        ("square", LinearRegression()),
        ("linear", KNeighborsRegressor(9)),
        ("linear", ExtraTreeRegressor(max_depth=4)),
    ],
)
def test_the_same_seed_gives_scikit_learns_model(loss, learner):
    shared = {"n_estimators": 12, "learning_rate": 0.7, "loss": loss, "random_state": 3}
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours, theirs = (
        kind(learner, **shared).fit(X, y, weights) for kind in (uw.AdaBoostRegressor, AdaBoostRegressor)
    )
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        if hasattr(theirs, name):
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    some = X[:200]
    assert_allclose(ours.predict(some), theirs.predict(some))
    assert_allclose(list(ours.staged_predict(some)), list(theirs.staged_predict(some)))
    assert_allclose(list(ours.staged_score(some, y[:200])), list(theirs.staged_score(some, y[:200])))
    assert_allclose(ours[-1].predict(some), theirs[-1].predict(some))


@pytest.mark.parametrize("depth", [2, 9])  # few leaves and many take different ways to a staged median
@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_weights_medians_and_curves_follow_the_paper(loss, depth, monkeypatch):
    monkeypatch.setattr("upweight.model.median._MOST_STAGED", 23 * 300)
    X, y = awkward(0, 300, 300)
    model = uw.AdaBoostRegressor(
        n_estimators=70, learning_rate=0.05, loss=loss, max_depth=depth, random_state=0
    )
    model.fit(X, y, X_val=X, y_val=y)
    said = np.array([each[:, 0] for each in model._ensemble.round_outputs(X)])
    alphas = family.r2(said, y, loss, 0.05, np.ones(300))
    assert_allclose(model.estimator_weights_, alphas)
    medians = np.array([family.weighted_median(said[:n], alphas[:n]) for n in range(1, 71)])
    assert_array_equal(list(model.staged_predict(X)), medians)
    assert_array_equal(model.predict(X), medians[-1])
    for curve in ("train_error", "val_error"):
        assert_allclose(model.history_[curve], ((medians - y) ** 2).mean(axis=1))


def test_a_far_offset_of_the_targets_changes_nothing():
    near, far = (uw.AdaBoostRegressor(n_estimators=5, random_state=0).fit(X, y + at) for at in (0, 1e9))
    assert_allclose(far.predict(X) - 1e9, near.predict(X), atol=1e-5)


def test_tiny_targets_are_learned():
    plain, tiny = (uw.AdaBoostRegressor(n_estimators=5, random_state=0).fit(X, y * by) for by in (1, 1e-200))
    assert_allclose(tiny.predict(X) * 1e200, plain.predict(X))


def test_a_flawless_learner_decides():
    steps = np.repeat([0.1, 0.7, 0.3], 20)
    model = uw.AdaBoostRegressor(random_state=0).fit(steps[:, None], steps)
    assert model.stop_reason_ == "perfect_fit"
    assert_allclose(model.predict(steps[:, None]), steps)


def test_subsample_is_the_size_of_the_bootstrap():
    model = uw.AdaBoostRegressor(n_estimators=2, subsample=0.2).fit(X, y)
    assert model[1].tree_.weighted_n_node_samples[0] == 300


def test_targets_whose_squares_overflow_are_refused():
    with pytest.raises(ValueError, match="limit"):
        uw.AdaBoostRegressor().fit(X, y * 1e200)


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr("upweight.compiled.team._usable_cores", lambda: 3)
    X, y = awkward(0, 30_000, 1000)
    one, three = (uw.AdaBoostRegressor(n_estimators=8, random_state=0, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.predict(X), three.predict(X))
