"""Split search by brute force."""

import itertools

import numpy as np


def impurity(outputs, weights):
    """Weighted squared error about the mean. On class indicators this is the Gini impurity."""
    if not len(weights):
        return 0.0
    return (weights @ (outputs - weights @ outputs / weights.sum()) ** 2).sum()


def gain(outputs, weights, left):
    return impurity(outputs, weights) - sum(impurity(outputs[side], weights[side]) for side in (left, ~left))


def candidate_sides(values, is_category):
    missing, distinct = np.isnan(values), np.unique(values[~np.isnan(values)])
    if is_category:
        subsets = itertools.chain.from_iterable(
            itertools.combinations(distinct, size) for size in range(len(distinct) + 1)
        )
        lefts = [np.isin(values, subset) for subset in subsets]
    else:
        lefts = [values <= threshold for threshold in distinct]
    return [left | gaps for left in lefts for gaps in ([False, missing] if missing.any() else [False])]


def best_gain(X, outputs, weights, min_leaf=1, categorical=()):
    """None if no split is allowed."""
    sides = (left for j in range(X.shape[1]) for left in candidate_sides(X[:, j], j in categorical))
    allowed = (left for left in sides if min(left.sum(), (~left).sum()) >= min_leaf)
    return max((gain(outputs, weights, left) for left in allowed), default=None)


def goes_left(tree, node, X):
    values = X[:, node["feature"]]
    if node["set_at"] < 0:
        left = values <= node["threshold"]
    else:
        left = (
            np.unpackbits(tree.sets[node["set_at"] :], bitorder="little")[np.nan_to_num(values).astype(int)]
            == 1
        )
    return np.where(np.isnan(values), node["missing_left"] == 1, left)


def rows_by_node(tree, X):
    """For each node, its rows and its depth."""
    found = {0: (np.arange(len(X)), 0)}
    for index, node in enumerate(tree.nodes):
        if node["feature"] >= 0:
            rows, depth = found[index]
            left = goes_left(tree, node, X[rows])
            found[node["child"]], found[node["child"] + 1] = (rows[left], depth + 1), (rows[~left], depth + 1)
    return found
