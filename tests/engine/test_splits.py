"""Every node of a grown tree holds the split that brute force finds."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import upweight as uw
from tests.reference import trees
from tests.samples import awkward
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.learners.tree import TreeLearner
from upweight.rows.memory import MemoryRows
from upweight.trees.workspace import TreeLimits


def grow(X, y, n_classes, weights, limits, search, categorical=None, bag=None, seed=0):
    data = Training.read(X, y, weights, categorical, classify=n_classes > 0)
    rows = MemoryRows(
        data.X, data.binned(None, Team()), data.y if n_classes else None, n_classes, weights, Team()
    )
    if not n_classes:
        rows.sample.targets[:] = y
    rows.choose_bag(bag)
    with pytest.MonkeyPatch.context() as patch:
        cutoff = {"histograms": 0, "mixed": 60, "direct": len(y) + 1}[search]
        patch.setattr("upweight.trees.workspace.Workspace._break_even", lambda *_: cutoff)
        return TreeLearner(rows, limits).fit(seed), rows


@pytest.mark.parametrize("search", ["histograms", "mixed", "direct"])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("form", ["plain", "sparse", "categories", "min_leaf", "bag", "sparse min_leaf bag"])
def test_each_node_has_the_best_split(search, n_classes, form):
    seed = len(search) + n_classes + len(form)
    X, y = awkward(seed, 240, n_classes or 50)
    rng = np.random.default_rng(seed)
    weights, min_leaf = rng.exponential(size=len(y)), 9 if "min_leaf" in form else 1
    categorical = [5] if form == "categories" and n_classes <= 2 else []
    bag = np.flatnonzero(rng.random(len(y)) < 0.7) if "bag" in form else None
    given = sparse.csr_array(X) if "sparse" in form else X
    fitted, rows = grow(given, y, n_classes, weights, TreeLimits(3, None, min_leaf), search, categorical, bag)

    outputs = np.eye(n_classes)[y] if n_classes else y[:, None].astype(float)
    for index, (inside, depth) in trees.rows_by_node(fitted.tree, X).items():
        node = fitted.tree.nodes[index]
        if node["feature"] < 0:
            assert (rows.leaves()[inside] == node["child"]).all()
        inside = inside if bag is None else np.intersect1d(inside, bag)
        assert (node["count"], node["cover"]) == (len(inside), pytest.approx(weights[inside].sum()))
        if depth == 3:
            continue
        best = trees.best_gain(X[inside], outputs[inside], weights[inside], min_leaf, categorical)
        if node["feature"] < 0:
            assert best is None or len(set(y[inside])) == 1
        else:
            found = trees.gain(
                outputs[inside], weights[inside], trees.goes_left(fitted.tree, node, X[inside])
            )
            assert found == pytest.approx(best, rel=1e-9) == node["gain"]


@pytest.mark.parametrize("search", ["histograms", "mixed", "direct"])
@pytest.mark.parametrize("n_leaves", [2, 7, 40])
def test_best_first_growth_matches_scikit_learn(search, n_leaves):
    rng = np.random.default_rng(n_leaves)
    X = rng.normal(size=(9000, 4)).astype(np.float32)
    y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=len(X)) / 4
    fitted, rows = grow(X, y, 0, None, TreeLimits(None, n_leaves, 5), search)
    theirs = DecisionTreeRegressor(max_leaf_nodes=n_leaves, min_samples_leaf=5).fit(X, y)
    np.testing.assert_allclose((fitted.sums[:, 1] / fitted.sums[:, 0])[rows.leaves()], theirs.predict(X))
    splits = fitted.tree.nodes[fitted.tree.nodes["feature"] >= 0]
    np.testing.assert_allclose(
        np.sort(splits["threshold"]), np.sort(theirs.tree_.threshold[theirs.tree_.feature >= 0])
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_nodes_summed_in_halves_match_scikit_learn(n_classes):
    X, y = awkward(0, 30_000, n_classes, gaps=False)
    X, tree = np.clip(X, -9, 9).round(1), DecisionTreeClassifier(max_depth=3)
    ours, theirs = (
        kind(tree, n_estimators=8).fit(X, y) for kind in (uw.AdaBoostClassifier, AdaBoostClassifier)
    )
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_, rtol=1e-9)


@pytest.mark.parametrize("search", ["histograms", "direct"])
def test_max_features_draws_every_feature_and_passes_over_constant_ones(search):
    X, y = awkward(0, gaps=False)
    limits = TreeLimits(1, max_features=1)
    roots = {grow(X, y, 2, None, limits, search, seed=seed)[0].tree.nodes["feature"][0] for seed in range(40)}
    assert roots == {0, 1, 2, 3, 5}


@pytest.mark.parametrize("search", ["histograms", "direct"])
def test_the_seed_settles_ties_between_features(search):
    X, y = awkward(0, gaps=False)
    twins = X[:, [0, 0, 0]]
    assert {
        grow(twins, y, 2, None, TreeLimits(1), search, seed=seed)[0].tree.nodes["feature"][0]
        for seed in range(20)
    } == {0, 1, 2}


def test_an_unlimited_tree_separates_distinct_rows():
    X, y = awkward(1, 3000, 5)
    fitted, rows = grow(X, y, 5, None, TreeLimits(None), "mixed", [5])
    assert (fitted.sums.argmax(axis=1)[rows.leaves()] == y).all()


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("max_features", [None, 12])
@pytest.mark.parametrize("scale", [1e-6, 1e3])
def test_deep_trees_on_word_counts_are_those_of_the_dense_table(n_classes, max_features, scale):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(300, 150)) * (rng.random((300, 150)) < 1.5 / np.arange(1, 151))
    y = rng.integers(n_classes, size=len(X)) if n_classes else rng.normal(size=len(X))
    weights, limits = scale * rng.exponential(size=len(y)), TreeLimits(None, max_features=max_features)
    bag = np.flatnonzero(rng.random(len(y)) < 0.8)
    stored, dense = (
        grow(given, y, n_classes, weights, limits, "direct", bag=bag)[0].tree.nodes
        for given in (sparse.csr_array(X), X)
    )
    for field in "feature", "threshold", "count":
        np.testing.assert_array_equal(stored[field], dense[field])
