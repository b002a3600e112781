"""Other libraries' estimators as the base learner."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import upweight as uw
from tests.adaboost.test_drop_in import problem

pytestmark = pytest.mark.filterwarnings("ignore:Stopped after")


def reopened(model, folder, **options):
    model.save(folder / "model")
    return uw.load(folder / "model", **options)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("learner", [GaussianNB(), DecisionTreeClassifier(max_depth=1, criterion="entropy")])
def test_a_learner_that_ignores_the_weights_scale_gives_scikit_learns_model(learner, n_classes):
    X, y = problem(n_classes, 300)
    ours = uw.AdaBoostClassifier(learner, n_estimators=6, calibration=None).fit(X, y)
    theirs = AdaBoostClassifier(learner, n_estimators=6).fit(X, y)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(list(ours.staged_predict_proba(X)), list(theirs.staged_predict_proba(X)))
    assert_array_equal(ours[1].predict(X), theirs[1].predict(X))
    assert_allclose(getattr(ours, "feature_importances_", 0), getattr(theirs, "feature_importances_", 0))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_gentle_over_a_foreign_tree_equals_the_built_in_one(n_classes):
    X, y = problem(n_classes, 300)
    foreign, built_in = (
        uw.AdaBoostClassifier(learner, n_estimators=6, algorithm="gentle").fit(X, y).decision_function(X)
        for learner in (DecisionTreeClassifier(max_depth=1, ccp_alpha=1e-12), None)
    )
    assert_allclose(foreign, built_in, atol=1e-9)


@pytest.mark.parametrize(
    ("algorithm", "learner"),
    [
        ("discrete", SVC()),
        ("discrete", KNeighborsClassifier(7)),
        ("discrete", DecisionTreeClassifier(max_depth=2, criterion="entropy")),
        ("discrete", uw.AdaBoostClassifier(n_estimators=5)),
        ("real", LogisticRegression()),
        ("gentle", make_pipeline(SimpleImputer(), GaussianNB())),
        ("logit", LinearRegression()),
    ],
)
def test_it_learns_repeats_and_saves(algorithm, learner, tmp_path):
    X, y = problem(3, 200)
    model, again = (
        uw.AdaBoostClassifier(learner, n_estimators=3, algorithm=algorithm, random_state=0).fit(X, y)
        for _ in "12"
    )
    loaded = reopened(model, tmp_path)
    assert model.score(X, y) > 0.5
    assert_array_equal(again.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_the_users_own_frame(frame, tmp_path):
    columns = {"town": list("abcd") * 15, "age": np.arange(60.0)}
    X, y = frame(columns), np.isin(columns["town"], ["a", "d"])
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), (StandardScaler(), ["age"]))
    model = uw.AdaBoostClassifier(
        make_pipeline(encoder, LogisticRegression()), early_stopping=True, random_state=0
    )
    model = reopened(model.fit(X, y, np.arange(60) > 3), tmp_path)
    assert (model.score(X, y), model.feature_names_in_.tolist()) == (1, ["town", "age"])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame({"city": ["a"], "age": [1.0]}))


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_a_text_vectoriser_gets_the_texts(form):
    texts, y = ["good film", "so good", "bad film", "so bad"] * 10, [1, 1, 0, 0] * 10
    model = uw.AdaBoostClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), random_state=0)
    assert model.fit(form(texts), y).predict(form(["good", "very bad"])).tolist() == [1, 0]


def test_a_grid_search_reaches_nested_parameters():
    model = uw.AdaBoostClassifier(make_pipeline(StandardScaler(), SVC()), n_estimators=2, random_state=0)
    search = GridSearchCV(model, {"estimator__svc__C": [0.3, 30]}, cv=2).fit(*problem(2, 200))
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_estimator_[0][-1].get_params()["C"] == search.best_params_["estimator__svc__C"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (uw.AdaBoostClassifier(LinearRegression()), "needs a classifier"),
        (uw.AdaBoostClassifier(SVC(), algorithm="real"), "predict_proba"),
        (uw.AdaBoostClassifier(GaussianNB(), algorithm="logit"), "needs a regressor"),
        (uw.AdaBoostClassifier(uw.DecisionStump(), algorithm="logit"), "needs a regressor"),
        (uw.AdaBoostClassifier(GaussianNB(), max_bins=9), "max_bins"),
        (uw.AdaBoostClassifier(GaussianNB(), categorical_features=[0]), "categorical_features"),
        (uw.AdaBoostRegressor(uw.DecisionStump()), "must be a regressor"),
    ],
)
def test_an_unsuitable_learner_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [0, 1])


def test_a_model_that_could_not_be_opened_is_not_saved(tmp_path):
    learner = make_pipeline(FunctionTransformer(lambda X: X**3), GaussianNB())
    model = uw.AdaBoostClassifier(learner, n_estimators=1, random_state=0).fit(*problem(2, 50))
    with pytest.raises(TypeError, match="lambda"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


class SignOfFirstColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (SignOfFirstColumn(), f"{__name__}.SignOfFirstColumn"),
        (RandomForestClassifier(2), "sklearn.tree._tree.Tree"),
    ],
)
def test_an_unknown_type_opens_only_when_trusted(learner, name, tmp_path):
    X = np.array([[-2], [-1], [1], [2]] * 5)
    model = uw.AdaBoostClassifier(learner, random_state=0).fit(X, [0, 0, 1, 1] * 5)
    with pytest.raises(ValueError, match=f"trusted=.*{name}"):
        reopened(model, tmp_path)
    assert_array_equal(reopened(model, tmp_path, trusted=[name]).predict(X), model.predict(X))


@pytest.mark.parametrize("field", ["children_right", "feature"])
def test_a_damaged_foreign_tree_is_refused(field, tmp_path):
    model = uw.AdaBoostClassifier(DecisionTreeClassifier(criterion="entropy"), n_estimators=1).fit(
        *problem(2, 50)
    )
    getattr(model[0].tree_, field)[0] = 10_000
    with pytest.raises(ValueError, match="out of place"):
        reopened(model, tmp_path)


@pytest.mark.parametrize("subsample", [1.0, 0.3])
@pytest.mark.parametrize("algorithm", ["discrete", "real"])
def test_the_learner_still_refuses_a_gap_or_a_bad_parameter(algorithm, subsample):
    X, y = np.arange(40.0)[:, None], np.arange(40) // 5 % 2
    model = uw.AdaBoostClassifier(GaussianNB(), algorithm=algorithm, subsample=subsample, random_state=0)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.where(X == 7, np.nan, X), y)
    with pytest.raises(ValueError, match="var_smoothing"):
        model.set_params(estimator__var_smoothing=-1).fit(X, y)
