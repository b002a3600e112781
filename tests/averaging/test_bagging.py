import _thread
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import upweight as uw
from tests.reference.averaging import iterated_bagging
from tests.samples import awkward
from upweight.averaging import trees
from upweight.averaging.sampling import BOOTSTRAP, WAGGING, Sampler

MODELS = [
    uw.BaggingClassifier(random_state=0),
    uw.BaggingRegressor(sampling="wagging", random_state=0),
    uw.RandomForestClassifier(10, random_state=0),
    uw.RandomForestRegressor(10, random_state=0),
    uw.IteratedBaggingRegressor(n_estimators=10, max_stages=3, random_state=0),
]
UNSAMPLED = [
    uw.RandomForestRegressor(3, bootstrap=False),
    uw.BaggingClassifier(n_estimators=2, bootstrap=False),
]


def random_by_design(model):
    """scikit-learn expects its own bagging and forests to fail the same two."""
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(names if getattr(model, "bootstrap", True) else (), "other rows are drawn")


@parametrize_with_checks(MODELS + UNSAMPLED, expected_failed_checks=random_by_design)
def test_estimator_checks(estimator, check):
    check(estimator)


def outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def friedman(n_rows, seed=0):
    X, y = make_friedman1(n_rows, noise=1, random_state=seed)
    return X.astype(np.float32), y


