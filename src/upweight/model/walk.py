"""Sending rows down trees one node at a time. It suits any tree and any table."""

from typing import Any

import numpy as np

from upweight.compiled.jit import inner, kernel
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data.matrix import Matrix, SparseRows, for_kernels, value_at
from upweight.model.forest import LEAF, Forest, Tree, goes_left

_BLOCK = 256
_SPREAD_CELLS = 1 << 15  # sparse rows are made dense a few at a time


_Trees = tuple[np.ndarray, ...]  # nodes, sets, columns, values, starts


@inner
def descend(
    nodes: np.ndarray,
    sets: np.ndarray,
    X: np.ndarray | SparseRows,
    first: int,
    at: np.ndarray,
    moving: np.ndarray,
) -> None:
    """at[k] = the last node of row first + k. Rows go down a level together, so their waits overlap."""
    root, n_moving = nodes[0], 0
    if root.feature == LEAF:
        for k in range(at.size):
            at[k] = 0
        return
    for k in range(at.size):
        at[k] = child = root.child + (not goes_left(root, sets, value_at(X, first + k, root.feature)))
        moving[np.uint64(n_moving)] = k
        n_moving += nodes[np.uint64(child)].feature != LEAF
    while n_moving:
        n_still = 0
        for turn in range(n_moving):
            k = moving[turn]
            node = nodes[np.uint32(at[k])]
            child = node.child + (not goes_left(node, sets, value_at(X, first + k, node.feature)))
            at[k], moving[np.uint64(n_still)] = child, k
            n_still += nodes[np.uint64(child)].feature != LEAF
        n_moving = n_still


@kernel
def _find_nodes(
    seat: int, tree: Tree, X: np.ndarray | SparseRows, found: np.ndarray, moving: np.ndarray
) -> None:
    n_tasks = (found.size + _BLOCK - 1) // _BLOCK
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * _BLOCK
        descend(tree.nodes, tree.sets, X, first, found[first : first + _BLOCK], moving[first:])
        task = next_task(seat, task, n_tasks)


def find_nodes(tree: Tree, X: Matrix, team: Team, found: np.ndarray | None = None) -> np.ndarray:
    """The node at which each row ends."""
    found = np.empty(X.shape[0], np.int32) if found is None else found
    _find_nodes(team.seat(5 * len(found)), tree, for_kernels(X), found, np.empty(len(found), np.uint32))
    return found


@inner
def _spread(X: SparseRows, first: int, n_rows: int, dense: np.ndarray, keep: bool) -> None:
    """Copy some sparse rows into a dense block of zeros, or wipe them from it."""
    for k in range(n_rows):
        for at in range(X.starts[first + k], X.starts[first + k + 1]):
            dense[k, X.columns[at]] = X.values[at] if keep else 0


@inner
def _add_block(trees: _Trees, X: np.ndarray, first: int, scores: np.ndarray, work: np.ndarray) -> None:
    """A tree at a time over all the block's rows, so that a large tree is fetched from memory once."""
    nodes, sets, columns, values, starts = trees
    for t in range(len(starts) - 1):
        tree = nodes[starts[t, 0] :]
        for start in range(0, len(scores), _BLOCK):
            own = scores[start : start + _BLOCK]
            ends = work[0, : len(own)]
            descend(tree, sets[starts[t, 2] :], X, first + start, ends, work[1])
            for k in range(ends.size):
                leaf = np.uint64(starts[t, 1] + tree[ends[k]].child)
                column = np.uint64(columns[leaf])
                if values.shape[1] == 1:
                    own[k, column] += values[leaf, 0]
                else:
                    for lane in range(values.shape[1]):
                        own[k, lane] += values[leaf, lane]


@kernel
def _add_trees(
    seat: int,
    trees: _Trees,
    X: np.ndarray,
    stored: SparseRows | None,
    scores: np.ndarray,
    block: int,
    work: np.ndarray,
) -> None:
    """With `stored` rows, X is a block of zeros for each worker."""
    n_tasks, worker = (len(scores) + block - 1) // block, worker_of(seat)
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * block
        own = scores[first : first + block]
        if stored is None:
            _add_block(trees, X, first, own, work[worker])
        else:
            _spread(stored, first, len(own), X[worker * block :], True)
            _add_block(trees, X, worker * block, own, work[worker])
            _spread(stored, first, len(own), X[worker * block :], False)
        task = next_task(seat, task, n_tasks)


def add_trees(forest: Forest, first: int, stop: int, X: Matrix, scores: np.ndarray, team: Team) -> None:
    """Add what trees [first, stop) say to each row's scores."""
    n_rows, n_features = X.shape
    trees = (forest.nodes, forest.sets, forest.columns, forest.values, forest.starts[first : stop + 1])
    block, seat = n_rows or 1, 0
    if n_rows > _BLOCK:
        block = min(max(_BLOCK, 2 * len(forest.nodes) // len(forest)), -(-n_rows // team.size))
        seat = team.seat(2.5 * n_rows * (stop - first) * forest.mean_depth)
    n_workers = team.size if seat else 1
    dense: Any = for_kernels(X)
    stored = None
    if isinstance(dense, SparseRows):
        block = min(block, max(8, _SPREAD_CELLS // n_features))
        dense, stored = np.zeros((n_workers * block, n_features), X.dtype), dense
    _add_trees(seat, trees, dense, stored, scores, block, np.empty((n_workers, 2, _BLOCK), np.uint32))
