"""What every kind of Rows must do."""

import numpy as np
import pytest

from tests.reference import trees
from tests.reference.samme import samme
from tests.samples import awkward
from upweight.boosting.calibration import temperature_from_training
from upweight.boosting.discrete import Discrete
from upweight.boosting.loop import Run, boost
from upweight.compiled.team import Team
from upweight.data.quantile_bins import bin_by_edges, find_edges
from upweight.learners.tree import TreeLearner
from upweight.model.walk import find_nodes
from upweight.rows.memory import MemoryRows
from upweight.rows.sharded import LocalShards, ShardedRows
from upweight.trees.workspace import TreeLimits

N_CATEGORIES = np.array([-1, -1, -1, -1, -1, 5])
LAYOUTS = {"memory": None, "two shards": [0, 170, 400], "an empty shard": [0, 0, 400]}
LIMITS = [TreeLimits(1), TreeLimits(3, None, 8), TreeLimits(None, 9)]


def sorted_by_class(n_classes):
    """So that a shard lacks a class."""
    X, y = awkward(n_classes, 400, n_classes)
    return X[y.argsort()], np.sort(y), np.random.default_rng(0).exponential(size=400)


def make_rows(layout, X, y, n_classes, weights):
    edges = find_edges(X, N_CATEGORIES, 64, Team())

    def part(rows):
        return MemoryRows(
            X[rows],
            bin_by_edges(X[rows], N_CATEGORIES, edges, Team()),
            y[rows],
            n_classes,
            weights[rows],
            Team(),
        )

    if LAYOUTS[layout] is None:
        return part(slice(None))
    shards = [part(slice(*ends)) for ends in zip(LAYOUTS[layout], LAYOUTS[layout][1:], strict=False)]
    return ShardedRows(LocalShards(shards), shards[0].table.features, edges.thresholds, n_classes, Team())


def run_samme(rows, n_classes, limits):
    run = Run()
    boost(Discrete(rows, TreeLearner(rows, limits), n_classes, 1.0), run, 25, seed=0)
    return run


def labels_as_targets(rows):
    rows.sample.targets[:] = rows.sample.labels
    rows.refresh()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_follows_samme_wherever_the_rows_live(layout, limits, n_classes):
    X, y, weights = sorted_by_class(n_classes)
    rows, in_memory = (make_rows(each, X, y, n_classes, weights) for each in (layout, "memory"))
    run = run_samme(rows, n_classes, limits)

    def predict_round(t, row_weights):
        member = run.rounds[t].members[0]
        leaves = member.tree.nodes["child"][find_nodes(member.tree, X, Team())]
        masses = np.zeros_like(member.sums)
        np.add.at(masses, (leaves, y), row_weights)
        np.testing.assert_allclose(member.sums, masses, atol=1e-12)
        return masses.argmax(axis=1)[leaves]

    alphas, votes = samme(predict_round, y, n_classes, 25, weights=weights)
    np.testing.assert_allclose(run.column("weight"), alphas, rtol=1e-9)
    np.testing.assert_allclose(run_samme(in_memory, n_classes, limits).column("weight"), alphas, rtol=1e-9)
    assert rows.total(MemoryRows.wrong_weights)[-1] == pytest.approx(weights @ (votes.argmax(axis=1) != y))
    assert temperature_from_training(rows, n_classes) == pytest.approx(
        temperature_from_training(in_memory, n_classes)
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("limits", LIMITS)
def test_a_regression_tree_reports_true_sums_and_gains(layout, limits):
    X, y, weights = sorted_by_class(40)
    rows = make_rows(layout, X, y, 0, weights)
    rows.each(labels_as_targets)
    tree, sums, _ = TreeLearner(rows, limits).fit(0)
    assert len(sums) >= 2
    for index, (inside, _) in trees.rows_by_node(tree, X).items():
        node = tree.nodes[index]
        if node["feature"] < 0:
            np.testing.assert_allclose(
                sums[node["child"]], [weights[inside] @ y[inside] ** power for power in range(3)]
            )
        else:
            assert node["gain"] == pytest.approx(
                trees.gain(y[inside, None], weights[inside], trees.goes_left(tree, node, X[inside]))
            )
