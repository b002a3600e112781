import itertools
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1, make_hastie_10_2
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score

import upweight as uw
from upweight.boosting.fitting import Fitting
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.estimators.search import trial
from upweight.estimators.search.folds import make_folds


def problem(n_rows=300, n_classes=2, n_features=8):
    return make_classification(n_rows, n_features, n_informative=5, n_classes=n_classes, random_state=1)


def folds_of(cv, n_rows, weights=None, groups=None):
    """The row numbers on each side of each fold."""
    X, y = np.arange(n_rows, dtype=float)[:, None], np.arange(n_rows) % 2
    folds = make_folds(cv, Training.read(X, y, weights, None, classify=True), (X, y, groups), 0)
    return [[side.X[:, 0].astype(int) for side in fold] for fold in folds]


@pytest.mark.parametrize(
    ("kind", "scoring", "data"),
    [
        (uw.AdaBoostClassifierCV, "accuracy", problem(n_classes=3)),
        (uw.AdaBoostClassifierCV, "roc_auc", problem()),
        (uw.AdaBoostRegressorCV, "neg_mean_absolute_error", make_friedman1(200, random_state=0)),
        (uw.AdaBoostRegressorCV, "loss", make_friedman1(200, random_state=0)),
    ],
)
def test_every_score_is_that_of_plain_cross_validation(kind, scoring, data):
    cv = KFold(2, shuffle=True, random_state=0)
    model = kind(cv=cv, scoring=scoring, random_state=0).fit(*data)
    results, name = model.cv_results_, "neg_mean_squared_error" if scoring == "loss" else scoring
    for row, params in enumerate(results["params"]):
        expected = cross_val_score(
            clone(model.best_estimator_).set_params(**params), *data, cv=cv, scoring=name
        )
        assert_allclose([results[f"split{k}_test_score"][row] for k in (0, 1)], expected)
        assert_allclose(results["mean_test_score"][row], expected.mean())
        assert_allclose(results["std_test_score"][row], expected.std(), atol=1e-12)
    assert model.best_score_ == results["mean_test_score"].max()
    assert_array_equal(model.predict(data[0]), clone(model.best_estimator_).fit(*data).predict(data[0]))


def test_the_temperature_is_the_best_for_the_out_of_fold_scores():
    (X, y), cv = problem(n_classes=3), KFold(3)
    model = uw.AdaBoostClassifierCV(cv=cv, random_state=0).fit(X, y)
    plain = clone(model.best_estimator_)
    scores = np.vstack([plain.fit(X[rest], y[rest])._scores(X[held]) for rest, held in cv.split(X)])
    wanted = (len(y) * np.eye(3)[y] + 1) / (len(y) + 3)
    best = minimize_scalar(lambda t: -(wanted * np.log(softmax(scores / np.exp(t), axis=1))).sum(), (1, 2))
    temperature = model._ensemble.temperature
    assert temperature == pytest.approx(np.exp(best.x), rel=0.01)
    assert model.best_score_ == pytest.approx(-log_loss(y, softmax(scores / temperature, axis=1)))
    assert_array_equal(model.predict_proba(X), model.best_estimator_.predict_proba(X))


def test_tree_size_follows_the_data_and_weak_candidates_drop_out():
    X, y = make_hastie_10_2(3000, random_state=0)
    additive = uw.AdaBoostClassifierCV(cv=2, random_state=0).fit(X[:1000], y[:1000])
    assert additive.best_params_["max_depth"] == 1 and additive.score(X[1000:], y[1000:]) > 0.9
    assert additive.cv_results_["rounds_tried"].min() <= 100
    y = (X[:, :3] > 0).sum(axis=1) % 2
    parity = uw.AdaBoostClassifierCV(cv=2, random_state=0).fit(X[:1000, :3], y[:1000])
    assert parity.best_params_["max_depth"] >= 3 and parity.score(X[1000:, :3], y[1000:]) > 0.95


