"""LogitBoost and gradient boosting follow their papers, wherever the rows live."""

import itertools

import numpy as np
import pytest

from tests.reference import newton as reference
from tests.reference import trees
from tests.samples import awkward
from upweight.boosting import losses
from upweight.boosting.logit import Logit
from upweight.boosting.newton import Stagewise
from upweight.boosting.quantiles import lower_quantiles
from upweight.compiled.team import Team
from upweight.data.quantile_bins import bin_by_edges, find_edges
from upweight.learners.tree import TreeLearner
from upweight.model.ensemble import softmax
from upweight.model.walk import find_nodes
from upweight.rows.memory import MemoryRows
from upweight.rows.sharded import LocalShards, ShardedRows
from upweight.trees.workspace import TreeLimits

N_ROWS, N_ROUNDS = 400, 12
N_CATEGORIES = np.array([-1, -1, -1, -1, -1, 5])
LAYOUTS = {"memory": [0, 400], "two shards": [0, 170, 400], "an empty shard": [0, 0, 400]}
REGRESSION_LOSSES = {
    "squared_error": losses.SquaredError(1.0),
    "absolute_error": losses.Pinball(1.0, 0.5, 2.0),
    "quantile": losses.Pinball(1.0, 0.9),
    "huber": losses.Huber(1.0, 0.9),
}
WEIGHTS = np.random.default_rng(0).exponential(size=N_ROWS)

pytestmark = pytest.mark.parametrize("layout", LAYOUTS)


def sorted_by_class(n_classes):
    """So that a shard lacks a class."""
    X, y = awkward(n_classes, N_ROWS, n_classes)
    return X[y.argsort()], np.sort(y)


def make_rows(layout, X, y):
    edges, shards = find_edges(X, N_CATEGORIES, 64, Team()), []
    for ends in itertools.pairwise(LAYOUTS[layout]):
        part = slice(*ends)
        table = bin_by_edges(X[part], N_CATEGORIES, edges, Team())
        shards.append(MemoryRows(X[part], table, y[part], 0, WEIGHTS[part], Team()))
    if layout == "memory":
        return shards[0]
    return ShardedRows(LocalShards(shards), shards[0].table.features, edges.thresholds, 0, Team())


def run(booster, X):
    """Our scores, and a `leaves_of` that checks that our trees were fitted to what the paper asks."""
    rounds = [booster.step(seed) for seed in range(N_ROUNDS)]

    def leaves(member):
        return member.tree.nodes["child"][find_nodes(member.tree, X, Team())]

    def leaves_of(t, k, targets, weights):
        tree = rounds[t].members[k].tree
        left = trees.goes_left(tree, tree.nodes[0], X)
        ratio = tree.nodes[0]["gain"] / trees.gain(targets[:, None], weights, left)
        assert ratio in (
            pytest.approx(1),
            pytest.approx(4),
        )  # we fit signs, which differ by 2, for slopes that differ by 1
        return leaves(rounds[t].members[k])

    steps = [[member.values[leaves(member), 0] for member in each.members] for each in rounds]
    return booster.baseline + np.sum(steps, axis=0).T, leaves_of


@pytest.mark.parametrize("limits", [TreeLimits(1), TreeLimits(None, 5, 10)])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_logitboost(layout, limits, n_classes):
    X, y = sorted_by_class(n_classes)
    rows = make_rows(layout, X, y)
    scores, leaves_of = run(Logit(rows, TreeLearner(rows, limits), n_classes, 0.8), X)
    expected = reference.logitboost(leaves_of, y, n_classes, N_ROUNDS, WEIGHTS, 0.8)
    np.testing.assert_allclose(softmax(scores), expected, rtol=1e-9)
    wrong = rows.total(MemoryRows.wrong_weights)
    assert len(wrong) == N_ROUNDS
    assert wrong[-1] == pytest.approx(WEIGHTS @ (expected.argmax(axis=1) != y))


@pytest.mark.parametrize(("loss", "n_classes"), [("log_loss", 2), ("log_loss", 4), ("exponential", 2)])
def test_gradient_boosting_of_classes(layout, loss, n_classes):
    X, y = sorted_by_class(n_classes)
    rows, kind = make_rows(layout, X, y), losses.LogLoss if loss == "log_loss" else losses.ExponentialLoss
    scores, leaves_of = run(Stagewise(rows, TreeLearner(rows, TreeLimits(3)), kind(n_classes), 0.3), X)
    expected = reference.boost_classes(leaves_of, loss, y, N_ROUNDS, WEIGHTS, 0.3)
    np.testing.assert_allclose(scores, expected, atol=1e-9)


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_gradient_boosting_of_numbers(layout, loss):
    X, y = sorted_by_class(40)
    y = y - 20 + np.random.default_rng(1).standard_t(2, N_ROWS)
    rows = make_rows(layout, X, y)
    learner = TreeLearner(rows, TreeLimits(None, 6))
    scores, leaves_of = run(Stagewise(rows, learner, REGRESSION_LOSSES[loss], 0.3), X)
    np.testing.assert_allclose(scores, reference.boost_regression(leaves_of, loss, y, N_ROUNDS, WEIGHTS, 0.3))


def targets_of(rows):
    return rows.y


@pytest.mark.parametrize("seed", range(4))
def test_quantiles_are_exact_for_any_doubles(layout, seed):
    rng = np.random.default_rng(seed)
    y = [
        rng.normal(size=N_ROWS) * 10.0 ** rng.integers(-300, 300, N_ROWS),
        rng.integers(-2, 3, N_ROWS) * 5e-324,
        1e9 + rng.integers(9, size=N_ROWS) * np.spacing(1e9),
        np.full(N_ROWS, -3.0),
    ][seed]
    rows = make_rows(layout, sorted_by_class(2)[0], y)
    for share in (0, 0.01, 0.5, 0.9, 1):
        found = lower_quantiles(rows, targets_of, np.array([share * WEIGHTS.sum()]))
        assert found == [reference.quantile(y, WEIGHTS, share)]
