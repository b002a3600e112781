"""The state of a growing tree, shared by the kernels of this package.

A tree grows in batches: search the newest nodes, pick those to split, divide their rows, and repeat.

Rows are summed in *cells*. For classes a cell holds the mass of each class, and then a row count if
`min_leaf` needs one. For a numeric target it holds the sums of w and wy, and then of wy² and 1 if exact
splits or `min_leaf` need them. A histogram is one cell for each bin of each feature.
"""

from typing import NamedTuple

import numpy as np

from upweight.compiled.jit import inlined, signed, view

# A node's totals are the mass of each class, or the sums of w, wy and wy², and then these columns.
GAPS, COVER, COUNT = -3, -2, -1  # rows that lacked the parent's feature; the user's weight; rows
N_TALLIES = 3

NO_SPLIT = -1.0  # a gain
NOT_DRAWN = -2.0  # the gain of a feature that max_features left out
UNSEEN = -1  # a direction for missing values, until the rows are divided
TIE = 1e-10  # gains this close, relatively, are equal: rounding must not pick the winner
UNLIMITED = 1 << 30

STATE = np.dtype(
    [
        # Fixed for the fit.
        ("n_classes", "i8"),  # 0 for a numeric target
        ("width", "i8"),  # of a cell
        ("max_depth", "i8"),
        ("max_leaves", "i8"),
        ("min_leaf", "i8"),
        ("min_split", "i8"),
        ("max_features", "i8"),
        ("histogram_rows", "i8"),  # smaller nodes are searched directly
        ("halved_rows", "i8"),  # a histogram of this many is summed in two halves
        # The newest nodes are [first_new, n_nodes).
        ("first_new", "i8"),
        ("n_nodes", "i8"),
        ("n_batch", "i8"),
        ("n_scanned", "i8"),
        ("n_direct", "i8"),
        ("n_pieces", "i8"),
        ("n_slots", "i8"),
        ("n_waiting", "i8"),
        ("n_leaves", "i8"),
    ]
)
GROWING_NODE = np.dtype(
    [
        ("gain", "f8"),
        ("threshold", "f8"),
        ("seed", "u8"),
        ("parent", "i8"),
        ("left", "i8"),  # 0 until it is divided; the right child follows
        ("depth", "i8"),
        ("slot", "i8"),  # of its histogram, or -1
        ("start", "i8"),  # its rows, in Sample.rows
        ("stop", "i8"),
        ("feature", "i8"),
        ("cut", "i8"),  # keys up to this go left
        ("missing_left", "i8"),
        ("below", "i8"),  # the nearest rows on each side of the cut, as key << 31 | row
        ("above", "i8"),
        ("accepted", "i8"),  # 1 if its split is part of the tree; -1 if best-first growth has only tried it
    ]
)
CANDIDATE = np.dtype([("gain", "f8"), ("cut", "i8"), ("missing_left", "i8")])

# Rows of Growth.lists, each a list of nodes.
BATCH, SCANNED, DIRECT, SLOT_HOLDERS, WAITING, SPARE = range(6)


class Growth(NamedTuple):
    state: np.ndarray  # one STATE record
    features: np.ndarray
    nodes: np.ndarray
    totals: np.ndarray  # a row for each node
    lists: np.ndarray
    histograms: np.ndarray  # a row for each slot; slot 0 is the root's
    candidates: np.ndarray  # the best split of each scanned node on each feature


class Sample(NamedTuple):
    """What a tree is fitted to. Of labels and targets, one is empty."""

    weights: np.ndarray
    labels: np.ndarray
    targets: np.ndarray
    cover: np.ndarray  # the user's weights; empty if all are 1
    bag: np.ndarray  # the rows that take part, rising
    rows: np.ndarray  # the bag, regrouped so that each node's rows lie together
    node_of: np.ndarray  # each row's deepest node; -1 outside the bag


class Changes(NamedTuple):
    """How the weights have moved since the root histogram was made."""

    scales: np.ndarray  # what each class was multiplied by; empty if the histogram must be made anew
    rows: np.ndarray  # those that moved in another way, listed from the start of their piece
    amounts: np.ndarray  # and how much they got beyond that
    counts: np.ndarray  # of such rows in each piece


@view
def rows_of(sample: Sample, node: np.record) -> np.ndarray:
    return sample.rows[node.start : node.stop] if node.depth else sample.bag


@inlined
def lies_in(sample: Sample, index: int, row: int | np.uint64) -> bool:
    """Whether a row is in one of the newest nodes. At the root, `node_of` may be the last tree's."""
    if index:
        return sample.node_of[row] == index
    return sample.bag.size == sample.weights.size or sample.node_of[row] >= 0


@inlined
def weight_of(totals: np.ndarray, n_classes: int) -> float:
    """The weight in a cell, or in a node's totals."""
    weight = totals[0]
    for k in range(1, n_classes):
        weight += totals[k]
    return weight


@inlined
def scramble(seed: np.uint64, number: int) -> np.uint64:
    """A random 64-bit number that depends on the arguments alone (SplitMix64)."""
    mixed = seed + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


@inlined
def draw_feature(order: np.ndarray, position: int, n_features: int, seed: np.uint64) -> int:
    """The next feature of a node's own shuffle, which is made only as far as it is read."""
    pick = position + signed(scramble(seed, -3 - position) % np.uint64(n_features - position))
    order[position], order[pick] = order[pick], order[position]
    return order[position]


@inlined
def put_back(order: np.ndarray, n_drawn: int) -> None:
    """Undo a shuffle, in the time that it took. Only the drawn features and their places have moved."""
    for position in range(n_drawn):
        if order[position] >= n_drawn:
            order[order[position]] = order[position]
        order[position] = position


@inlined
def wins_tie(seed: np.uint64, feature: int, rival: int) -> bool:
    return bool(scramble(seed, feature + 2) < scramble(seed, rival + 2))
