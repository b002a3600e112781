"""A converted model is scikit-learn's, and behaves as one of ours."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import upweight as uw
from tests.io.runtimes import assert_same, own_results, run_c, run_onnx
from tests.samples import SIX, awkward
from upweight.io.sklearn_import import unrounded


def classifier(n_classes, estimator=None, **settings):
    X, y = awkward(0, n_classes=n_classes, gaps=False)
    model = ensemble.AdaBoostClassifier(estimator, n_estimators=15, random_state=0, **settings)
    return model.fit(X, np.array(list("abcd"))[y], sample_weight=1 + np.arange(len(y)) % 3)


def regressor(estimator=None, **settings):
    X, y = awkward(0, n_classes=100, gaps=False)
    return ensemble.AdaBoostRegressor(estimator, n_estimators=15, random_state=0, **settings).fit(X, y / 7)


MODELS = {
    "stumps": lambda: classifier(2),
    "four classes": lambda: classifier(4, DecisionTreeClassifier(max_depth=3), learning_rate=0.5),
    "best first": lambda: classifier(3, DecisionTreeClassifier(max_leaf_nodes=9)),
    "entropy": lambda: classifier(
        3, DecisionTreeClassifier(max_depth=2, criterion="entropy", class_weight={"a": 2})
    ),
    "extra trees": lambda: classifier(2, ExtraTreeClassifier(max_depth=4)),
    "perfect": lambda: classifier(3, DecisionTreeClassifier()),
    "regressor": regressor,
    "medians": lambda: regressor(
        DecisionTreeRegressor(max_depth=4, criterion="absolute_error"), loss="square"
    ),
    "too weak": lambda: ensemble.AdaBoostRegressor(random_state=0).fit(np.ones((4, 6)), [0, 0, 10, 10]),
}


@pytest.fixture(scope="module", params=MODELS)
def pair(request):
    theirs = MODELS[request.param]()
    return theirs, uw.from_sklearn(theirs)


def rows_on_the_edges(theirs):
    """Fresh rows, and rows within float32's rounding of each threshold."""
    X = awkward(1, gaps=False)[0]
    parts, rng = [X], np.random.default_rng(0)
    for tree in (each.tree_ for each in theirs.estimators_):
        for feature, threshold in zip(tree.feature, tree.threshold, strict=True):
            if feature >= 0:
                parts.append(rng.choice(X, 9))
                parts[-1][:, feature] = threshold * (1 + 3e-8 * np.arange(-4, 5))
    return np.vstack(parts)


def test_the_results_are_scikit_learns(pair):
    theirs, ours = pair
    X = rows_on_the_edges(theirs)
    assert_same(own_results(ours, X), own_results(theirs, X))
    assert (ours.predict(sparse.csr_array(X)) == theirs.predict(X)).all()
    for found, expected in zip(ours.staged_predict(X), theirs.staged_predict(X), strict=True):
        assert (found == expected).all()
    if hasattr(theirs, "decision_function"):
        np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-12)


def test_the_attributes_are_scikit_learns(pair):
    theirs, ours = pair
    X = awkward(1, gaps=False)[0]
    assert len(ours) == len(theirs) and ours.learning_rate == theirs.learning_rate
    assert (ours.estimator_weights_ == theirs.estimator_weights_).all()
    assert (ours.estimator_errors_ == theirs.estimator_errors_).all()
    assert (ours[-1].predict(X) == theirs[-1].predict(X)).all()
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(theirs.feature_importances_)
    np.testing.assert_allclose(ours.feature_importances_, expected, atol=1e-12)


def test_it_saves_and_exports(pair, tmp_path):
    theirs, ours = pair
    ours.save(tmp_path / "model")
    loaded, X = uw.load(tmp_path / "model"), rows_on_the_edges(theirs)
    for run in (own_results, run_onnx, run_c):
        assert_same(run(loaded, X), own_results(theirs, X))


@pytest.mark.parametrize("name", ["stumps", "four classes", "entropy", "extra trees"])
def test_its_shap_values_add_up_to_scikit_learns_scores(name):
    theirs, X = MODELS[name](), awkward(1, gaps=False)[0]
    shap = uw.shap_values(uw.from_sklearn(theirs), X)
    np.testing.assert_allclose(
        shap.values.sum(axis=1) + shap.base_values, theirs.decision_function(X), atol=1e-9
    )


def test_thresholds_move_to_the_last_double_that_rounds_below():
    rng = np.random.default_rng(0)
    thresholds = rng.normal(size=2000) * 10.0 ** rng.integers(-50, 37, 2000)
    thresholds = np.concatenate([thresholds, thresholds.astype(np.float32), [0, 1, -1, 2.5]])
    moved = unrounded(thresholds)
    assert (moved.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(moved, np.inf).astype(np.float32) > thresholds).all()


def test_column_names_come_along():
    table = pd.DataFrame({"size": SIX[0][:, 0]})
    ours = uw.from_sklearn(ensemble.AdaBoostClassifier().fit(table, SIX[1]))
    assert ours.feature_names_in_.tolist() == ["size"] and ours.predict(table).tolist() == SIX[1].tolist()


def test_one_class(tmp_path):
    theirs = ensemble.AdaBoostClassifier().fit(SIX[0], ["only"] * 6)
    uw.from_sklearn(theirs).save(tmp_path / "model")
    assert_same(own_results(uw.load(tmp_path / "model"), SIX[0]), own_results(theirs, SIX[0]))


@pytest.mark.parametrize(
    ("name", "reason"),
    [("stumps", "n_estimators"), ("perfect", "perfect_fit"), ("too weak", "no_better_than_chance")],
)
def test_it_says_why_the_fit_stopped(name, reason):
    assert uw.from_sklearn(MODELS[name]()).stop_reason_ == reason


def test_what_cannot_be_converted_is_refused():
    with pytest.raises(TypeError, match=r"not sklearn.*RandomForestClassifier"):
        uw.from_sklearn(ensemble.RandomForestClassifier())
    with pytest.raises(NotFittedError):
        uw.from_sklearn(ensemble.AdaBoostClassifier())
    with pytest.raises(ValueError, match="not over LogisticRegression"):
        uw.from_sklearn(ensemble.AdaBoostClassifier(LogisticRegression(), n_estimators=2).fit(*SIX))


@pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(), reason="needs scikit-learn 1.10"
)
def test_trees_that_split_on_categories_are_refused():
    X = np.arange(60.0).reshape(-1, 1) % 6
    tree = DecisionTreeClassifier(max_depth=1, categorical_features=[0])
    with pytest.raises(ValueError, match="split on categories"):
        uw.from_sklearn(ensemble.AdaBoostClassifier(tree).fit(X, X[:, 0] % 2))
