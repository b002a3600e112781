"""Between rows and leaves: sums over each leaf's rows, and each leaf's step added to its rows' scores."""

import numpy as np

from upweight.compiled.elementary import clip
from upweight.compiled.jit import kernel, shortcuts_for
from upweight.compiled.tasks import first_task, next_task, this_call
from upweight.rows.memory import MemoryRows
from upweight.trees.growth import Sample
from upweight.trees.partition import PIECE_ROWS

_MOST_PARTS = 32  # each has a sum for every leaf
_PADDING = 8  # keeps the parts' sums on separate cache lines
_FAST = shortcuts_for()


def clipped_sums(rows: MemoryRows, values: np.ndarray, centres: np.ndarray, limit: float) -> np.ndarray:
    """Σ w · clip(value - the leaf's centre, ±limit) over the bag's rows in each leaf."""
    n_rows = len(rows.sample.bag)
    sums = np.zeros((min(_MOST_PARTS, 1 + n_rows // PIECE_ROWS), len(centres) + _PADDING))
    _FAST[_sum_leaves](rows.team.seat(n_rows), rows.sample, rows.leaf_of_node, values, centres, limit, sums)
    return (sums.sum(axis=0) if len(sums) > 1 else sums[0])[:-_PADDING]


def add_steps(rows: MemoryRows, output: int, steps: np.ndarray) -> None:
    seat, flat = rows.team.seat(0.5 * rows.n_rows), rows.scores.ravel()
    node_steps = steps.take(rows.leaf_of_node, mode="clip")  # no row ends in an inner node
    _FAST[_add_steps](seat, rows.sample.node_of, node_steps, flat, output, rows.scores.shape[1])


@kernel
def _sum_leaves(
    seat: int,
    sample: Sample,
    leaf_of_node: np.ndarray,
    values: np.ndarray,
    centres: np.ndarray,
    limit: float,
    sums: np.ndarray,
) -> None:
    n_rows, n_tasks = sample.bag.size, len(sums)
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        own, rows = sums[task], sample.bag[task * n_rows // n_tasks : (task + 1) * n_rows // n_tasks]
        for k in range(rows.size):
            row = rows[k]
            leaf = np.uint64(leaf_of_node[np.uint64(sample.node_of[row])])
            own[leaf] += sample.weights[row] * clip(values[row] - centres[leaf], limit)
        task = next_task(seat, task, n_tasks)


@kernel
def _add_steps(
    seat: int, node_of: np.ndarray, node_steps: np.ndarray, scores: np.ndarray, output: int, n_outputs: int
) -> None:
    n_tasks = (node_of.size + PIECE_ROWS - 1) // PIECE_ROWS
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        start = task * PIECE_ROWS
        nodes, own = node_of[start : start + PIECE_ROWS], scores[start * n_outputs + output :]
        for k in range(nodes.size):
            own[np.uint64(k * n_outputs)] += node_steps[np.uint64(nodes[k])]
        task = next_task(seat, task, n_tasks)