@pytest.mark.parametrize(
    "name", ["BaggingClassifier", "BaggingRegressor", "RandomForestClassifier", "RandomForestRegressor"]
)
def test_defaults_and_accuracy_are_scikit_learns(name):
    ours, theirs = getattr(uw, name)(), getattr(ensemble, name)()
    shared = ours.get_params().keys() & theirs.get_params().keys() - {"categorical_features"}
    assert all(getattr(ours, key) == getattr(theirs, key) for key in shared)
    X, y = (
        make_classification(2500, 10, n_informative=6, n_classes=3, random_state=0)
        if is_classifier(ours)
        else friedman(2500)
    )
    scores = [
        model.set_params(n_estimators=40, random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:])
        for model in (ours, theirs)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.025)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_result_and_out_of_bag_are_averages_of_trees_on_the_drawn_rows(n_classes):
    X, y = friedman(400)
    y = y.argsort().argsort() * n_classes // 400 if n_classes else y
    X = X[:, 3:4]  # one feature leaves no ties between features
    tree = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(max_depth=2, min_samples_leaf=20)
    model = (uw.BaggingClassifier if n_classes else uw.BaggingRegressor)(
        tree, 25, oob_score=True, random_state=0
    ).fit(X, y)
    counts = np.array([np.bincount(rows, minlength=400) for rows in model.estimators_samples_])
    said = np.array([outputs(clone(tree).fit(X, y, sample_weight=each), X) for each in counts])
    assert (counts.sum(axis=1) == 400).all()
    np.testing.assert_allclose(outputs(model, X), said.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose([outputs(member, X) for member in model], said, atol=1e-12)
    unseen = np.array([said[counts[:, row] == 0, row].mean(axis=0) for row in range(400)])
    np.testing.assert_allclose(
        model.oob_decision_function_ if n_classes else model.oob_prediction_, unseen, atol=1e-12
    )
    assert model.oob_score_ == pytest.approx(
        np.mean(unseen.argmax(1) == y) if n_classes else r2_score(y, unseen)
    )


def test_rows_without_an_out_of_bag_estimate_are_left_out(tmp_path):
    X, y = awkward(0, n_classes=3)
    weights = np.arange(300) % 5
    with pytest.warns(UserWarning, match="in every bag"):
        model = uw.RandomForestClassifier(3, oob_score=balanced_accuracy_score, random_state=0).fit(
            X, y, weights
        )
    model.save(tmp_path / "model")
    model = uw.load(tmp_path / "model")
    seen = np.all([np.isin(np.arange(300), rows) for rows in model.estimators_samples_], axis=0)
    judged = ~np.isnan(model.oob_decision_function_[:, 0])
    assert (judged == (~seen & (weights > 0))).all()
    assert model.oob_score_ == balanced_accuracy_score(
        y[judged], model.oob_decision_function_[judged].argmax(1)
    )


def test_draws_have_the_right_distributions():
    weights = np.array([1.0, 3] * 5000)
    counts = Sampler(BOOTSTRAP, 0, 10_000, 10_000, weights, 1, 1).draw(0).weights
    assert counts[1::2].sum() == pytest.approx(7500, abs=200)
    wagged = Sampler(WAGGING, 0, 10_000, 10_000, None, 1, 1).draw(0).weights
    assert wagged.min() > 0 and wagged.mean() == pytest.approx(1)
    assert (wagged.std(), np.median(wagged)) == pytest.approx((1, np.log(2)), abs=0.05)
    pasted = uw.BaggingRegressor(bootstrap=False, max_samples=0.25).fit(*friedman(100))
    assert all(len(rows) == len(set(rows)) == 25 for rows in pasted.estimators_samples_)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("repeats", [False, True])
def test_members_take_their_own_columns(convert, repeats):
    X, y = friedman(200)
    model = uw.BaggingRegressor(max_features=4, bootstrap_features=repeats, random_state=0).fit(convert(X), y)
    said = [
        member.predict(X[:, columns])
        for member, columns in zip(model, model.estimators_features_, strict=True)
    ]
    np.testing.assert_allclose(model.predict(X), np.mean(said, axis=0))
    for each, rows in zip(said, model.estimators_samples_, strict=True):
        np.testing.assert_allclose(each[rows], y[rows])
    assert any(len(set(columns)) < 4 for columns in model.estimators_features_) == repeats


@pytest.mark.parametrize("n_classes", [2, 4])
def test_tied_and_unanimous_votes_are_exact(n_classes):
    X, y = awkward(1, 2000, n_classes)
    model = uw.RandomForestClassifier(10, random_state=0).fit(X[:300], y[:300])
    votes = sum(member.predict(X)[:, None] == np.arange(n_classes) for member in model)
    assert (model.predict(X) == votes.argmax(axis=1)).all()
    assert (model.predict_proba(X)[votes == 10] == 1).all() and (
        model.predict_proba(X)[votes == 0] == 0
    ).all()


@pytest.mark.parametrize("model", MODELS[3:])
@pytest.mark.parametrize("offset, scale", [(2.0**30, 1), (0, 2.0**-700), (0, 2.0**700)])
def test_targets_may_have_any_offset_and_scale(model, offset, scale, tmp_path):
    X, y = friedman(200)
    model, y = clone(model), np.round(y * 64) / 64
    plain = clone(model).fit(X, y).predict(X)
    model.fit(X, offset + y * scale).save(tmp_path / "model")
    found = (uw.load(tmp_path / "model").predict(X) - offset) / scale
    np.testing.assert_allclose(found, plain, atol=1 if offset and hasattr(model, "n_stages_") else 1e-5)


def test_apply_gives_each_trees_node():
    X, y = friedman(100)
    model = uw.RandomForestRegressor(4).fit(X, y)
    np.testing.assert_array_equal(model.apply(X).T, [tree.apply(X) for tree in model])


def test_counts_are_never_predicted_below_zero():
    X, y = friedman(300)
    assert uw.RandomForestRegressor(7, random_state=0).fit(X, np.maximum(y - 11, 0)).predict(X).min() == 0


@pytest.mark.parametrize("model", MODELS)
def test_threads_sparse_input_and_files_change_nothing(model, tmp_path):
    X, y = awkward(2, 3000, 3)
    expected = outputs(clone(model).set_params(n_jobs=1).fit(X, y), X)
    model = clone(model).set_params(n_jobs=2).fit(X, y)
    model.save(tmp_path / "model")
    for same in model, uw.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(outputs(same, X), expected)
    np.testing.assert_array_equal(outputs(model, sparse.csr_array(X)), expected)
    assert clone(model).fit(sparse.csr_array(X), y).score(X, y) == pytest.approx(model.score(X, y), abs=0.02)


@pytest.mark.parametrize(
    "model",
    [*MODELS, uw.BaggingClassifier(max_features=2, bootstrap_features=True, n_estimators=30, random_state=0)],
)
def test_frames_with_text_and_gaps(model, capsys):
    X = pd.DataFrame({"size": [1, 2, np.nan, np.nan] * 30, "colour": list("abc") * 40})
    y = (X["size"].isna() | (X["colour"] == "b")).to_numpy(int)
    model = clone(model).set_params(verbose=1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)
    assert "Bagging" in capsys.readouterr().err and model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", [uw.RandomForestClassifier, uw.BaggingRegressor])
def test_warm_start_equals_one_fit(kind, tmp_path):
    X, y = awkward(3, n_classes=3)
    kind(n_estimators=7, warm_start=True, random_state=0).fit(X, y).save(tmp_path / "model")
    warm = uw.load(tmp_path / "model").set_params(n_estimators=30, oob_score=True).fit(X, y)
    whole = kind(n_estimators=30, oob_score=True, random_state=0).fit(X, y)
    np.testing.assert_allclose(outputs(warm, X), outputs(whole, X), atol=1e-12)
    assert warm.oob_score_ == pytest.approx(whole.oob_score_)
    with pytest.raises(ValueError, match="same rows"):
        warm.set_params(n_estimators=31).fit(X[::-1], y[::-1])
    with pytest.raises(ValueError, match="columns, categories and classes"):
        warm.fit(X[:, :3], y)
    assert len(warm) == 30 and len(warm.set_params(oob_score=False).fit(X[:200], y[:200])) == 31


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {1: 9}])
def test_class_weights_even_out_the_classes(class_weight):
    X, y = np.zeros((1000, 1)), np.arange(1000) % 10 == 0
    model = uw.RandomForestClassifier(20, class_weight=class_weight, random_state=0).fit(X, y.astype(int))
    assert model.predict_proba(X[:1])[0] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "model, complaint",
    [
        (uw.BaggingRegressor(sampling="wagging", oob_score=True), "bootstrap samples"),
        (uw.BaggingRegressor(sampling="wagging", max_samples=5), "every row"),
        (uw.BaggingRegressor(bootstrap=False, max_samples=51), "at most 50"),
        (uw.BaggingRegressor(max_features=11), "10 feature"),
        (uw.RandomForestRegressor(bootstrap=False, max_samples=0.5), "bootstrap=False"),
        (uw.RandomForestRegressor(criterion="poisson"), "criterion"),
    ],
)
def test_conflicting_parameters_are_refused(model, complaint):
    with pytest.raises(ValueError, match=complaint):
        model.fit(*friedman(50))


