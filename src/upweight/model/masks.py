"""Predicting with small trees: every split is put to 64 rows at once, and the answers are bit masks."""

from typing import NamedTuple

import numpy as np

from upweight.compiled.intrinsics import mask_at_most, mask_at_most_or_nan, set_where
from upweight.compiled.jit import inlined, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data.matrix import Matrix, SparseRows, for_kernels
from upweight.data.search import round_down
from upweight.model.blocks import BLOCK, load_block, number_used
from upweight.model.forest import LEAF, Forest, in_set

MOST_LEAVES = 256  # a leaf's number must fit a byte; and beyond this, walking is quicker
_WORDS = BLOCK // 64
_STEP = np.dtype([("position", "i4"), ("child", "i4"), ("set_at", "i4"), ("missing_left", "i4")])


class _Program(NamedTuple):
    steps: np.ndarray  # the forest's nodes, with features renumbered
    sets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    starts: np.ndarray
    used: np.ndarray
    positions: np.ndarray


class MaskedTrees:
    def __init__(self, forest: Forest, n_features: int) -> None:
        nodes, steps = forest.nodes, np.empty(len(forest.nodes), _STEP)
        used, positions = number_used(nodes["feature"][nodes["feature"] != LEAF], n_features)
        steps["position"] = np.where(nodes["feature"] == LEAF, LEAF, positions[nodes["feature"]])
        for name in ("child", "set_at", "missing_left"):
            steps[name] = nodes[name]
        self._program = _Program(
            steps, forest.sets, forest.columns, forest.values, forest.starts, used, positions
        )
        self._thresholds = {np.dtype(kind): round_down(nodes["threshold"], np.dtype(kind)) for kind in "fd"}

    def add(self, X: Matrix, scores: np.ndarray, team: Team) -> None:
        program = self._program
        blocks = np.zeros((team.size, len(program.used), BLOCK), X.dtype)
        reach, leaves = (
            np.empty((team.size, 2 * MOST_LEAVES, _WORDS), np.uint64),
            np.empty((team.size, BLOCK), np.uint8),
        )
        seat = team.seat(0.03 * len(scores) * len(program.steps) + 0.4 * len(scores) * len(program.used))
        _add(
            seat,
            program,
            self._thresholds[X.dtype],
            for_kernels(X),
            scores,
            scores.ravel(),
            blocks,
            reach,
            leaves,
        )


@inlined
def _mask_in_set(values: np.ndarray, sets: np.ndarray, step: np.record) -> np.uint64:
    mask = np.uint64(0)
    for k in range(64):
        left = step.missing_left == 1 if np.isnan(values[k]) else in_set(sets, step.set_at, signed(values[k]))
        mask |= np.uint64(left) << np.uint64(k)
    return mask


@inlined
def _find_leaves(
    steps: np.ndarray,
    thresholds: np.ndarray,
    sets: np.ndarray,
    block: np.ndarray,
    reach: np.ndarray,
    leaves: np.ndarray,
) -> None:
    for word in range(_WORDS):
        reach[0, word] = ~np.uint64(0)
    for index in range(steps.size):
        step = steps[index]
        position, child, threshold = step.position, np.uint32(step.child), thresholds[index]
        if position == LEAF:
            for word in range(_WORDS):
                set_where(leaves, 64 * word, reach[index, word], child)
            continue
        values, is_category, missing_left = block[np.uint32(position)], step.set_at >= 0, step.missing_left
        for word in range(_WORDS):
            if is_category:
                left = _mask_in_set(values[64 * word :], sets, step)
            elif missing_left:
                left = mask_at_most_or_nan(values, 64 * word, threshold)
            else:
                left = mask_at_most(values, 64 * word, threshold)
            here = reach[index, word]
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
    reaches: np.ndarray,
    all_leaves: np.ndarray,
) -> None:
    worker, starts, n_tasks = worker_of(seat), program.starts, (len(scores) + BLOCK - 1) // BLOCK
    block, reach, leaves = blocks[worker], reaches[worker], all_leaves[worker]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        own, flat = scores[task * BLOCK : (task + 1) * BLOCK], flat_scores[task * BLOCK :]
        load_block(X, task * BLOCK, len(own), program.used, program.positions, block)
        for t in range(len(starts) - 1):
            steps = program.steps[starts[t, 0] : starts[t + 1, 0]]
            _find_leaves(
                steps, thresholds[starts[t, 0] :], program.sets[starts[t, 2] :], block, reach, leaves
            )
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
