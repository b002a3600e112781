import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import upweight as uw
from tests.reference.averaging import multiboost
from tests.samples import SIX, awkward
from upweight.boosting import multiboost as rule


@parametrize_with_checks(
    [uw.MultiBoostClassifier(n_estimators=9)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "each row draws its own weight"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_members, sizes", [(3, [3]), (10, [4, 3, 3]), (100, [10] * 10)])
def test_sub_committees_are_near_equal(n_members, sizes):
    assert np.diff([0, *sorted(rule.committee_starts(n_members)), n_members]).tolist() == sizes


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "learner", [DecisionTreeClassifier(max_depth=1), DecisionTreeClassifier(max_depth=1, criterion="entropy")]
)
def test_it_is_adaboost_from_each_start(n_classes, learner, monkeypatch):
    X, y = awkward(0, n_classes=n_classes, gaps=False)
    X, starts, wag = X.astype(np.float32), [1.0 + np.arange(300) % 2 * 4], rule._wag

    def recording(rows, *args):
        wag(rows, *args)
        starts.append(rows.sample.weights.copy())

    monkeypatch.setattr(rule, "_wag", recording)
    model = uw.MultiBoostClassifier(learner, n_estimators=10, random_state=0).fit(X, y, starts[0])
    np.testing.assert_allclose(model.estimator_weights_, multiboost(learner, X, y, starts, [4, 3, 3]))
    draws = np.concatenate(starts[1:]) / np.tile(starts[0], 2)
    assert draws.std() / draws.mean() == pytest.approx(1, abs=0.15)
    votes = sum(
        vote * (member.predict(X)[:, None] == range(n_classes))
        for member, vote in zip(model, model.estimator_weights_, strict=True)
    )
    assert (model.predict(X) == votes.argmax(axis=1)).all()


def test_flawless_members_are_kept_and_force_a_restart():
    model = uw.MultiBoostClassifier(max_depth=None, n_estimators=3, random_state=0).fit(*SIX)
    np.testing.assert_allclose(model.estimator_weights_, np.log(1e10))
    assert (
        len({tuple(tree.tree_.value[0, 0]) for tree in model}) == 3 and model.stop_reason_ == "n_estimators"
    )


def test_members_no_better_than_chance_are_replaced_until_the_cap():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    model = uw.MultiBoostClassifier(max_depth=1, n_estimators=9, random_state=0).fit(X, y)
    assert len(model) == 9 and (model.estimator_errors_ < 0.5).all()
    hopeless = uw.MultiBoostClassifier(DummyClassifier(strategy="constant", constant=0), random_state=0)
    with pytest.raises(ValueError, match="no better than chance"):
        hopeless.fit(np.zeros((400, 1)), np.arange(400) > 20)


@pytest.mark.parametrize("learner", [None, GaussianNB(), KNeighborsClassifier(), uw.DecisionStump()])
def test_any_learner_repeatably(learner):
    X, y = awkward(1, 600, gaps=False)
    X = X[:, [0, 2, 5]]
    one, two = (
        uw.MultiBoostClassifier(learner, n_estimators=9, random_state=0, n_jobs=n).fit(X[:300], y[:300])
        for n in (1, 2)
    )
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert one.score(X[300:], y[300:]) > 0.6


def test_it_saves(tmp_path):
    X, y = awkward(2, n_classes=3)
    model = uw.MultiBoostClassifier(n_estimators=9).fit(X, y)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(uw.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
