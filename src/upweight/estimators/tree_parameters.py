"""From an estimator's parameters, or a scikit-learn tree's, to the limits of the built-in tree."""

import math
from typing import Any

from upweight.data.columns import is_position
from upweight.estimators.parameters import check_parameters
from upweight.trees.workspace import TreeLimits

_OWN_DEFAULTS = {
    "max_depth": "auto",
    "max_leaf_nodes": None,
    "min_samples_leaf": 1,
    "max_features": None,
    "max_bins": None,
}
_COVERED = {
    "max_depth",
    "max_leaf_nodes",
    "min_samples_leaf",
    "min_samples_split",
    "max_features",
    "random_state",
}


def tree_limits(holder: Any, shape: tuple[int, int], auto_depth: int | None) -> TreeLimits:
    """Read the tree parameters that `holder` has, for a table of this shape."""
    n_rows, n_features = shape
    depth, leaves, features = holder.max_depth, holder.max_leaf_nodes, holder.max_features
    if depth == "auto":
        depth = None if leaves else auto_depth
    if isinstance(features, str):
        features = int(math.sqrt(n_features) if features == "sqrt" else math.log2(n_features))
    elif features is not None and not is_position(features):
        features = int(features * n_features)
    min_leaf, min_split = (
        int(size) if is_position(size) else math.ceil(size * n_rows)
        for size in (holder.min_samples_leaf, getattr(holder, "min_samples_split", 2))
    )
    return TreeLimits(
        depth, leaves, min_leaf, max(2, min_split), None if features is None else max(1, features)
    )


def runs_on_engine(estimator: Any, *, classify: bool) -> bool:
    """Whether this is scikit-learn's own tree, with nothing set that the built-in tree lacks."""
    if not type(estimator).__module__.startswith("sklearn.tree"):  # spares others the import
        return False
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    plain = DecisionTreeClassifier() if classify else DecisionTreeRegressor()
    if type(estimator) is not type(plain):
        return False
    check_parameters(estimator, {})
    return all(
        name in _COVERED or repr(getattr(estimator, name)) == repr(value)
        for name, value in plain.get_params().items()
    )


def refuse_tree_parameters(model: Any, *, on_engine: bool) -> None:
    """With `estimator=` given, the model's own tree parameters would be ignored."""
    if not on_engine and not isinstance(getattr(model, "categorical_features", None), str | None):
        raise ValueError("categorical_features belongs to the built-in tree; this estimator= gets X as it is")
    for name, default in _OWN_DEFAULTS.items():
        if getattr(model, name, default) != default and not (name == "max_bins" and on_engine):
            raise ValueError(f"{name} belongs to the built-in tree, so it cannot be set beside estimator=")
