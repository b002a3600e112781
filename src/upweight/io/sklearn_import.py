"""One of scikit-learn's fitted trees as one of ours, sending every number the same way."""

from typing import Any

import numpy as np

from upweight.data.search import round_down
from upweight.model.forest import LEAF, NODE, Tree, VotingTree


def unrounded(thresholds: np.ndarray) -> np.ndarray:
    """scikit-learn asks if float32(x) <= t. This is the highest double x for which that holds."""
    below = round_down(thresholds, np.dtype(np.float32))
    halfway = (below.astype(float) + np.nextafter(below, np.inf)) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))


def classifier_member(estimator: Any, vote: float) -> VotingTree:
    """Each leaf gives the vote to the class that it predicts."""
    tree, leaves = _shape(estimator.tree_)
    shares = estimator.tree_.value[leaves, 0]
    verdicts, votes = shares.argmax(axis=1).astype(np.int32), np.full((len(leaves), 1), vote)
    masses = shares * estimator.tree_.weighted_n_node_samples[leaves, None]
    if shares.shape[1] > 2:
        return VotingTree(tree, verdicts, votes, masses)
    votes[verdicts == 0] *= -1  # two classes share one score
    return VotingTree(
        tree, np.zeros_like(verdicts), votes, np.pad(masses, [(0, 0), (0, 2 - shares.shape[1])])
    )


def regressor_member(estimator: Any) -> VotingTree:
    source = estimator.tree_
    tree, leaves = _shape(source)
    values, weights = source.value[leaves, 0], source.weighted_n_node_samples[leaves, None]
    moments = np.hstack([np.ones_like(values), values, values**2 + source.impurity[leaves, None]])
    return VotingTree(tree, np.zeros(len(leaves), np.int32), values, weights * moments)


def _shape(source: Any) -> tuple[Tree, np.ndarray]:
    """The tree with siblings side by side, and scikit-learn's node for each of its leaves."""
    splits = np.flatnonzero(source.children_left >= 0)
    children = np.column_stack([source.children_left[splits], source.children_right[splits]])
    order = np.append(0, children)
    is_leaf = source.children_left[order] < 0
    impurity = source.impurity * source.weighted_n_node_samples

    nodes = np.zeros(len(order), NODE)
    nodes["feature"], nodes["set_at"] = LEAF, -1
    nodes["feature"][splits], nodes["child"][splits] = source.feature[splits], 1 + 2 * np.arange(len(splits))
    nodes["threshold"][splits] = unrounded(source.threshold[splits])
    nodes["missing_left"][splits] = source.missing_go_to_left[splits]
    nodes["gain"][splits] = np.maximum(0, impurity[splits] - impurity[children].sum(axis=1))
    nodes["count"] = nodes["cover"] = source.n_node_samples  # its weights are boosted ones, not the user's
    nodes = nodes[order]
    nodes["child"][is_leaf] = np.arange(is_leaf.sum())
    return Tree(nodes, np.empty(0, np.uint8)), order[is_leaf]
