"""Exact, path-dependent TreeSHAP (Lundberg et al. 2020), for a block of rows at a time.

The path to a leaf of value v tests d distinct features. Let z[j] be the share of training rows that pass
its tests on feature j, and o[j] be 1 if this row passes them, or else 0. Shapley's weights are a beta
integral, so the leaf gives feature i

    v · (o[i] - z[i]) · ∫ Π (z[j] + (o[j] - z[j]) t) dt,     over t in [0, 1] and j other than i.

The integrand is a polynomial of degree d - 1, which Gauss-Legendre quadrature gets exactly from d / 2
points. Nothing in it branches on the row, so the rows of a block run side by side in vector lanes.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import roots_legendre

from upweight.compiled.jit import inner, kernel
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.data.matrix import SparseRows, first_at_least, value_at
from upweight.model.forest import LEAF, goes_left

BLOCK = 128
STEP_BLOCK = 1024
_LONG_RULE = 32
_FEW_THRESHOLDS = 48  # up to here, counting them in vector lanes beats a binary search
_STEP = np.dtype([("node", "i8"), ("feature", "i8"), ("earlier", "i8"), ("superseded", "i8"), ("z", "f8")])


class Quadrature(NamedTuple):
    """Row q has a rule on [0, 1] of sizes[q] points, which is at least q."""

    sizes: np.ndarray
    points: np.ndarray
    weights: np.ndarray

    @classmethod
    def up_to(cls, most: int) -> Self:
        sizes = np.arange(most + 1)
        # Long rules are slow to find, so neighbours share one; spare points lose no exactness.
        sizes[_LONG_RULE:] = np.minimum(most, -(-sizes[_LONG_RULE:] // _LONG_RULE) * _LONG_RULE)
        rules = cls(sizes, np.zeros((most + 1, most)), np.zeros((most + 1, most)))
        for count in np.unique(sizes[1:]):
            (points, weights), rows = roots_legendre(count), sizes == count
            rules.points[rows, :count], rules.weights[rows, :count] = (points + 1) / 2, weights / 2
        return rules


def scratch_for(n_workers: int, depth: int, n_points: int) -> tuple[np.ndarray, ...]:
    """For each worker: the path, its o at each depth, the way rows turn there, and the products."""
    lanes = (np.empty((n_workers, height, BLOCK)) for height in (depth + 1, depth + 1, n_points + 2))
    return np.empty((n_workers, depth + 1), _STEP), *lanes


@inner
def _credit_leaf(
    path: np.ndarray,
    passes: np.ndarray,
    rules: Quadrature,
    products: np.ndarray,
    value: np.ndarray,
    column: int,
    out: np.ndarray,
    first: int,
    n_rows: int,
) -> None:
    n_distinct = 0
    for depth in range(1, len(path)):
        n_distinct += not path[depth].superseded
    n_points = rules.sizes[(n_distinct + 1) // 2]
    if_failed, credit = products[n_points], products[n_points + 1]
    for k in range(n_rows):
        if_failed[k] = 0.0
    for q in range(n_points):
        t, product = rules.points[n_points, q], products[q]
        weight = rules.weights[n_points, q]
        for k in range(n_rows):
            product[k] = weight
        for depth in range(1, len(path)):
            if not path[depth].superseded:
                floor, o = path[depth].z * (1 - t), passes[depth]
                for k in range(n_rows):
                    product[k] *= floor + o[k] * t
        ratio = -1 / (1 - t)  # (0 - z) / (z - zt), whatever z is
        for k in range(n_rows):
            if_failed[k] += product[k] * ratio
    for depth in range(1, len(path)):
        if path[depth].superseded:
            continue
        z, o = path[depth].z, passes[depth]
        for k in range(n_rows):
            credit[k] = (1 - o[k]) * if_failed[k]
        for q in range(n_points):
            ratio, product = (1 - z) / (z + (1 - z) * rules.points[n_points, q]), products[q]
            for k in range(n_rows):
                credit[k] += o[k] * product[k] * ratio
        for lane in range(value.size):
            amount = value[lane]
            if amount != 0:
                target = out[path[depth].feature, column + lane, first:]
                for k in range(n_rows):
                    target[k] += amount * credit[k]


@inner
def _enter(
    path: np.ndarray,
    depth: int,
    node: int,
    share: float,
    passes: np.ndarray,
    lefts: np.ndarray,
    left: bool,
    n_rows: int,
) -> None:
    """Extend the path to a child. Its test is merged with the last earlier one on the same feature."""
    step, before = path[depth], path[depth].earlier
    step.node, step.z = node, path[before].z * share
    o, earlier_o, turns, flip = passes[depth], passes[before], lefts[depth - 1], 0.0 if left else 1.0
    for k in range(n_rows):
        o[k] = earlier_o[k] * abs(turns[k] - flip)


@kernel
def explain_trees(
    seat: int,
    nodes: np.ndarray,
    sets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    shares: np.ndarray,
    rules: Quadrature,
    X: np.ndarray | SparseRows,
    start: int,
    stop: int,
    out: np.ndarray,
    paths: np.ndarray,
    all_passes: np.ndarray,
    all_lefts: np.ndarray,
    all_products: np.ndarray,
) -> None:
    """Add the SHAP values of rows [start, stop) to out[feature, output, row]."""
    n_tasks, worker = (stop - start + BLOCK - 1) // BLOCK, worker_of(seat)
    path, passes, lefts, products = paths[worker], all_passes[worker], all_lefts[worker], all_products[worker]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = start + task * BLOCK
        n_rows = min(BLOCK, stop - first)
        path[0].node, path[0].z = 0, 1.0
        for k in range(n_rows):
            passes[0, k] = 1.0
        for t in range(len(starts) - 1):
            tree, own_shares, own_sets = nodes[starts[t, 0] :], shares[starts[t, 0] :], sets[starts[t, 2] :]
            depth = 0
            while True:
                node = tree[path[depth].node]
                if node.feature != LEAF:
                    for k in range(n_rows):
                        lefts[depth, k] = goes_left(node, own_sets, value_at(X, first + k, node.feature))
                    earlier = depth
                    while earlier and path[earlier].feature != node.feature:
                        earlier -= 1
                    depth += 1
                    path[depth].feature, path[depth].earlier, path[depth].superseded = (
                        node.feature,
                        earlier,
                        0,
                    )
                    path[earlier].superseded = 1
                    _enter(path, depth, node.child, own_shares[node.child], passes, lefts, True, n_rows)
                    continue
                leaf = starts[t, 1] + node.child
                _credit_leaf(
                    path[: depth + 1],
                    passes,
                    rules,
                    products,
                    values[leaf],
                    columns[leaf],
                    out,
                    first,
                    n_rows,
                )
                while depth and path[depth].node != tree[path[depth - 1].node].child:  # a right child
                    path[path[depth].earlier].superseded = 0
                    depth -= 1
                if depth == 0:
                    break
                right = path[depth].node + 1
                _enter(path, depth, right, own_shares[right], passes, lefts, False, n_rows)
        task = next_task(seat, task, n_tasks)


@kernel
def explain_steps(
    seat: int,
    features: np.ndarray,
    categorical: np.ndarray,
    starts: np.ndarray,
    cuts: np.ndarray,
    table: np.ndarray,
    X: np.ndarray | SparseRows,
    out: np.ndarray,
    all_cells: np.ndarray,
    all_steps: np.ndarray,
) -> None:
    """out[feature, output, row] = the row's step of each shape function.

    The functions are laid out as in `Steps`, but `table` has all of one output's values, then the next's.
    """
    n_tasks = (out.shape[2] + STEP_BLOCK - 1) // STEP_BLOCK
    cells, steps = all_cells[worker_of(seat)], all_steps[worker_of(seat)]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * STEP_BLOCK
        n_rows = min(STEP_BLOCK, out.shape[2] - first)
        for s in range(len(features)):
            feature, own = features[s], cuts[starts[s, 0] : starts[s + 1, 0]]
            missing = starts[s + 1, 1] - starts[s, 1] - 1
            for k in range(n_rows):
                cells[k], steps[k] = value_at(X, first + k, feature), 0
            if categorical[s]:
                for k in range(n_rows):
                    steps[k] += np.int64(cells[k]) if cells[k] >= 0 else 0
            elif len(own) > _FEW_THRESHOLDS:
                for k in range(n_rows):
                    steps[k] = first_at_least(own, 0, len(own), cells[k])
            else:
                for cut in own:
                    for k in range(n_rows):
                        steps[k] += cells[k] > cut
            for output in range(out.shape[1]):
                target, heights = out[feature, output, first:], table[output * starts[-1, 1] + starts[s, 1] :]
                for k in range(n_rows):
                    target[k] = heights[np.uint64(missing if np.isnan(cells[k]) else steps[k])]
        task = next_task(seat, task, n_tasks)
