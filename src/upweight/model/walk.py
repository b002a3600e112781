"""Sending rows down trees one node at a time. It suits any tree and any table."""

import numpy as np

from upweight.compiled.jit import inner, kernel
from upweight.compiled.tasks import first_task, next_task, this_call
from upweight.compiled.team import Team
from upweight.data.matrix import Matrix, SparseRows, for_kernels, value_at
from upweight.model.forest import LEAF, Forest, Tree, goes_left

_BLOCK = 256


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
    for k in range(at.size):
        at[k], moving[k] = 0, k
    n_moving = at.size if nodes[0].feature != LEAF else 0
    while n_moving:
        n_still = 0
        for k in moving[:n_moving]:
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


@kernel
def _add_trees(
    seat: int,
    nodes: np.ndarray,
    sets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    X: np.ndarray | SparseRows,
    scores: np.ndarray,
    at: np.ndarray,
    moving: np.ndarray,
) -> None:
    n_tasks = (len(scores) + _BLOCK - 1) // _BLOCK
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * _BLOCK
        own, ends = scores[first : first + _BLOCK], at[first : first + _BLOCK]
        for t in range(len(starts) - 1):
            tree = nodes[starts[t, 0] :]
            descend(tree, sets[starts[t, 2] :], X, first, ends, moving[first:])
            for k in range(ends.size):
                leaf = np.uint64(starts[t, 1] + tree[np.uint32(ends[k])].child)
                row = own[k, np.uint32(columns[leaf]) :]
                for lane in range(values.shape[1]):
                    row[lane] += values[leaf, lane]
        task = next_task(seat, task, n_tasks)


def add_trees(forest: Forest, first: int, stop: int, X: Matrix, scores: np.ndarray, team: Team) -> None:
    """Add what trees [first, stop) say to each row's scores."""
    n_rows, starts = len(scores), forest.starts[first : stop + 1]
    at, moving = np.empty(n_rows, np.int32), np.empty(n_rows, np.uint32)
    seat = team.seat(5.0 * n_rows * (stop - first) if n_rows > _BLOCK else 0)
    _add_trees(
        seat,
        forest.nodes,
        forest.sets,
        forest.columns,
        forest.values,
        starts,
        for_kernels(X),
        scores,
        at,
        moving,
    )
