import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import upweight as uw
from tests.explain.kinds import ADDITIVE, OTHERS, STUMPS, fitted, output, table
from tests.reference.shapley import for_shap_package, shapley
from tests.samples import SIX, awkward
from upweight.explain.expectation import output_of


def test_six():
    model = uw.AdaBoostClassifier(n_estimators=3).fit(*SIX)
    found, score = (
        uw.shap_values(model, SIX[0]),
        np.array([-0.6855, -0.6855, 0.7573, 0.7573, -0.5572, 0.6855]),
    )
    assert_allclose(found.base_values, score.mean(), atol=1e-4)
    assert_allclose(found.values[:, 0], score - score.mean(), atol=1e-4)


@pytest.mark.parametrize("kind", ADDITIVE)
def test_values_add_up_to_the_output(kind):
    model, X, _ = fitted(kind)
    X = X.replace({"colour": {"pink": "unseen"}})
    found = uw.shap_values(model, X)
    assert_allclose(found.base_values + found.values.sum(axis=1), output(model, X, found.method), atol=1e-10)
    assert not found.values[:, X.columns.get_loc("constant")].any()


@pytest.mark.parametrize(
    "kind", ["real-three-depth1", "discrete-two-depth3", "discrete-three-depth2", "forest-two"]
)
def test_categories_and_gaps_follow_the_definition(kind):
    model, X, _ = fitted(kind)
    found, slope = uw.shap_values(model, X), output_of(model._ensemble).slope
    for row in (0, np.flatnonzero(X["colour"].isna())[0]):
        expected = slope * shapley(model._ensemble, found.data[row])
        assert_allclose(found.values[row].reshape(expected.shape), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (uw.AdaBoostClassifier(n_estimators=30), 2),
        (uw.AdaBoostClassifier(n_estimators=10, max_depth=5), 4),
        (uw.RandomForestClassifier(n_estimators=5), 3),
        (uw.RandomForestRegressor(n_estimators=3, max_features=2), 300),
    ],
)
def test_agrees_with_the_shap_package(model, n_classes):
    import shap

    X, y = awkward(2, 300, n_classes)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(300, 12))])  # for paths with many features
    model.set_params(random_state=0).fit(X, y, 1 + np.arange(300) % 3)
    explainer = shap.TreeExplainer(for_shap_package(model._ensemble))
    expected, found = explainer.shap_values(X, check_additivity=False), uw.shap_values(model, X)
    _, slope, intercept = output_of(model._ensemble)
    assert_allclose(found.values, slope * expected, atol=1e-9)
    assert_allclose(found.base_values[0], slope * np.squeeze(explainer.expected_value) + intercept, atol=1e-9)


def test_the_background_is_the_users_weights():
    (X, y), weights = table("two"), np.random.default_rng(0).random(150)
    model = uw.AdaBoostClassifier(max_depth=2, n_estimators=10).fit(X, y, weights)
    assert uw.shap_values(model, X).base_values[0] == pytest.approx(
        np.average(model.decision_function(X), weights=weights)
    )


def test_many_thresholds_on_one_feature_and_a_leaf_that_no_row_reached():
    x = np.random.default_rng(0).random((2500, 1))
    steps = uw.GradientBoostingRegressor(max_depth=1, n_estimators=200).fit(x, np.sin(40 * x[:, 0]))
    assert len(uw.shape_functions(steps)["x0"].thresholds) > 48
    found = uw.shap_values(steps, x)
    assert_allclose(found.base_values + found.values[:, 0], steps.predict(x), atol=1e-12)
    X, y = [[1, 2.1], [1.5, 1.6], [1.3, 1], [1, 1], [2, 1]], [1, 1, -1, -1, 1]
    grid = uw.AdaBoostClassifier(uw.DecisionStump(steps=10), target_error=0).fit(X, y)
    found = uw.shap_values(grid, [[0, 0], *X])
    assert_allclose(found.base_values + found.values.sum(axis=1), grid.decision_function([[0, 0], *X]))


@pytest.mark.parametrize("depth", [1, 3])
def test_sparse_rows_and_threads_change_nothing(depth):
    X, y = awkward(3, 3000, gaps=False)
    model = uw.AdaBoostClassifier(max_depth=depth, n_jobs=1).fit(X, y)
    expected = uw.shap_values(model, X).values
    assert_array_equal(uw.shap_values(model.set_params(n_jobs=2), sparse.csr_array(X)).values, expected)
    assert uw.shap_values(model, sparse.csr_array(X[:0])).values.shape == (0, 6)


@pytest.mark.parametrize("kind", OTHERS)
def test_what_is_no_sum_of_trees_is_told_what_to_use(kind):
    model, X, _ = fitted(kind)
    with pytest.raises(ValueError, match="PermutationExplainer"):
        uw.shap_values(model, X)
    with pytest.raises(ValueError, match="partial_dependence"):
        uw.shape_functions(model)


def test_the_shap_package_plots_them():
    import matplotlib.pyplot as plt
    import shap

    model, X, _ = fitted("discrete-two-depth3")
    explanation = uw.shap_values(model, X).to_shap()
    row = int(np.flatnonzero(X["colour"] == "red")[0])
    ax = shap.plots.waterfall(explanation[row], show=False)
    assert "red = colour" in [label.get_text() for label in ax.get_yticklabels()]
    plt.close("all")
    model, X, _ = fitted("real-three-depth1")
    assert uw.shap_values(model, X).to_shap()[:, :, "mid"].values.shape == X.shape


@pytest.mark.parametrize("kind", STUMPS)
def test_shape_functions_rebuild_the_model(kind):
    model, X, _ = fitted(kind)
    shapes = uw.shape_functions(model)
    total = np.array([shapes.intercept] * len(X))
    for name, shape in shapes.items():
        for row, value in enumerate(X[name]):
            if value != value:
                total[row] += shape.missing
            else:
                step = shape.categories.index(value) if shape.categories else (value > shape.thresholds).sum()
                total[row] += shape.values[step]
    assert_allclose(total, output(model, X, shapes.method), atol=1e-10)


def test_deeper_trees_have_no_shape_functions():
    with pytest.raises(ValueError, match="max_depth=1"):
        uw.shape_functions(fitted("discrete-two-depth3")[0])


@pytest.mark.parametrize(("depth", "n_classes"), [(1, 2), (3, 3)])
def test_a_sparse_table_stores_only_the_columns_in_use(depth, n_classes):
    X, y = awkward(0, 200, n_classes)
    wide = sparse.hstack([sparse.csr_array((200, 300)), sparse.csr_array(X)], format="csr")
    model = uw.AdaBoostClassifier(n_estimators=5, max_depth=depth).fit(wide, y)
    found, expected = uw.shap_values(model, wide), uw.shap_values(model, wide.toarray())
    assert str(found) == str(expected) and "values" not in vars(found)
    assert found.stored_values.shape[1] <= X.shape[1] + 1
    assert_allclose(found.values, expected.values, atol=1e-15, strict=True)
    assert_allclose(found.stored_values, expected.values[:, found.stored_features], atol=1e-15)
