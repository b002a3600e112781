import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

import upweight as uw
from tests.samples import awkward


def test_squared_loss_matches_theory():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(3000, 1)), rng.normal(size=3000)
    mean = uw.bias_variance(DummyRegressor(), X, 1e9 + noise, train_size=4, n_resamples=1500)
    assert (mean.bias, mean.variance) == pytest.approx((1, 1 / 4), rel=0.15)
    assert mean.loss == "squared" and mean.error == pytest.approx(mean.bias + mean.variance)
    nearest = uw.bias_variance(KNeighborsRegressor(1), X, noise, train_size=50, n_resamples=20)
    assert (nearest.bias, nearest.variance) == pytest.approx((1, 1), rel=0.15)
    assert uw.bias_variance(LinearRegression(), sparse.coo_array(X), 3 * X[:, 0], n_resamples=5).error < 1e-12


def test_zero_one_loss_matches_theory():
    X, y = np.zeros((1000, 1)), np.array(["no", "no", "no", "yes"] * 250)
    assert uw.bias_variance(DummyClassifier(), X, y) == ("0-1", 0.25, 0.25, 0, 0)
    guessing = uw.bias_variance(DummyClassifier(strategy="stratified", random_state=1), X, y, n_resamples=150)
    assert guessing[1:] == pytest.approx((0.375, 0.25, 0.25, 0.125), abs=0.01)


def test_bias_variance_is_repeatable_and_checks_its_input():
    X, y = awkward(0)
    model = uw.RandomForestClassifier(3)
    frame = pl.DataFrame(X)
    assert uw.bias_variance(model, X, y, n_resamples=4) == uw.bias_variance(model, frame, y, n_resamples=4)
    for options in {"n_resamples": 1}, {"train_size": 300}, {"train_size": 1.0}:
        with pytest.raises(ValueError, match=next(iter(options))):
            uw.bias_variance(model, X, y, **options)
    with pytest.raises(TypeError, match="classifier or regressor"):
        uw.bias_variance("forest", X, y)


@pytest.mark.parametrize("n_classes, convert", [(2, pa.table), (3, pl.DataFrame), (0, pd.DataFrame)])
def test_compare_runs_every_ensemble(n_classes, convert):
    X, y = awkward(0, n_classes=n_classes or 300)
    order = y.argsort()  # as files often are
    table = convert({"a": X[order, 0], "b": X[order, 1], "text": [f"kind {code}" for code in X[order, 5]]})
    result = uw.compare(table, y[order], cv=2, n_estimators=10)
    assert result.task == ("classification" if n_classes else "regression")
    assert len(result) == (11 if n_classes else 8) and not any(entry.failure for entry in result)
    scores = [entry.score for entry in result]
    assert scores == sorted(scores, reverse=True)
    assert result.best.score > result["Commonest class" if n_classes else "Mean target"].score + 0.1
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["models"][0]["name"] == result.best.name


def test_compare_is_cross_validation_on_shared_folds():
    X, y = awkward(1)
    model = uw.RandomForestClassifier(5, random_state=0)
    result = uw.compare(
        X, y, scoring="roc_auc", models={"one": model, "two": model}, random_state=np.random.RandomState(3)
    )
    expected = cross_val_score(
        model, X, y, scoring="roc_auc", cv=StratifiedKFold(shuffle=True, random_state=3)
    )
    assert result["one"].scores == result["two"].scores == tuple(expected)
    assert (result.best.score, result.best.spread) == (expected.mean(), expected.std(ddof=1))


def test_names_stay_text_and_a_failure_spares_the_rest():
    name = "<img src=x> [red]\x1b[2J"
    result = uw.compare(*awkward(0), models={"broken": LinearRegression(), name: DummyClassifier()})
    assert result.best.name == name and "NaN" in result["broken"].failure
    assert "&lt;img src=x&gt;" in result._repr_html_() and "<img" not in result._repr_html_()
    assert "[red]" in str(result) and "\x1b" not in str(result) and "failed" in str(result)
    assert result.to_dict()["models"][1]["score"] is None


def test_compare_refuses_bad_input_once():
    X, y = awkward(0)
    with pytest.raises(ValueError, match=r"missing .* row 7"):
        uw.compare(X, np.where(np.arange(300) == 7, np.nan, y))
    with pytest.raises(ValueError, match="'cv' parameter of compare"):
        uw.compare(X, y, cv=1)
    with pytest.raises(ValueError, match="No model could be scored"):
        uw.compare(X, y, models={"broken": LinearRegression()})


def test_compare_weights_the_fits_and_the_scores():
    X, y = awkward(1, gaps=False)
    weights, folds = np.arange(len(y)) % 4, list(StratifiedKFold(3).split(X, y))
    models = {
        "boosted": uw.AdaBoostClassifier(n_estimators=5, random_state=0),
        "plain": KNeighborsClassifier(),
    }
    result = uw.compare(X, y, sample_weight=weights, cv=folds, models=models)
    expected = [
        models["boosted"].fit(X[train], y[train], weights[train]).score(X[test], y[test], weights[test])
        for train, test in folds
    ]
    assert list(result["boosted"].scores) == expected
    assert "sample_weight" in result["plain"].failure
    with pytest.raises(ValueError, match="row 1"):
        uw.compare(X, y, sample_weight=-weights)


def test_compare_cuts_a_precomputed_kernel_both_ways():
    X, y = awkward(1, 60, gaps=False)
    kernel, model = np.tanh(X) @ np.tanh(X).T, SVC(kernel="precomputed")
    result = uw.compare(kernel, y, cv=StratifiedKFold(3), models={"svm": model})
    assert list(result.best.scores) == list(cross_val_score(model, kernel, y, cv=3))
