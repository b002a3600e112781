import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

import upweight as uw
from tests.samples import awkward


@pytest.mark.parametrize("learner", [Ridge(5.0), KNeighborsRegressor()])
def test_members_are_fits_to_the_drawn_rows_and_columns(learner):
    X, y = make_friedman1(100, random_state=0)
    model = uw.BaggingRegressor(learner, 30, max_features=0.5, oob_score=True, random_state=0).fit(X, y)
    draws = list(zip(model.estimators_samples_, model.estimators_features_, strict=True))
    said = np.array(
        [clone(learner).fit(X[rows][:, columns], y[rows]).predict(X[:, columns]) for rows, columns in draws]
    )
    np.testing.assert_allclose(model.predict(X), said.mean(axis=0))
    unseen = np.array([~np.isin(np.arange(100), rows) for rows, _ in draws])
    np.testing.assert_allclose(model.oob_prediction_, (said * unseen).sum(axis=0) / unseen.sum(axis=0))
    warm = (
        clone(model)
        .set_params(n_estimators=25, warm_start=True)
        .fit(X, y)
        .set_params(n_estimators=30)
        .fit(X, y)
    )
    np.testing.assert_allclose(warm.predict(X), model.predict(X))
    assert warm.oob_score_ == pytest.approx(model.oob_score_)


@pytest.mark.parametrize("sampling", ["bootstrap", "wagging"])
def test_probabilities_are_averaged_or_else_votes(sampling):
    X, y = awkward(0, n_classes=3, gaps=False)
    X, y = X[:, [0, 2]], np.array(list("abc"))[y]
    soft, hard = (
        uw.BaggingClassifier(learner, sampling=sampling).fit(X, y) for learner in (GaussianNB(), SVC())
    )
    np.testing.assert_allclose(
        soft.predict_proba(X), np.mean([member.predict_proba(X) for member in soft], axis=0)
    )
    votes = np.mean([member.predict(X)[:, None] == hard.classes_ for member in hard], axis=0)
    np.testing.assert_allclose(hard.predict_proba(X), votes)
    margins = [member.decision_function(X) for member in hard]
    np.testing.assert_allclose(hard.decision_function(X), np.mean(margins, axis=0))
    assert not hasattr(soft, "decision_function")
    assert len({member.theta_[0, 0] for member in soft}) == 10


def test_a_sample_of_one_class_and_a_pipeline_on_text():
    X, y = np.arange(8.0)[:, None], np.arange(8) == 7
    model = uw.BaggingClassifier(LogisticRegression(), 20, random_state=0).fit(X, y)
    assert any(7 not in rows for rows in model.estimators_samples_)
    assert model.predict_proba(X)[7, 1] > model.predict_proba(X)[0, 1]
    reader = uw.BaggingClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), random_state=0)
    assert reader.fit(["good film", "bad film"] * 10, [1, 0] * 10).predict(["good", "bad"]).tolist() == [1, 0]


def test_processes_and_files_change_nothing(tmp_path):
    X, y = awkward(0, gaps=False)
    X = pd.DataFrame(X[:, [0, 2, 3]], columns=list("abc"))
    one, two = (
        uw.BaggingClassifier(LinearSVC(), 4, max_features=2, n_jobs=n, random_state=0).fit(X, y)
        for n in (1, 2)
    )
    two.save(tmp_path / "model")
    np.testing.assert_array_equal(one.predict_proba(X), uw.load(tmp_path / "model").predict_proba(X))
    with pytest.raises(ValueError, match="max_bins belongs to the built-in tree"):
        one.set_params(max_bins=8).fit(X, y)


def test_iterated_bagging_lowers_any_learners_bias():
    X, y = make_friedman1(1200, noise=1, random_state=0)
    learner = DecisionTreeRegressor(max_depth=2, splitter="random")
    model = uw.IteratedBaggingRegressor(learner, n_estimators=15, max_stages=4, random_state=0).fit(
        X[:200], y[:200]
    )
    first, *_, last = (np.mean((stage - y[200:]) ** 2) for stage in model.staged_predict(X[200:]))
    assert last < 0.7 * first