@pytest.mark.parametrize(
    "fixed",
    [
        {"algorithm": "gentle", "n_estimators": 7},
        {"max_depth": None, "max_features": None, "n_estimators": 3},
        {"max_leaf_nodes": 5, "learning_rate": 0.7},
        {"algorithm": "SAMME", "min_samples_leaf": 0.1, "subsample": "balanced", "n_estimators": 30},
    ],
)
def test_what_is_given_is_held_fixed(fixed):
    model = uw.AdaBoostClassifierCV(cv=2, random_state=0, **fixed).fit(*problem())
    tried = model.cv_results_["params"]
    assert all(params | fixed == params for params in [*tried, model.best_estimator_.get_params()])
    assert all(a != b for a, b in itertools.combinations(tried, 2))


def test_the_model_depends_on_neither_threads_nor_the_clock(monkeypatch):
    X, y = problem(2500, n_features=20)
    model = uw.AdaBoostClassifierCV(cv=2, n_estimators=60, random_state=0, n_jobs=1)
    alone = clone(model).fit(X, y)
    ticks = itertools.count(step=1000.0)
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks))
    model.set_params(n_jobs=2).fit(X, y)
    assert_array_equal(model.cv_results_["mean_test_score"], alone.cv_results_["mean_test_score"])
    assert_array_equal(model.predict_proba(X), alone.predict_proba(X))


def test_time_limit_covers_the_search_and_the_refit(monkeypatch):
    """On a clock that a round moves by a second for each 1,000 rows."""
    now, advance = [0.0], Fitting._boost

    def timed(fitting, *args):
        before = len(fitting.run.rounds)
        advance(fitting, *args)
        now[0] += (len(fitting.run.rounds) - before) * fitting.rows.n_rows / 1000

    monkeypatch.setattr(Fitting, "_boost", timed)
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    X, y = make_hastie_10_2(1000, random_state=0)
    model = uw.AdaBoostClassifierCV(cv=2, time_limit=500, random_state=0, n_jobs=1).fit(X, y)
    assert 250 < now[0] <= 500 and model.n_estimators_ > 25
    assert model.set_params(time_limit=1e-9).fit(X, y).n_estimators_ == 1


def test_an_interrupted_fit_leaves_the_old_model(monkeypatch):
    X, y = problem(2500, n_features=20)
    model = uw.AdaBoostClassifierCV(cv=2, n_estimators=3, random_state=0, n_jobs=2).fit(X, y)
    before = model.predict_proba(X)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Fitting, "advance_unjudged", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, 1 - y)
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize(("n_rows", "n_folds"), [(3, 3), (200, 5), (1000, 3), (5000, 2), (20_000, 1)])
def test_more_rows_need_fewer_folds(n_rows, n_folds):
    folds = folds_of(None, n_rows)
    assert len(folds) == n_folds
    assert all(sorted([*rest, *held]) == list(range(n_rows)) for rest, held in folds)


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_a_group_is_never_on_both_sides(cv):
    groups, weights = pd.Series(list("abcdefg") * 10, index=range(70, 0, -1)), np.arange(70) % 3
    for rest, held in folds_of(cv, 70, weights, groups):
        assert not set(groups.iloc[rest]) & set(groups.iloc[held])
        assert sorted([*rest, *held]) == list(np.flatnonzero(weights))


def test_a_splitter_numbers_the_rows_as_given():
    weights, cv = np.arange(40) % 4, TimeSeriesSplit(3)
    for sides, theirs in zip(folds_of(cv, 40, weights), cv.split(weights), strict=True):
        for side, expected in zip(sides, theirs, strict=True):
            assert_array_equal(side, expected[weights[expected] > 0])


def test_groups_keep_copies_of_a_row_from_flattering_the_score():
    random = np.random.default_rng(0)
    groups = np.arange(300) % 60
    X, y = random.normal(size=(60, 5))[groups], random.integers(2, size=60)[groups]
    model = uw.AdaBoostClassifierCV(cv=3, scoring="accuracy", n_estimators=20, random_state=0)
    assert model.fit(X, y).best_score_ > 0.9 > 0.75 > model.fit(X, y, groups=groups).best_score_


