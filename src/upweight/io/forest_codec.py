"""A Forest as a part of a document. Kernels check no bounds, so reading one checks every index."""

from typing import Any

import numpy as np

from upweight.data.schema import Schema
from upweight.io.checks import checked_array, require
from upweight.model.forest import LEAF, NODE, Forest

# Spelled out, so that a change to the records in memory cannot change the format unnoticed.
_NODE_ARRAYS = {
    "threshold": "f8",
    "gain": "f8",
    "cover": "f8",
    "count": "i8",
    "feature": "i4",
    "child": "i4",
    "set_at": "i4",
    "missing_left": "i4",
}
_FOREST_ARRAYS = {
    "sets": ("u1", 1),
    "columns": ("i4", 1),
    "values": ("f8", 2),
    "sums": ("f8", 2),
    "starts": ("i8", 2),
}


def encode_forest(forest: Forest) -> dict[str, np.ndarray]:
    return {name: getattr(forest, name) for name in _FOREST_ARRAYS} | {
        name: forest.nodes[name].astype(dtype, copy=False) for name, dtype in _NODE_ARRAYS.items()
    }


def decode_forest(document: dict[str, Any], schema: Schema, n_outputs: int) -> Forest:
    nodes = np.zeros(len(checked_array(document["feature"], "feature", "i4", 1)), NODE)
    for name, dtype in _NODE_ARRAYS.items():
        field = checked_array(document[name], name, dtype, 1, finite=name != "threshold")
        require(len(field) == len(nodes) and not np.isnan(field).any(), f"bad {name}")
        nodes[name] = field
    forest = Forest(
        nodes, **{name: checked_array(document[name], name, *kind) for name, kind in _FOREST_ARRAYS.items()}
    )
    _check_sizes(forest, n_outputs)
    _check_shapes(forest)
    _check_splits(forest, schema)
    return forest


def _check_sizes(forest: Forest, n_outputs: int) -> None:
    starts, ends = forest.starts, [len(forest.nodes), len(forest.columns), len(forest.sets)]
    require(starts.shape[0] > 1 and starts.shape[1] == 3, "there are no trees")
    require(
        (starts[0] == 0) & (starts[-1] == ends) & (starts >= 0) & (starts <= ends),
        "the trees do not fill the arrays",
    )
    n_nodes, n_leaves, n_bytes = np.diff(starts, axis=0).T
    require((n_leaves > 0) & (n_nodes == 2 * n_leaves - 1) & (n_bytes >= 0), "a tree has impossible sizes")
    n_values = forest.values.shape[1]
    require(
        len(forest.values) == len(forest.sums) == len(forest.columns), "the leaves' arrays differ in length"
    )
    require(n_values in (1, n_outputs), "the leaves' values do not suit the classes")
    require((forest.columns >= 0) & (forest.columns <= n_outputs - n_values), "a leaf votes for no class")


def _check_shapes(forest: Forest) -> None:
    """Each node but a root has one parent, before it in its own tree; each leaf has its own number."""
    nodes, owners = forest.nodes, forest.tree_of_node
    first, stop, is_leaf = forest.starts[owners], forest.starts[owners + 1], nodes["feature"] == LEAF
    children = (first[:, 0] + nodes["child"])[~is_leaf]
    require(
        (children > np.flatnonzero(~is_leaf)) & (children + 1 < stop[~is_leaf, 0]), "a child is out of place"
    )
    reached = np.concatenate([forest.starts[:-1, 0], children, children + 1])
    require(np.bincount(reached, minlength=len(nodes)) == 1, "the nodes do not form trees")
    leaves = (first[:, 1] + nodes["child"])[is_leaf]
    require((leaves >= first[is_leaf, 1]) & (leaves < stop[is_leaf, 1]), "a leaf is out of place")
    require(np.bincount(leaves) == 1, "two leaves share a number")
    require(
        (nodes["cover"] >= 0) & (nodes["count"] >= 0) & (nodes["gain"] >= 0), "a node has negative statistics"
    )


def _check_splits(forest: Forest, schema: Schema) -> None:
    is_split = forest.nodes["feature"] != LEAF
    splits, n_bytes = (
        forest.nodes.compress(is_split),
        np.diff(forest.starts[:, 2])[forest.tree_of_node[is_split]],
    )
    require((splits["feature"] >= 0) & (splits["feature"] < len(schema.kinds)), "a split names no column")
    require(splits["missing_left"] >> 1 == 0, "a split has no side for missing values")
    n_categories, set_at = schema.n_categories[splits["feature"]], splits["set_at"]
    fits = (set_at >= 0) & (set_at + (n_categories + 7) // 8 <= n_bytes)
    require(np.where(n_categories >= 0, fits, set_at == -1), "a split's categories are out of place")
