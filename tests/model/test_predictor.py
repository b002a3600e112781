"""Look-ups, masks and walks all give the scores of a plain NumPy walk."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import upweight as uw
from tests.reference.trees import rows_by_node
from tests.samples import awkward
from upweight.compiled.team import Team
from upweight.model.ensemble import ensemble_of
from upweight.model.lookups import StepTables
from upweight.model.masks import MaskedTrees
from upweight.model.predictor import Predictor
from upweight.model.walk import add_trees


def plain_scores(forest, X, n_outputs):
    scores = np.zeros((len(X), n_outputs))
    for t in range(len(forest)):
        tree, columns, values, _ = forest[t]
        for index, (rows, _) in rows_by_node(tree, X).items():
            if tree.nodes[index]["feature"] < 0:
                leaf = tree.nodes[index]["child"]
                scores[rows, columns[leaf] : columns[leaf] + values.shape[1]] += values[leaf]
    return scores


@pytest.mark.parametrize("form", ["doubles", "singles", "sparse"])
@pytest.mark.parametrize("outputs", ["one", "one of many", "many"])
@pytest.mark.parametrize(("depth", "rounds"), [(1, 900), (5, 12)])
def test_every_way_agrees(form, outputs, depth, rounds):
    X, y = awkward(depth, 1500, 2 if outputs == "one" else 3)
    model = uw.AdaBoostClassifier(
        n_estimators=rounds, max_depth=depth, categorical_features=None if form == "sparse" else [5]
    )
    ensemble = ensemble_of(model.fit(X, y))
    forest, n_categories, n_outputs = ensemble.members, ensemble.schema.n_categories, len(ensemble.baseline)
    if outputs == "many":
        forest = replace(
            forest, columns=0 * forest.columns, values=np.random.default_rng(0).normal(size=forest.sums.shape)
        )
    X = awkward(9, 700)[0]
    on_first = forest.nodes["threshold"][forest.nodes["feature"] == 0][:300]
    X[: len(on_first), 0] = np.minimum(on_first, 9)
    X = X.astype(np.float32 if form == "singles" else float)
    expected = plain_scores(forest, X.astype(float), n_outputs)

    ways = [lambda *args: add_trees(forest, 0, len(forest), *args), MaskedTrees(forest, 6).add]
    ways += [Predictor(forest, n_categories, n_outputs).add]
    ways += [StepTables(forest, n_categories, n_outputs).add] if depth == 1 else []
    for add in ways:
        scores = np.zeros_like(expected)
        with Team(2) as team:
            add(sparse.csr_array(X) if form == "sparse" else X, scores, team)
        np.testing.assert_allclose(scores, expected, atol=1e-10)


def test_a_forest_without_splits():
    forest = ensemble_of(uw.AdaBoostClassifier().fit([[0], [1]], [1, 1])).members
    for way in (StepTables(forest, np.array([-1]), 1), MaskedTrees(forest, 1)):
        scores = np.zeros((70, 1))
        way.add(np.zeros((70, 1)), scores, Team())
        assert (scores == -1).all()