@pytest.mark.parametrize("y", ["aaaabbbb", "aaaabbbc", "abcdefgh", "aaaaaaab", "aaaaaaaa"])
def test_eight_rows(y):
    X = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, None], "kind": list("ppppqqqr")})
    model = uw.AdaBoostClassifierCV(random_state=0).fit(X, list(y))
    assert list(model.classes_) == sorted(set(y)) and np.isfinite(model.best_score_)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.predict(X)[0] == "a"
    targets = [ord(letter) for letter in y]
    predicted = uw.AdaBoostRegressorCV(random_state=0).fit(X, targets).predict(X)
    assert min(targets) - 1e-9 <= predicted.min() and predicted.max() <= max(targets) + 1e-9


def test_class_weight_moves_the_predictions():
    X, y = make_classification(600, weights=[0.9], flip_y=0.2, random_state=0)
    model = uw.AdaBoostClassifierCV(cv=2, max_depth=1, random_state=0)
    plain = model.fit(X, y).predict_proba(X)[:, 1].mean()
    assert plain == pytest.approx(y.mean(), abs=0.05)
    assert model.set_params(class_weight="balanced").fit(X, y).predict_proba(X)[:, 1].mean() > plain + 0.15


@pytest.mark.parametrize(
    ("params", "groups", "message"),
    [
        ({"cv": 1}, None, "'cv' parameter"),
        ({"cv": 400}, None, "Too few rows for 400 folds"),
        ({"cv": []}, None, "no split"),
        ({"cv": [([0, 1], [999])]}, None, "row numbers"),
        ({"time_limit": 0}, None, "'time_limit' parameter"),
        ({"algorithm": "fast"}, None, "'algorithm' parameter"),
        ({"scoring": "acuracy"}, None, "acuracy"),
        ({"scoring": lambda *_: np.nan, "n_estimators": 2}, None, "undefined on every fold"),
        ({}, [1, 2], "one entry for each"),
        ({}, [1] * 300, "Too few groups"),
        ({}, [1, np.nan, 2] * 100, "missing"),
        ({}, pd.array(["a", None, "b"] * 100, "string"), "missing"),
    ],
)
def test_bad_input_names_its_cause(params, groups, message):
    with pytest.raises(ValueError, match=message):
        uw.AdaBoostClassifierCV(**params).fit(*problem(), groups=groups)


def test_wide_fits_give_their_workspaces_back_and_score_the_same(monkeypatch):
    X, y = problem(400, n_classes=4, n_features=60)
    model, peaks, scores = uw.AdaBoostClassifierCV(n_estimators=2, random_state=0, n_jobs=1).fit(X, y), [], []
    for wide in (trial._WIDE, np.inf):
        monkeypatch.setattr(trial, "_WIDE", wide)
        tracemalloc.start()
        scores.append(model.fit(X, y).cv_results_["mean_test_score"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert 2 * peaks[0] < peaks[1]
    assert_allclose(*scores)


def test_a_refit_that_one_flawless_tree_takes_over_gives_way_to_the_next_candidate():
    X, y = problem(60)
    data, model = Training.read(X, y, None, None, classify=True), uw.AdaBoostClassifierCV()
    mark = trial.Mark(50, 0.0, 0.0, 1.0, np.zeros(1))
    standings = [(trial.Trial({"max_depth": depth}, 1, [], 2), mark) for depth in (None, 1)]
    place, _, fitting = model._refit(standings, data, 0, Team())
    assert (place, len(fitting.run.rounds)) == (1, 50)
    assert model._refit(standings[:1], data, 0, Team())[2].run.stop_reason == "perfect_fit"


def test_outclassed_candidates_stop_early_and_the_winner_stays(monkeypatch):
    X, y = make_hastie_10_2(600, random_state=0)
    model = uw.AdaBoostClassifierCV(cv=2, random_state=0)
    quick = model.fit(X, y).cv_results_
    monkeypatch.setattr("upweight.estimators.search.race._FAR_BEHIND", np.inf)
    full = model.fit(X, y).cv_results_
    assert quick["params"][0] == full["params"][0]
    assert quick["rounds_tried"].sum() < full["rounds_tried"].sum()
