"""A model's trees as the exporters want them: one table of splits, and one of leaves."""

from typing import NamedTuple

import numpy as np

from upweight.data.bins import starts_of
from upweight.model.ensemble import MEDIAN, Ensemble
from upweight.model.forest import LEAF, NODE, Forest
from upweight.model.running_median import HALF


class FlatTree(NamedTuple):
    """Split 0 is the root. A row in leaf l gets values[l, k] added to output targets[l, k], for each k."""

    splits: np.ndarray  # NODE records
    children: np.ndarray  # (splits, 2), left then right: a split's position, or ~l for leaf l
    sets: np.ndarray
    targets: np.ndarray
    values: np.ndarray


def flat_trees(ensemble: Ensemble) -> list[FlatTree]:
    """The outputs are the scores, less the baseline; for a median, each tree has an output of its own."""
    forest = ensemble.members
    if not isinstance(forest, Forest):
        raise ValueError(
            "Only models made of upweight's trees can be exported, and this one holds other estimators. "
            "Fit it with the built-in tree (estimator=None), or keep it with model.save."
        )
    return [_flatten(forest, index, ensemble.link == MEDIAN) for index in range(len(forest))]


def _flatten(forest: Forest, index: int, apart: bool) -> FlatTree:
    (nodes, sets), columns, values, _ = forest[index]
    # Zeros are left out: a forest's pure leaf speaks of one class, however many there are.
    leaves, lanes = np.nonzero(values)
    slots = np.arange(len(leaves)) - leaves.searchsorted(leaves)
    shape, said = (len(values), slots.max(initial=0) + 1), values[leaves, lanes]
    targets, values = np.zeros(shape, np.int64), np.zeros(shape)
    targets[leaves, slots], values[leaves, slots] = lanes, said
    targets += index if apart else columns[:, None]
    if len(nodes) == 1:  # onnxruntime misreads a tree without a split, so both sides of one get the leaf
        idle = np.zeros(1, NODE)
        idle["set_at"] = -1
        return FlatTree(idle, np.array([[~0, ~1]]), sets, targets.repeat(2, 0), values.repeat(2, 0))
    is_split = nodes["feature"] != LEAF
    places, splits = np.where(is_split, is_split.cumsum() - 1, ~nodes["child"]), nodes[is_split]
    return FlatTree(splits, places[splits["child"][:, None] + np.arange(2)], sets, targets, values)


def joined_children(trees: list[FlatTree]) -> tuple[np.ndarray, np.ndarray]:
    """The roots and the children when the trees' splits, and their leaves, are laid end to end."""
    roots = starts_of(np.array([len(tree.splits) for tree in trees]))
    first_leaves = starts_of(np.array([len(tree.values) for tree in trees]))
    children = [
        np.where(tree.children < 0, tree.children - first_leaf, tree.children + root)
        for tree, root, first_leaf in zip(trees, roots, first_leaves, strict=True)
    ]
    return roots, np.concatenate(children)


def joined_splits(trees: list[FlatTree]) -> np.ndarray:
    # Joining bytes is 50x quicker than concatenating record arrays.
    return np.frombuffer(bytearray().join(tree.splits.tobytes() for tree in trees), NODE)


def half_weight(ensemble: Ensemble) -> float:
    """The weight that must lie at or below the median, with the model's own allowance for rounding."""
    return float(HALF * ensemble.round_weights.sum())
