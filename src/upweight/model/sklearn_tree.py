"""One of our trees as a scikit-learn tree, for `estimators_`, `plot_tree` and `export_text`."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import tree
from sklearn.tree._tree import NODE_DTYPE, Tree  # no public way builds a tree from arrays

from upweight.compiled.jit import kernel
from upweight.compiled.team import Team
from upweight.data.columns import NUMBER
from upweight.data.schema import Schema
from upweight.model import forest
from upweight.model.forest import LEAF, VotingTree
from upweight.model.walk import find_nodes

_NO_CHILD, _UNDEFINED = -1, -2  # scikit-learn's marks in a leaf


class _ReadsTables(tree.BaseDecisionTree):
    """Takes a table with text or dates as the model does, and plain numbers as scikit-learn does."""

    _origin: tuple[Schema, forest.Tree] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
        self._origin = None
        return super().fit(X, y, sample_weight, check_input)

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        if self._origin is None or _is_numeric(X):
            return super().apply(X, check_input)
        schema, shape = self._origin
        return find_nodes(shape, schema.encode(X), Team()).astype(np.intp)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        is_plain = self._origin is None or _is_numeric(X)
        return super().decision_path(X if is_plain else self._origin[0].encode(X), check_input)  # type: ignore[index]


class DecisionTreeClassifier(_ReadsTables, tree.DecisionTreeClassifier):
    def predict_proba(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.tree_.value[self.apply(X, check_input), 0]

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.classes_[self.predict_proba(X, check_input).argmax(axis=1)]


class DecisionTreeRegressor(_ReadsTables, tree.DecisionTreeRegressor):
    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.tree_.value[self.apply(X, check_input), 0, 0]


def _is_numeric(X: Any) -> bool:
    return sparse.issparse(X) or np.asarray(X).dtype.kind in "biuf"


@kernel
def _fill_records(
    nodes: np.ndarray, leaf_sums: np.ndarray, records: np.ndarray, sums: np.ndarray, heights: np.ndarray
) -> None:
    """From the leaves up: each node's record, the sums of the leaves below it, and the longest way down."""
    for at in range(len(nodes) - 1, -1, -1):
        node, record, is_leaf = nodes[at], records[at], nodes[at].feature == LEAF
        left, right = node.child, node.child + 1
        for k in range(sums.shape[1]):
            sums[at, k] = leaf_sums[node.child, k] if is_leaf else sums[left, k] + sums[right, k]
        heights[at] = 0 if is_leaf else 1 + max(heights[left], heights[right])
        record.left_child = _NO_CHILD if is_leaf else left
        record.right_child = _NO_CHILD if is_leaf else right
        record.feature = _UNDEFINED if is_leaf else node.feature
        record.threshold = _UNDEFINED if is_leaf else node.threshold
        record.n_node_samples, record.missing_go_to_left = node.count, node.missing_left


def as_sklearn_tree(member: VotingTree, schema: Schema, classes: np.ndarray | None, said: np.ndarray) -> Any:
    """A classifier over `classes`, whose leaves hold the class masses; or, without them, a regressor.

    `said` is each leaf's prediction: a value, or the position of one of its heaviest classes.
    """
    nodes, n_features = member.tree.nodes, len(schema.kinds)
    records, heights = np.zeros(len(nodes), NODE_DTYPE), np.empty(len(nodes), np.int64)
    sums = np.empty((len(nodes), member.sums.shape[1]))
    _fill_records(nodes, member.sums, records, sums, heights)
    weights = records["weighted_n_node_samples"] = sums[:, 0] if classes is None else sums.sum(axis=1)
    means = np.divide(sums, np.where(weights > 0, weights, 1)[:, None], out=sums)  # they may be gigabytes
    ends, depth = np.flatnonzero(nodes["feature"] == LEAF), int(heights[0])
    said = said[nodes["child"][ends]]

    is_plain = schema.kinds.count(NUMBER) == n_features
    estimator: Any
    if classes is None:
        estimator = (tree.DecisionTreeRegressor if is_plain else DecisionTreeRegressor)()
        values = means[:, 1:2].copy()
        values[ends, 0] = said
        records["impurity"] = np.maximum(0, means[:, 2] - means[:, 1] ** 2)
    else:
        estimator = (tree.DecisionTreeClassifier if is_plain else DecisionTreeClassifier)()
        estimator.classes_, estimator.n_classes_, values = classes, len(classes), means[:, : len(classes)]
        records["impurity"] = 1 - np.einsum("ij,ij->i", means, means)
        # Where classes tie to within rounding, the one that got the vote must come out on top.
        heaviest = means.argmax(axis=1)[ends]
        means[ends, said] = means[ends, heaviest] * np.where(heaviest == said, 1, 1 + 1e-15)
    if not is_plain:
        estimator._origin = schema, member.tree
    estimator.max_depth = max(1, depth)
    estimator.n_features_in_, estimator.max_features_, estimator.n_outputs_ = n_features, n_features, 1
    shape = [n_features, np.array([values.shape[1]], np.intp), 1]
    if "split_kind" in NODE_DTYPE.names:  # from scikit-learn 1.10, whose trees can split on categories
        records["split_kind"][ends], estimator.is_categorical_ = _NO_CHILD, None
        shape.append(np.full(n_features, -1, np.intp))
    estimator.tree_ = Tree(*shape)
    state = {"max_depth": depth, "node_count": len(nodes), "nodes": records}
    estimator.tree_.__setstate__(state | {"values": np.ascontiguousarray(values[:, None, :])})
    return estimator
