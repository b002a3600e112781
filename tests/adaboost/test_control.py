"""Early stopping, warm starts, class weights, subsampling and calibration, for every algorithm."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, get_scorer, log_loss, make_scorer, recall_score
from sklearn.naive_bayes import GaussianNB

import upweight as uw
from tests.samples import SIX, awkward
from upweight.compiled.team import Team
from upweight.data.training import Training

pytestmark = pytest.mark.filterwarnings("ignore:Stopped after")
ALGORITHMS = ["discrete", "real", "gentle", "logit"]
MODELS = {
    **{
        f"{each}, {K}": (uw.AdaBoostClassifier(algorithm=each, max_depth=2), K)
        for each in ALGORITHMS
        for K in (2, 3)
    },
    "R2": (uw.AdaBoostRegressor(learning_rate=0.3), 400),
    "foreign discrete": (uw.AdaBoostClassifier(GaussianNB(), learning_rate=0.1), 3),
    "foreign real": (uw.AdaBoostClassifier(GaussianNB(), algorithm="real", learning_rate=0.1), 2),
    "foreign gentle": (uw.AdaBoostClassifier(Ridge(), algorithm="gentle", learning_rate=0.1), 3),
    "foreign R2": (uw.AdaBoostRegressor(Ridge(), learning_rate=0.1), 400),
}


def case(name, **parameters):
    model, n_classes = MODELS[name]
    X, y = awkward(0, 400, n_classes, gaps=model.estimator is None)
    return clone(model).set_params(random_state=0, **parameters), X, y


def outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("extra", [{}, {"subsample": 0.6, "early_stopping": True}])
@pytest.mark.parametrize("name", MODELS)
def test_two_instalments_equal_one_fit_even_across_a_file(name, extra, tmp_path):
    half = 2 if "foreign" in name else 15
    whole, X, y = case(name, n_estimators=2 * half, **extra)
    clone(whole).set_params(n_estimators=half, warm_start=True).fit(X, y).save(tmp_path / "model")
    resumed = uw.load(tmp_path / "model").set_params(n_estimators=2 * half).fit(X, y)
    assert_allclose(outputs(resumed, X), outputs(whole.fit(X, y), X), atol=1e-9)
    assert (resumed.stop_reason_, list(resumed.history_)) == (whole.stop_reason_, list(whole.history_))
    for curve, values in whole.history_.items():
        assert_allclose(resumed.history_[curve], values, atol=1e-9)


def test_early_stopping_can_follow_the_loss():
    model, X, y = case("real, 2", n_estimators=60, scoring="loss")
    full = clone(model).fit(X[:250], y[:250], X_val=X[250:], y_val=y[250:])
    model.set_params(early_stopping=True).fit(X[:250], y[:250], X_val=X[250:], y_val=y[250:])
    assert len(model) == full.history_["val_loss"].argmin() + 1 < 60
    assert model.history_["val_loss"][-1] == pytest.approx(
        log_loss(y[250:], model.predict_proba(X[250:])), rel=0.03
    )


def test_a_warm_start_without_a_seed_keeps_its_validation_rows():
    model, X, y = case("real, 2", n_estimators=3, warm_start=True, early_stopping=True)
    first = model.set_params(random_state=None).fit(X, y).history_["val_loss"]
    assert_allclose(model.set_params(n_estimators=9).fit(X, y).history_["val_loss"][: len(first)], first)


def test_a_warm_start_on_new_rows_keeps_the_old_rounds_and_their_encoding():
    old = pd.DataFrame({"c": list("bbccdd"), "x": SIX[0][:, 0]})
    new = pd.DataFrame({"c": list("aaccbd"), "x": SIX[0][::-1, 0]})
    model = uw.AdaBoostClassifier(n_estimators=2, algorithm="gentle", warm_start=True).fit(old, SIX[1])
    before = model.decision_function(old)
    model.set_params(n_estimators=6).fit(new, SIX[1])
    assert_array_equal(list(model.staged_decision_function(old))[1], before)
    assert_allclose(1 - model.history_["train_error"], list(model.staged_score(new, SIX[1])))


def test_a_warm_start_adds_nothing_to_a_perfect_fit():
    model = uw.AdaBoostClassifier(warm_start=True).fit([[0], [1]], [0, 1]).fit([[0], [1]], [0, 1])
    assert (len(model), model.stop_reason_) == (1, "perfect_fit")


@pytest.mark.parametrize(
    ("change", "y"),
    [
        ({"n_estimators": 2}, SIX[1]),
        ({"algorithm": "real"}, SIX[1]),
        ({"estimator": GaussianNB()}, SIX[1]),
        ({}, SIX[1] + 1),
    ],
)
def test_a_warm_start_refuses_what_it_cannot_go_on_from(change, y):
    model = uw.AdaBoostClassifier(n_estimators=3, warm_start=True).fit(*SIX)
    with pytest.raises(ValueError, match="warm_start"):
        model.set_params(**change).fit(SIX[0], y)
    assert len(model) == 3


@pytest.mark.parametrize("name", MODELS)
def test_early_stopping_keeps_the_best_round(name):
    model, X, y = case(name, n_estimators=8 if "foreign" in name else 150, n_iter_no_change=5)
    fit = {
        "X": X[:250],
        "y": y[:250],
        "X_val": X[250:],
        "y_val": y[250:],
        "sample_weight_val": 1 + y[250:] % 2,
    }
    full, stopped = (clone(model).set_params(early_stopping=flag).fit(**fit) for flag in (False, True))
    misses = [
        each != y[250:] if is_classifier(model) else (each - y[250:]) ** 2
        for each in full.staged_predict(X[250:])
    ]
    assert_allclose(full.history_["val_error"], np.average(misses, axis=1, weights=fit["sample_weight_val"]))
    errors, losses = (full.history_[curve][: len(stopped) + 5] for curve in ("val_error", "val_loss"))
    assert len(stopped) == np.lexsort((losses, errors.round(10)))[0] + 1
    assert stopped.stop_reason_ == "early_stopping" or len(stopped) == len(full)
    assert {len(curve) for curve in stopped.history_.values()} == {len(stopped)}
    assert_allclose(outputs(stopped, X), outputs(model.set_params(n_estimators=len(stopped)).fit(**fit), X))


@pytest.mark.parametrize(
    ("name", "scoring"),
    [
        ("discrete, 2", "roc_auc"),
        ("gentle, 3", "accuracy"),
        ("real, 2", make_scorer(recall_score)),
        ("R2", "neg_mean_absolute_error"),
    ],
)
def test_any_scorer_judges_the_validation_rows(name, scoring):
    model, X, y = case(name, n_estimators=6, scoring=scoring)
    model.fit(X[:250], y[:250], X_val=X[250:], y_val=y[250:])
    assert model.history_["val_score"][-1] == pytest.approx(get_scorer(scoring)(model, X[250:], y[250:]))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X_val": SIX[0]}, "both X_val and y_val"),
        ({"X_val": SIX[0], "y_val": SIX[1] + 1}, "validation rows: The label '2'"),
        ({"X_val": np.ones((6, 2)), "y_val": SIX[1]}, "validation rows: X has 2 features"),
    ],
)
def test_bad_validation_rows_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        uw.AdaBoostClassifier().fit(*SIX, **given)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.99])
def test_held_out_rows_share_the_classes_and_take_none_whole(share):
    y = np.repeat([0, 1, 2], [200, 100, 1])
    rest, held = Training.read(y[:, None], y, None, None, classify=True).hold_out(share, seed=0)
    assert sorted([*rest.kept, *held.kept]) == list(range(301))
    assert set(rest.y) == {0, 1, 2}
    assert_allclose(np.bincount(held.y), [200 * share, 100 * share], atol=1.5)


def test_a_fit_can_be_advanced_in_instalments_on_rows_read_once():
    model, X, y = case("real, 3", n_estimators=12)
    data, held = model._read_training(X, y, None).hold_out(0.3, seed=0)
    fitting = model._start(data, held, 0, Team())
    for n_rounds in (5, 12):
        fitting.advance(n_rounds)
        assert len(fitting.validation.curves["val_score"]) == n_rounds
    whole = clone(model).fit(data.X, data.y, X_val=held.X, y_val=held.y)
    assert_array_equal(model._finish(fitting, data, Team()).predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize("class_weight", ["balanced", {1: 3}, {0: 0.2, 2: 1.5}])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_class_weights_are_starting_weights(algorithm, class_weight):
    model, X, y = case(f"{algorithm}, 3", n_estimators=10)
    y = np.where(np.arange(400) < 150, 0, y)
    factors = (
        400 / 3 / np.bincount(y) if class_weight == "balanced" else [class_weight.get(k, 1) for k in range(3)]
    )
    weighted = clone(model).set_params(class_weight=class_weight).fit(X, y)
    assert_allclose(
        weighted.predict_proba(X), model.fit(X, y, np.take(factors, y)).predict_proba(X), atol=1e-9
    )


@pytest.mark.parametrize("class_weight", [{7: 2}, {0: -1}, {0: 0}, {0: np.nan}, {0: "2"}])
def test_bad_class_weights_are_refused(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        uw.AdaBoostClassifier(class_weight=class_weight).fit(*SIX)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_learner_sees_its_share_and_the_history_counts_all_rows(algorithm):
    model, X, y = case(f"{algorithm}, 3", n_estimators=10, subsample=0.25)
    assert {tree.tree_.n_node_samples[0] for tree in model.fit(X, y)} == {100}
    assert_allclose(1 - model.history_["train_error"], list(model.staged_score(X, y)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_balanced_samples_find_more_of_a_rare_class(algorithm):
    X, ranks = awkward(0, 6000, 25)
    y, scores = ranks == 24, []
    for subsample in (1.0, "balanced"):
        model = uw.AdaBoostClassifier(
            algorithm=algorithm, learning_rate=0.3, subsample=subsample, random_state=0
        )
        scores.append(balanced_accuracy_score(y[3000:], model.fit(X[:3000], y[:3000]).predict(X[3000:])))
    assert model[0].tree_.n_node_samples[0] == 2 * y[:3000].sum()
    assert scores[1] > scores[0] + 0.05


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_unseen_rows_calibrate_an_overfitted_model(algorithm, n_classes):
    X, y = awkward(1, 3000, n_classes)
    model = uw.AdaBoostClassifier(algorithm=algorithm, max_depth=3, n_estimators=40, random_state=0)
    fits = [
        clone(model).fit(X[:500], y[:500], X_val=X[500:1000], y_val=y[500:1000]),
        clone(model).set_params(calibration=4).fit(X[:500], y[:500]),
    ]
    ensemble = model.fit(X[:500], y[:500])._ensemble
    scores = ensemble.scores(X[1000:], Team())
    best = min(log_loss(y[1000:], ensemble.probabilities(scores * by)) for by in np.geomspace(0.02, 2, 20))
    for each in fits:
        assert_array_equal(each.predict(X), model.predict(X))
        assert log_loss(y[1000:], each.predict_proba(X[1000:])) < 1.03 * best
