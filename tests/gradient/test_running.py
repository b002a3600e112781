"""Gradient boosting: control over the fit, and awkward input."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_absolute_error

import upweight as uw
from tests.samples import SIX, awkward

X, Y = make_friedman1(400, 6, noise=1, random_state=0)
LOSSES = ["squared_error", "absolute_error", "huber", "quantile"]
CASES = [*((loss, 0) for loss in LOSSES), ("log_loss", 2), ("exponential", 2), ("log_loss", 3)]

pytestmark = pytest.mark.filterwarnings("error")


def case(loss, n_classes, n_rows=300, **parameters):
    kind = uw.GradientBoostingClassifier if n_classes else uw.GradientBoostingRegressor
    X, y = awkward(0, n_rows, n_classes or 50)
    return kind(loss=loss, random_state=3, categorical_features=[5], **parameters), X, y


def scores(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("subsample", [1.0, 0.6])
@pytest.mark.parametrize(("loss", "n_classes"), CASES)
def test_a_saved_model_goes_on_as_if_never_stopped(loss, n_classes, subsample, tmp_path):
    model, X, y = case(loss, n_classes, n_estimators=20, subsample=subsample, max_features=4)
    first = clone(model).set_params(n_estimators=8, warm_start=True).fit(X, y)
    first.save(tmp_path / "model")
    loaded = uw.load(tmp_path / "model")
    np.testing.assert_array_equal(scores(loaded, X), scores(first, X))
    loaded.set_params(n_estimators=20).fit(X, y)
    np.testing.assert_array_equal(scores(loaded, X), scores(model.fit(X, y), X))
    np.testing.assert_equal(loaded.history_, model.history_)


@pytest.mark.parametrize(("loss", "n_classes"), [("huber", 0), ("log_loss", 2), ("log_loss", 3)])
def test_threads_change_nothing(loss, n_classes):
    model, X, y = case(loss, n_classes, 30_000, n_estimators=6)
    one, two = (clone(model).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    np.testing.assert_array_equal(scores(one, X), scores(two, X))
    np.testing.assert_equal(one.history_, two.history_)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (2.0**1018, 0), (1, 1e9)])
def test_the_targets_units_change_nothing(loss, scale, offset, tmp_path):
    model = uw.GradientBoostingRegressor(loss=loss, n_estimators=15, min_samples_leaf=9, random_state=0)
    expected = model.fit(X, Y).predict(X)
    model.fit(X, Y * scale + offset).save(tmp_path / "model")
    np.testing.assert_allclose((uw.load(tmp_path / "model").predict(X) - offset) / scale, expected, atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_rows", [1, 400])
def test_a_constant_target_is_predicted_exactly(loss, n_rows):
    model = uw.GradientBoostingRegressor(loss=loss, n_estimators=3).fit(X[:n_rows], np.full(n_rows, 0.1))
    assert (model.predict(X) == 0.1).all()
    assert not model.feature_importances_.any()


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
@pytest.mark.parametrize("outlier", [1e6, 1e300])
def test_robust_losses_ignore_wild_targets(loss, outlier):
    wild = np.where(np.arange(len(Y)) % 40 == 0, outlier, Y)
    model = uw.GradientBoostingRegressor(loss=loss, min_samples_leaf=8, random_state=0).fit(X, wild)
    assert mean_absolute_error(Y, model.predict(X)) < 1.5


@pytest.mark.parametrize(
    ("loss", "y"), [("log_loss", SIX[1]), ("exponential", SIX[1]), ("log_loss", range(6))]
)
def test_pure_leaves_stay_finite(loss, y):
    model = uw.GradientBoostingClassifier(loss=loss, n_estimators=800, learning_rate=1).fit(SIX[0], y)
    assert np.isfinite(model.decision_function(SIX[0])).all()
    np.testing.assert_array_equal(model.predict(SIX[0]), y)


@pytest.mark.parametrize(("loss", "n_classes"), CASES)
def test_a_wild_learning_rate_warns_and_stays_finite(loss, n_classes):
    model, X, y = case(loss, n_classes, n_estimators=500, learning_rate=25)
    with pytest.warns(ConvergenceWarning, match="diverge"):
        model.fit(X, y)
    assert np.isfinite(scores(model, X)).all()


def test_early_stopping_keeps_the_round_with_the_least_validation_loss():
    model, X, y = case("log_loss", 2, 600, n_estimators=500, n_iter_no_change=15, tol=0)
    model.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    longer = (
        clone(model).set_params(n_estimators=len(model) + 15, n_iter_no_change=None).fit(X[:400], y[:400])
    )
    deviances = [2 * log_loss(y[400:], each) for each in longer.staged_predict_proba(X[400:])]
    assert (model.stop_reason_, model.n_estimators_) == ("early_stopping", np.argmin(deviances) + 1)
    np.testing.assert_allclose(model.history_["val_loss"], deviances[:-15])


@pytest.mark.parametrize(("loss", "n_classes"), CASES)
def test_early_stopping_holds_rows_out_and_heeds_tol(loss, n_classes):
    model, X, y = case(loss, n_classes, n_estimators=3000, n_iter_no_change=4)
    assert len(clone(model).set_params(tol=1e6).fit(X, y)) <= 5 < len(model.fit(X, y)) < 3000


def test_out_of_bag_losses_are_those_of_the_rows_left_out():
    """One deep tree at full rate fits its bag exactly, which shows the bag."""
    model = uw.GradientBoostingRegressor(n_estimators=1, learning_rate=1, max_depth=None, subsample=0.7)
    squares = (model.fit(X, Y).predict(X) - Y) ** 2
    left_out = squares > 1e-20
    assert left_out.sum() == 120
    assert model.oob_score_ == pytest.approx(squares[left_out].mean())
    assert model.oob_improvement_[0] == pytest.approx(((Y - Y.mean()) ** 2 - squares)[left_out].mean())
    assert not hasattr(model.set_params(subsample=1).fit(X, Y), "oob_improvement_")


def test_frames_with_text_and_gaps():
    frame = pd.DataFrame({"colour": ["red", "blue", "green", None] * 10, "size": [1.0, np.nan] * 20})
    y = np.tile([1.0, 5, -2, 9], 10)
    model = uw.GradientBoostingRegressor(learning_rate=0.5, max_bins=16).fit(frame, y)
    np.testing.assert_allclose(model.predict(frame), y)
    assert model.estimators_[0, 0].predict(frame).shape == y.shape


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"loss": "exponential"}, range(6), "6 classes"),
        ({}, [1] * 6, "one class"),
        ({"loss": "huber"}, SIX[1], "'loss' parameter"),
        ({"tol": -1}, SIX[1], "'tol' parameter"),
    ],
)
def test_refusals_name_the_cause(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        uw.GradientBoostingClassifier(**parameters).fit(SIX[0], y)
