import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB

import upweight as uw
from tests.explain.kinds import ADABOOST, KINDS, fitted, table
from tests.reference.ensembles import leaf_of
from tests.samples import SIX

FIVE = [[1, 2.1], [1.5, 1.6], [1.3, 1], [1, 1], [2, 1]], [1, 1, -1, -1, 1]


def test_five_points():
    traced = uw.trace(uw.AdaBoostClassifier(uw.DecisionStump(steps=10), target_error=0).fit(*FIVE), *FIVE)
    assert [" ".join(line.split()) for line in str(traced).splitlines()[3:]] == [
        "1 0.2 0.2 0.2 0.2 0.2 if x0 <= 1.3 then -1 else 1 0.200000 0.693147 0.800000 "
        "-0.6931 0.6931 -0.6931 -0.6931 0.6931 0.200000 0.800000",
        "2 0.5 0.125 0.125 0.125 0.125 if x1 <= 1 then -1 else 1 0.125000 0.972955 0.661438 "
        "0.2798 1.6661 -1.6661 -1.6661 -0.2798 0.200000 0.529150",
        "3 0.2857 0.0714 0.0714 0.0714 0.5 if x0 <= 0.9 then -1 else 1 0.142857 0.895880 0.699854 "
        "1.1757 2.562 -0.7702 -0.7702 0.6161 0.000000 0.370328",
    ]
    assert_allclose(traced.z, 2 * np.sqrt(traced.error * (1 - traced.error)))
    assert [each.predictions.tolist() for each in traced[::-1]] == [
        [1] * 5,
        [1, 1, -1, -1, -1],
        [-1, 1, -1, -1, 1],
    ]
    with pytest.raises(IndexError):
        traced[3]


def test_the_weights_of_six_after_round_one():
    traced = uw.trace(uw.AdaBoostClassifier(n_estimators=3).fit(*SIX), *SIX)
    for weights in (traced[0].weights_after, traced[1].weights, traced.weights[1]):
        assert_allclose(weights, [0.1, 0.1, 0.1, 0.1, 0.5, 0.1])


@pytest.mark.parametrize("kind", ADABOOST)
def test_the_replay_agrees_with_the_fits_own_record(kind):
    model, X, y = fitted(kind)
    traced = uw.trace(model, X, y)
    assert traced.matches_fit and not traced.notes
    assert_allclose(traced.train_error, model.history_["train_error"], atol=1e-12)
    assert_allclose(traced.weights.sum(axis=1), 1)
    if "logit" not in kind:
        assert_allclose(traced.error, model.history_["error"], atol=1e-12)
    if kind.startswith(("real", "gentle", "labels", "discrete-two")):
        assert_allclose(traced.z.cumprod(), model.history_["train_loss"])
    assert not (traced.bound < traced.train_error).any()


