"""Predicting with small trees: every split is put to 64 rows at once, and the answers are bit masks."""

from typing import NamedTuple

import numpy as np

from upweight.compiled.intrinsics import mask_at_most, mask_at_most_or_nan, set_where
from upweight.compiled.jit import inlined, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data.matrix import Matrix, SparseRows, for_kernels
from upweight.data.search import round_down
from upweight.model.blocks import BLOCK, aligned_zeros, load_block, number_used
from upweight.model.forest import LEAF, Forest, in_set

MOST_LEAVES = 256  # a leaf's number must fit a byte; and beyond this, walking is quicker
_WORDS = BLOCK // 64
_SPLIT = np.dtype([(name, "i4") for name in ("node", "position", "child", "set_at", "missing_left")])


class _Program(NamedTuple):
    splits: np.ndarray  # with features renumbered
    leaf_nodes: np.ndarray  # each leaf's node in its tree
    sets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    starts: np.ndarray
    used: np.ndarray
    positions: np.ndarray


class MaskedTrees:
    def __init__(self, forest: Forest, n_features: int) -> None:
        is_leaf, first = forest.nodes["feature"] == LEAF, forest.starts[forest.tree_of_node]
        nodes, numbers = forest.nodes[~is_leaf], np.arange(len(is_leaf)) - first[:, 0]
        used, positions = number_used(nodes["feature"], n_features)
        splits, leaf_nodes = np.empty(len(nodes), _SPLIT), np.empty(len(forest.columns), np.uint32)
        splits["node"], splits["position"] = numbers[~is_leaf], positions[nodes["feature"]]
        for name in ("child", "set_at", "missing_left"):
            splits[name] = nodes[name]
        leaf_nodes[(first[:, 1] + forest.nodes["child"])[is_leaf]] = numbers[is_leaf]
        self._program = _Program(
            splits, leaf_nodes, forest.sets, forest.columns, forest.values, forest.starts, used, positions
        )
        self._thresholds = {np.dtype(kind): round_down(nodes["threshold"], np.dtype(kind)) for kind in "fd"}

    def add(self, X: Matrix, scores: np.ndarray, team: Team) -> None:
        program, n_used = self._program, len(self._program.used)
        work = (
            aligned_zeros((team.size, n_used, BLOCK), X.dtype),
            np.zeros((team.size, n_used + 64), np.int32),
            aligned_zeros((team.size, 2 * MOST_LEAVES, _WORDS), np.uint64),
            aligned_zeros((team.size, BLOCK), np.uint8),
        )
        seat = team.seat(len(scores) * (0.06 * len(program.splits) + 0.4 * n_used))
        _add(seat, program, self._thresholds[X.dtype], for_kernels(X), scores, scores.ravel(), *work)


@inlined
def _mask_in_set(values: np.ndarray, sets: np.ndarray, split: np.record) -> np.uint64:
    mask = np.uint64(0)
    for k in range(64):
        left = (
            split.missing_left == 1 if np.isnan(values[k]) else in_set(sets, split.set_at, signed(values[k]))
        )
        mask |= np.uint64(left) << np.uint64(k)
    return mask


@inlined
def _put_splits(
    splits: np.ndarray,
    thresholds: np.ndarray,
    sets: np.ndarray,
    block: np.ndarray,
    has_gaps: np.ndarray,
    reach: np.ndarray,
) -> None:
    """reach[node] = the rows that get there."""
    for word in range(_WORDS):
        reach[0, word] = ~np.uint64(0)
    for index in range(splits.size):
        split, threshold = splits[index], thresholds[index]
        position, node, child = np.uint32(split.position), np.uint32(split.node), np.uint32(split.child)
        # Without gaps this is always false, and so costs no mispredicted branch.
        values, is_category, gaps_left = (
            block[position],
            split.set_at >= 0,
            split.missing_left & has_gaps[position],
        )
        for word in range(_WORDS):
            if is_category:
                left = _mask_in_set(values[64 * word :], sets, split)
            elif gaps_left:
                left = mask_at_most_or_nan(values, 64 * word, threshold)
            else:
                left = mask_at_most(values, 64 * word, threshold)
            here = reach[node, word]
            reach[child, word], reach[child + np.uint32(1), word] = here & left, here & ~left


@kernel
def _add(
    seat: int,
    program: _Program,
    thresholds: np.ndarray,
    X: np.ndarray | SparseRows,
    scores: np.ndarray,
    flat_scores: np.ndarray,
    blocks: np.ndarray,
    all_gaps: np.ndarray,
    reaches: np.ndarray,
    all_leaves: np.ndarray,
) -> None:
    worker, starts, n_tasks = worker_of(seat), program.starts, (len(scores) + BLOCK - 1) // BLOCK
    block, has_gaps, reach, leaves = blocks[worker], all_gaps[worker], reaches[worker], all_leaves[worker]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        own, flat = scores[task * BLOCK : (task + 1) * BLOCK], flat_scores[task * BLOCK :]
        load_block(X, task * BLOCK, len(own), program.used, program.positions, block)
        for p in range(len(block)):
            n_gaps = 0
            for k in range(BLOCK):
                n_gaps += np.isnan(block[p, k])
            has_gaps[p] = n_gaps > 0
        for t in range(len(starts) - 1):
            first, stop = starts[t, 1] - t, starts[t + 1, 1] - t - 1  # a tree has one split fewer than leaves
            _put_splits(
                program.splits[first:stop],
                thresholds[first:],
                program.sets[starts[t, 2] :],
                block,
                has_gaps,
                reach,
            )
            leaf_nodes = program.leaf_nodes[starts[t, 1] : starts[t + 1, 1]]
            for leaf in range(leaf_nodes.size):
                node = leaf_nodes[leaf]
                for word in range(_WORDS):
                    set_where(leaves, 64 * word, reach[node, word], leaf)
            values, columns = program.values[starts[t, 1] :], program.columns[starts[t, 1] :]
            if scores.shape[1] == 1:
                for k in range(len(own)):
                    flat[k] += values[leaves[k], 0]
            elif values.shape[1] == 1:
                for k in range(len(own)):
                    own[k, np.uint32(columns[leaves[k]])] += values[leaves[k], 0]
            else:
                for k in range(len(own)):
                    for lane in range(values.shape[1]):
                        own[k, lane] += values[leaves[k], lane]
        task = next_task(seat, task, n_tasks)
