"""Margins, hard rows, describe, and how every result shows itself."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rich.cells import cell_len
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import NotFittedError

import upweight as uw
from tests.explain.kinds import ADDITIVE, KINDS, STUMPS, fitted, table
from tests.samples import SIX


def test_margins_are_shares_of_the_vote():
    X, y = SIX[0], np.array([0, 0, 1, 2, 1, 2])
    model = uw.AdaBoostClassifier(n_estimators=5).fit(X, y)
    shares = model.estimator_weights_ / model.estimator_weights_.sum()
    votes = sum(share * np.eye(3)[member.predict(X)] for share, member in zip(shares, model, strict=True))
    own = np.eye(3, dtype=bool)[y]
    assert_allclose(uw.margins(model, X, y), votes[own] - np.where(own, 0, votes).max(axis=1))


@pytest.mark.parametrize("kind", [kind for kind, (_, task) in KINDS.items() if task != "number"])
def test_a_margin_is_positive_where_the_model_is_right(kind):
    model, X, y = fitted(kind)
    margins, right = uw.margins(model, X, y).values, (model.predict(X) == y).reshape(len(y), -1).all(axis=1)
    assert np.abs(margins).max() <= 1
    assert right[margins > 1e-12].all() and not right[margins < -1e-12].any()


@pytest.mark.parametrize("seed", range(5))
def test_hard_rows_find_flipped_labels(seed):
    X, y = load_breast_cancer(return_X_y=True)
    flipped = np.random.default_rng(seed).choice(len(y), round(0.05 * len(y)), replace=False)
    y[flipped] ^= 1
    hard = uw.hard_rows(uw.AdaBoostClassifier(random_state=0).fit(X, y), X, y)
    assert np.isin(flipped, hard[: len(y) // 10]).mean() >= 0.8
    assert_array_equal(hard.labels, y[hard.rows])


def test_a_regressors_hard_rows_are_its_outliers():
    x = np.arange(200.0)[:, None]
    y = x[:, 0] + 500 * np.isin(x[:, 0], [20, 90, 133])
    model = uw.GradientBoostingRegressor(loss="absolute_error").fit(x, y)
    assert set(uw.hard_rows(model, x, y, top=3).rows) == {20, 90, 133}


def scored_by_hand(card, row):
    """Read a printed scorecard as its note says to."""
    total, feature, done = 0.0, None, set()
    for name, when, points in card.rows:
        feature = name or feature
        value = row.get(feature)
        if feature == "(start)" or when.startswith("missing"):
            fits = True
        elif isinstance(value, str) or value != value:
            fits = value in when.split(", ")
        else:
            fits = when == "any value" or (value <= float(when.split()[1])) == when.startswith("<=")
        if fits and feature not in done:
            total += float(points)
            done.add(feature)
    return total


@pytest.mark.parametrize("kind", ["discrete-two-depth1", "real-two-depth1"])
def test_the_printed_scorecard_gives_the_models_answers(kind):
    model, X, _ = fitted(kind)
    card = uw.describe(model).tables()[-1]
    totals = np.array([scored_by_hand(card, row) for _, row in X.iterrows()])
    assert_allclose(totals, model.decision_function(X), atol=3e-3)
    steepness = float(card.notes[-1].split("exp(-")[1].split()[0])
    assert_allclose(1 / (1 + np.exp(-steepness * totals)), model.predict_proba(X)[:, 1], atol=3e-3)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (pd.to_datetime(["2024-03-01", "2024-03-02", "2024-03-04", "2024-03-05"]), "c <= 2024-03-03"),
        (["cat", "cat", "dog", "dog"], "c is "),
        ([1, 2, np.nan, np.nan], "c is not missing"),
        (1.7e9 + np.arange(4), "c <= 1700000001.5"),
        (np.array([16.7, 16.77, 16.82, 17], np.float32), "c <= 16.795 "),
    ],
)
def test_rules_use_the_users_terms(values, words):
    X, y = pd.DataFrame({"c": values}), ["no", "no", "yes", "yes"]
    model = uw.AdaBoostClassifier().fit(X, y)
    assert words in uw.trace(model, X, y).rules[0]
    assert "yes" in str(uw.describe(model))


@pytest.mark.parametrize("kind", KINDS)
def test_every_result_is_json_text_and_html(kind):
    model, X, y = fitted(kind)
    results = [uw.describe(model), uw.hard_rows(model, X, y), traced := uw.trace(model, X, y), traced[0]]
    results += [uw.margins(model, X, y)] if hasattr(model, "classes_") else []
    results += [uw.shap_values(model, X)] if kind in ADDITIVE else []
    results += [shapes := uw.shape_functions(model), *shapes.values()] if kind in STUMPS else []
    for result in results:
        assert json.loads(json.dumps(data := result.to_dict(), allow_nan=False)) == data
        assert str(result).splitlines()[0] == repr(result).splitlines()[0]
        assert "<table>" in result._repr_html_()


def test_names_stay_text_and_wide_ones_line_up():
    X = pd.DataFrame({"含糖率": [1, 2, 3, 4, 5, 6], "<b>\x1b[2J": [1, 1, 1, 1, 2, 1]})
    described = uw.describe(uw.AdaBoostClassifier(n_estimators=4, random_state=0).fit(X, SIX[1]))
    assert "\x1b" not in str(described) and "<b>\\x1b[2J" in str(described)
    assert "<b>" not in described._repr_html_() and "&lt;b&gt;" in described._repr_html_()
    assert len({cell_len(line) for line in described.tables()[1].text().splitlines()[1:]}) == 1


def test_bad_input_is_named():
    model, X, y = fitted("discrete-two-depth1")
    for function in (uw.trace, uw.margins, uw.hard_rows, uw.report):
        with pytest.raises(ValueError, match="'odd' in row 3"):
            function(model, X, np.where(np.arange(len(y)) == 3, "odd", y))
        with pytest.raises(ValueError, match="inconsistent numbers"):
            function(model, X, y[1:])
        with pytest.raises(ValueError, match="no rows"):
            function(model, X[:0], y[:0])
        with pytest.raises(NotFittedError):
            function(uw.AdaBoostClassifier(), X, y)
    with pytest.raises(ValueError, match="top must be"):
        uw.hard_rows(model, X, y, top=-1)
    with pytest.raises(TypeError, match="is a regressor"):
        uw.margins(*fitted("r2-linear"))


def test_a_scorecard_names_every_category():
    names = [f"a long name, number {k}" for k in range(60)]
    text = str(
        uw.describe(uw.AdaBoostClassifier().fit(pd.DataFrame({"town": names * 2}), np.arange(120) % 2))
    )
    assert all(f'"{name}"' in text for name in names)
    assert max(map(len, text.splitlines())) < 100


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "task"), [("AdaBoostClassifierCV", "two"), ("AdaBoostRegressorCV", "number")]
)
def test_a_self_tuning_model_is_explained_by_its_best_estimator(name, task, tmp_path):
    X, y = table(task)
    getattr(uw, name)(cv=2, random_state=0).fit(X, y).save(tmp_path / "model")
    tuned = uw.load(tmp_path / "model")
    assert uw.describe(tuned).parameters == uw.describe(tuned.best_estimator_).parameters
    traced = uw.trace(tuned, X, y)
    assert traced.matches_fit
    assert_array_equal(traced.weights, uw.trace(tuned.best_estimator_, X, y).weights)
    assert uw.report(tuned, X, y).metrics == uw.report(tuned.best_estimator_, X, y).metrics