@pytest.mark.parametrize("kind", [kind for kind in ADABOOST if "-depth" in kind])
def test_each_tree_saw_the_weights_shown(kind):
    model, X, y = fitted(kind)
    ensemble = model._ensemble
    for each in uw.trace(model, X, y):
        for offset, weights in enumerate(each.weights.reshape(len(X), -1).T):
            member = ensemble.members[(each.number - 1) * ensemble.members_a_round + offset]
            seen = member.sums[:, 0] if "logit" in kind else member.sums.sum(axis=1)
            leaves = [leaf_of(member.tree, row) for row in ensemble.schema.encode(X)]
            assert_allclose(np.bincount(leaves, weights), seen / seen.sum(), atol=1e-9)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"class_weight": "balanced"},
        {"early_stopping": True},
        {"algorithm": "real", "class_weight": {1: 7}},
    ],
)
def test_the_weights_are_those_that_the_learner_was_given(parameters):
    given = []

    class Spy(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            given.append((X.copy(), sample_weight / sample_weight.sum()))
            return super().fit(X, y, sample_weight)

    X, y = load_breast_cancer(return_X_y=True)
    X, weights = X[:, :4], np.arange(len(y)) % 4
    model = uw.AdaBoostClassifier(Spy(), n_estimators=4, learning_rate=0.3, **parameters).fit(X, y, weights)
    for each, (rows, expected) in zip(uw.trace(model, X, y, weights), given, strict=False):
        assert_array_equal(X[each.rows], rows)
        assert_allclose(each.weights, expected, atol=1e-12)


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle", "logit"])
@pytest.mark.parametrize("subsample", [0.6, "balanced"])
def test_subsampled_fits_replay(algorithm, subsample):
    X, y = table("two")
    model = uw.AdaBoostClassifier(
        algorithm=algorithm, subsample=subsample, n_estimators=10, random_state=0
    ).fit(X, y)
    traced = uw.trace(model, X, y)
    assert traced.matches_fit
    assert "random part" in traced.notes[0]


def test_forgotten_sample_weights_are_noticed():
    model = uw.AdaBoostClassifier(n_estimators=3).fit(*SIX, [1, 2, 3, 1, 2, 3])
    with pytest.warns(UserWarning, match="not the weights that the fit used"):
        traced = uw.trace(model, *SIX)
    assert not traced.matches_fit and "sample_weight" in str(traced)


def test_later_changes_to_the_table_or_parameters_do_not_reach_the_trace():
    X = SIX[0].copy()
    traced = uw.trace(
        uw.AdaBoostClassifier(n_estimators=3).fit(X, SIX[1]).set_params(algorithm="logit"), X, SIX[1]
    )
    X[:] = 0
    assert_allclose(traced[1].weights, [0.1, 0.1, 0.1, 0.1, 0.5, 0.1])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("y", "rate"), [(SIX[1], 25), ([0, 0, 0, 1, 1, 1], 1), ([1] * 6, 1)])
def test_diverging_and_flawless_fits_stay_finite(y, rate):
    traced = uw.trace(uw.AdaBoostClassifier(learning_rate=rate).fit(SIX[0], y), SIX[0], y)
    assert traced.matches_fit and np.isfinite(traced.weights).all()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ADABOOST])
def test_other_ensembles_say_that_they_show_no_weights(kind):
    model, X, y = fitted(kind)
    traced = uw.trace(model, X, y)
    assert traced[0].weights is None and "AdaBoost only" in str(traced)
    misses = model.predict(X) != y if hasattr(model, "classes_") else (model.predict(X) - y) ** 2
    assert traced.train_error[-1] == pytest.approx(misses.mean())


def test_a_forest_so_far_is_the_mean_of_its_trees_so_far():
    model, X, y = fitted("forest-number")
    rounds = uw.trace(model, X, y)[:3]
    assert_allclose(rounds[2].score, np.mean([each.predictions for each in rounds], axis=0))


def test_a_model_from_scikit_learn_or_a_file_replays(tmp_path):
    from sklearn.ensemble import AdaBoostClassifier

    uw.from_sklearn(AdaBoostClassifier(n_estimators=3).fit(*SIX)).save(tmp_path / "model")
    traced = uw.trace(uw.load(tmp_path / "model"), *SIX)
    assert traced.matches_fit
    assert_allclose(traced[1].weights, [0.1, 0.1, 0.1, 0.1, 0.5, 0.1])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_unused_columns_change_nothing_but_the_names(store):
    wide = store(np.hstack([np.zeros((6, 40)), SIX[0]]))
    model, plain = (uw.AdaBoostClassifier(n_estimators=3).fit(X, SIX[1]) for X in (wide, SIX[0]))
    found, expected = uw.trace(model, wide, SIX[1]), uw.trace(plain, *SIX)
    assert found.rules == [rule.replace("x0", "x40") for rule in expected.rules]
    assert_array_equal(found.weights, expected.weights)
    assert_array_equal(list(model.staged_predict(wide)), list(plain.staged_predict(SIX[0])))
