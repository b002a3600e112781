"""One of our trees as a scikit-learn tree, for `estimators_`, `plot_tree` and `export_text`."""

from typing import Any

import numpy as np

from upweight.model.forest import LEAF, VotingTree


def as_sklearn_tree(member: VotingTree, n_features: int, classes: np.ndarray | None) -> Any:
    """A classifier over `classes`, whose leaves hold the class masses; or, without them, a regressor.

    It takes the encoded table, and rounds it to float32 as scikit-learn does.
    """
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
    from sklearn.tree._tree import NODE_DTYPE, Tree  # no public way builds a tree from arrays

    nodes = member.tree.nodes
    is_leaf, child = nodes["feature"] == LEAF, nodes["child"]
    sums, depths = np.zeros((len(nodes), member.sums.shape[1])), np.zeros(len(nodes), int)
    sums[is_leaf] = member.sums[child[is_leaf]]
    for index in np.flatnonzero(~is_leaf)[::-1]:
        sums[index] = sums[child[index]] + sums[child[index] + 1]
        depths[index] = 1 + depths[child[index] : child[index] + 2].max()
    weights = sums[:, 0] if classes is None else sums.sum(axis=1)
    means = sums / np.where(weights > 0, weights, 1)[:, None]

    records = np.zeros(len(nodes), NODE_DTYPE)
    records["left_child"] = np.where(is_leaf, -1, child)
    records["right_child"] = np.where(is_leaf, -1, child + 1)
    records["feature"] = np.where(is_leaf, -2, nodes["feature"])
    records["threshold"] = np.where(is_leaf, -2, nodes["threshold"])
    records["n_node_samples"], records["weighted_n_node_samples"] = nodes["count"], weights
    records["missing_go_to_left"] = nodes["missing_left"]
    if classes is None:
        estimator, values = DecisionTreeRegressor(), means[:, 1:2].copy()
        values[is_leaf, 0] = member.values[child[is_leaf], 0]
        records["impurity"] = np.maximum(0, means[:, 2] - means[:, 1] ** 2)
    else:
        estimator, values = DecisionTreeClassifier(), means[:, : len(classes)]
        estimator.classes_, estimator.n_classes_ = classes, len(classes)
        records["impurity"] = 1 - (means**2).sum(axis=1)
    estimator.max_depth = max(1, int(depths[0]))
    estimator.n_features_in_, estimator.max_features_, estimator.n_outputs_ = n_features, n_features, 1
    estimator.tree_ = Tree(n_features, np.array([values.shape[1]], np.intp), 1)
    state = {"max_depth": depths[0], "node_count": len(nodes), "nodes": records}
    estimator.tree_.__setstate__(state | {"values": np.ascontiguousarray(values[:, None, :])})
    return estimator