@pytest.mark.parametrize(
    "name, value", [("n_rows", -1), ("n_columns", 99), ("weights", np.ones(3)), ("method", "x")]
)
def test_damaged_draws_are_refused(name, value, tmp_path):
    model = uw.BaggingRegressor().fit(*friedman(50))
    model._facts["draws"][name] = value
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="bad"):
        uw.load(tmp_path / "model")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_the_fit_and_its_threads(n_jobs, monkeypatch):
    grown, shares = [], trees.class_shares

    def interrupting(masses):
        grown.append(masses)
        if len(grown) == 3:
            _thread.interrupt_main()
        return shares(masses)

    monkeypatch.setattr(trees, "class_shares", interrupting)
    model, before = uw.RandomForestClassifier(5000, n_jobs=n_jobs), set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        model.fit(*awkward(0, 5000))
    for thread in set(threading.enumerate()) - before:  # the pool cannot join one that was just starting
        thread.join(10)
    assert len(grown) < 20 and set(threading.enumerate()) <= before and not hasattr(model, "classes_")


def test_iterated_bagging_follows_its_definition():
    X, y = friedman(300)
    X, tree = X[:, :1], DecisionTreeRegressor(max_depth=1)
    y = y + 30 * np.sin(6 * X[:, 0])
    model = uw.IteratedBaggingRegressor(tree, n_estimators=25, max_stages=5, random_state=4).fit(X, y)
    sampler = Sampler(BOOTSTRAP, 4, 300, 300, None, 1, 1)
    expected, errors = iterated_bagging(
        tree, X, y, np.array([sampler.draw(k).weights for k in range(125)]), 25
    )
    np.testing.assert_allclose(model.predict(X), expected)
    np.testing.assert_allclose(model.history_["oob_rmse"] ** 2, errors)
    plain = uw.BaggingRegressor(tree, 25, random_state=4).fit(X, y)
    np.testing.assert_allclose(next(model.staged_predict(X)), plain.predict(X))
    assert model.n_stages_ > 1 and len(model) == 25 * model.n_stages_


def test_friedman_1_as_published():
    errors = []
    for seed in range(8):
        X, y = friedman(2200, seed)
        model = uw.IteratedBaggingRegressor(random_state=seed).fit(X[:200], y[:200])
        errors.append([np.mean((stage - y[200:]) ** 2) for stage in model.staged_predict(X[200:])])
        assert model.stop_reason_ == "oob_error_rose"
    assert np.mean([(each[0], each[-1]) for each in errors], axis=0) == pytest.approx((6.3, 4.1), abs=0.5)
