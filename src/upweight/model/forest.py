"""Fitted trees as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from upweight.compiled.jit import inlined, signed

LEAF = -1
NODE = np.dtype(
    [
        ("threshold", "f8"),  # a number goes left if it is <= this
        ("gain", "f8"),  # the fall in weighted impurity
        ("cover", "f8"),  # the user's weight of the training rows here
        ("count", "i8"),  # and their number
        ("feature", "i4"),  # LEAF for a leaf
        ("child", "i4"),  # the left child, with the right one after it; for a leaf, its number in the tree
        ("set_at", "i4"),  # where the tree's `sets` hold the categories that go left, a bit each; or -1
        ("missing_left", "i4"),
    ]
)


class Tree(NamedTuple):
    """The shape of one tree. Children come after their parent."""

    nodes: np.ndarray
    sets: np.ndarray  # uint8


class VotingTree(NamedTuple):
    """A tree and what it says: a row in leaf l gets values[l] added to its scores, from columns[l] on."""

    tree: Tree
    columns: np.ndarray  # int32, a leaf each
    values: np.ndarray  # (leaves, 1), or (leaves, outputs) with every column 0
    sums: np.ndarray  # what the learner saw in each leaf: class masses, or the sums of w, wy and wy²


@dataclass(frozen=True, eq=False)
class Forest:
    """Many voting trees, end to end. Row t of `starts` says where tree t's nodes, leaves and sets begin."""

    nodes: np.ndarray
    sets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    sums: np.ndarray
    starts: np.ndarray  # (trees + 1, 3)

    @classmethod
    def of(cls, members: Sequence[VotingTree]) -> Self:
        trees, columns, values, sums = zip(*members, strict=True)
        nodes, sets = zip(*trees, strict=True)
        starts = np.zeros((len(members) + 1, 3), np.int64)
        for kind, parts in enumerate((nodes, columns, sets)):
            np.cumsum(list(map(len, parts)), out=starts[1:, kind])
        # Joining bytes is 50x quicker than concatenating record arrays.
        records = np.frombuffer(bytearray().join(part.tobytes() for part in nodes), NODE)
        return cls(records, *map(np.concatenate, (sets, columns, values, sums)), starts)  # type: ignore[call-arg]

    def __getstate__(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without what is cached

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> VotingTree:
        nodes, leaves, sets = map(slice, self.starts[index], self.starts[index + 1])
        tree = Tree(self.nodes[nodes], self.sets[sets])
        return VotingTree(tree, self.columns[leaves], self.values[leaves], self.sums[leaves])

    @cached_property
    def tree_of_node(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), np.diff(self.starts[:, 0]))

    @cached_property
    def mean_depth(self) -> float:
        """The nodes that a training row passes in a tree, on average."""
        counts = self.nodes["count"]
        return float(counts.sum(dtype=float) / max(1.0, counts[self.starts[:-1, 0]].sum(dtype=float)))

    def gains(self, n_features: int, tree_weights: np.ndarray | None) -> np.ndarray:
        """Each feature's share of the gain. With weights, each tree's own shares are averaged instead."""
        splits = np.flatnonzero(self.nodes["feature"] != LEAF)
        gains, owners = self.nodes["gain"][splits], self.tree_of_node[splits]
        if tree_weights is not None:
            per_tree = np.bincount(owners, gains, len(self))
            gains = gains * (tree_weights / np.where(per_tree > 0, per_tree, 1))[owners]
        shares = np.bincount(self.nodes["feature"][splits], gains, n_features).astype(float)
        return shares / (shares.sum() or 1)


@inlined
def in_set(sets: np.ndarray, set_at: int, category: int) -> bool:
    return sets[set_at + (category >> 3)] >> (category & 7) & 1 == 1


@inlined
def goes_left(node: np.record, sets: np.ndarray, value: float) -> bool:
    if np.isnan(value):
        return node.missing_left == 1
    if node.set_at >= 0:
        return in_set(sets, node.set_at, signed(value))
    return value <= node.threshold
