"""Kernels that change each row after a round, by what its leaf says."""

import numpy as np

from upweight.compiled.intrinsics import add_any_order, claim, lowest_bit, nonzero_mask, prefetch
from upweight.compiled.jit import compact, inner, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.trees.growth import Changes, Sample
from upweight.trees.partition import PIECE_ROWS

LIGHTEST = float(np.finfo(np.float64).eps)  # a row's weight never sinks below this share of the total


@inner
@compact
def _total(sums: np.ndarray, n_pieces: int, lane: int) -> float:
    total = 0.0
    for piece in range(n_pieces):
        total += sums[piece, lane]
    return total


@inner
@compact
def _commonest_factor(factors: np.ndarray, populations: np.ndarray, label: int) -> float:
    """The factor that most rows of a class get, by a running majority vote."""
    leader, lead = factors[0, label], 0.0
    for leaf in range(len(factors)):
        if factors[leaf, label] == leader:
            lead += populations[leaf, label]
        elif populations[leaf, label] > lead:
            leader, lead = factors[leaf, label], populations[leaf, label] - lead
        else:
            lead -= populations[leaf, label]
    return leader


@kernel
def reweight(
    seat: int,
    sample: Sample,
    leaf_of_node: np.ndarray,
    factors: np.ndarray,
    masses: np.ndarray,
    totals: np.ndarray,
    changes: Changes,
    drift: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> tuple[int, float]:
    """w *= factors[leaf, class], and the class totals follow.

    Most rows of a class share one factor, the class's scale. The others are listed, with how they
    differ from that, so the root histogram can be corrected instead of rebuilt. Returns their number, and a
    bound on the rounding error that such corrections have left in the histogram.
    """
    n_rows, n_classes, is_caller = sample.weights.size, factors.shape[1], worker_of(seat) == 0
    scales = changes.scales
    for k in range(n_classes if is_caller else 0):
        scales[k] = _commonest_factor(factors, masses, k)
    n_tasks = (n_rows + PIECE_ROWS - 1) // PIECE_ROWS
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        start = task * PIECE_ROWS
        weights, labels = sample.weights[start : start + PIECE_ROWS], sample.labels[start:]
        node_of, own_changes, own_sums = sample.node_of[start:], scratch[worker_of(seat)], sums[task]
        if n_classes == 2 and leaf_of_node.size == 3:  # a stump: choices, unlike look-ups, vectorise
            left, right = factors[leaf_of_node[1]], factors[leaf_of_node[2]]
            left_0, left_1, right_0, right_1, scale_0, scale_1 = (
                left[0],
                left[1],
                right[0],
                right[1],
                scales[0],
                scales[1],
            )
            sum_0 = sum_1 = 0.0
            for k in range(weights.size):
                old, second, on_left = weights[k], labels[k] != 0, node_of[k] == 1
                if_first, if_second = left_0 if on_left else right_0, left_1 if on_left else right_1
                new = old * (if_second if second else if_first)
                weights[k] = new = new if new > LIGHTEST else LIGHTEST
                own_changes[k] = new - old * (scale_1 if second else scale_0)
                sum_0 = add_any_order(sum_0, new - new * labels[k])
                sum_1 = add_any_order(sum_1, new * labels[k])
            own_sums[0], own_sums[1] = sum_0, sum_1
        else:
            for k in range(n_classes):
                own_sums[k] = 0.0
            for k in range(weights.size):
                old, label = weights[k], labels[k]
                new = max(old * factors[np.uint64(leaf_of_node[np.uint64(node_of[k])]), label], LIGHTEST)
                weights[k], own_changes[k] = new, new - old * scales[label]
                own_sums[label] += new
        for k in range(weights.size, (weights.size + 63) & -64):
            own_changes[k] = 0.0
        own_rows, listed, n_changed = changes.rows[start:], changes.amounts[start:], np.uint64(0)
        for first in range(0, weights.size, 64):
            mask = nonzero_mask(own_changes, first)
            for ahead in range(0, 64, 16):  # memory is idle in this loop, so fetch the next piece
                row = PIECE_ROWS + first + ahead
                claim(weights, row)
                claim(weights, row + 8)
                prefetch(node_of, row)
                prefetch(labels, row)
            while mask:
                at = np.uint64(first) + lowest_bit(mask)
                own_rows[n_changed], listed[n_changed] = np.uint64(start) + at, own_changes[at]
                mask, n_changed = mask & mask - np.uint64(1), n_changed + np.uint64(1)
        changes.counts[task] = n_changed
        task = next_task(seat, task, n_tasks)

    n_listed, worst = 0, 0.0
    for k in range(n_classes if is_caller else 0):
        drift[k] = (drift[k] + LIGHTEST * totals[k]) * scales[k]
        totals[k], worst = _total(sums, n_tasks, k), max(worst, drift[k])
    for task in range(n_tasks if is_caller else 0):
        n_listed += changes.counts[task]
    return n_listed, worst


@kernel
def add_to_score(
    seat: int,
    sample: Sample,
    leaf_of_node: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Add each row's leaf to its one score. Returns the user's weight of the rows now classed wrongly."""
    n_tasks = (scores.size + PIECE_ROWS - 1) // PIECE_ROWS
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        start = task * PIECE_ROWS
        own, node_of = scores[start : start + PIECE_ROWS], sample.node_of[start:]
        labels, cover, wrong = sample.labels[start:], sample.cover[start:], 0.0
        if leaf_of_node.size == 3:
            left, right = values[leaf_of_node[1], 0], values[leaf_of_node[2], 0]
            for k in range(own.size):
                own[k] += left if node_of[k] == 1 else right
        else:
            for k in range(own.size):
                own[k] += values[np.uint64(leaf_of_node[np.uint64(node_of[k])]), 0]
        for k in range(own.size if cover.size and labels.size else 0):
            wrong = add_any_order(wrong, cover[k] * ((own[k] > 0) != (labels[k] != 0)))
        for k in range(own.size if labels.size and not cover.size else 0):
            wrong = add_any_order(wrong, 1.0 if (own[k] > 0) != (labels[k] != 0) else 0.0)
        sums[task, 0] = wrong
        task = next_task(seat, task, n_tasks)
    return _total(sums, n_tasks if worker_of(seat) == 0 else 0, 0)


@kernel
def add_to_scores(
    seat: int,
    sample: Sample,
    leaf_of_node: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
    leaders: np.ndarray,
    sums: np.ndarray,
) -> float:
    """`add_to_score` for a score for each class. `leaders` holds each row's best class so far."""
    n_rows, n_outputs = scores.shape
    n_tasks = (n_rows + PIECE_ROWS - 1) // PIECE_ROWS
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        start = task * PIECE_ROWS
        own, node_of, best = scores[start : start + PIECE_ROWS], sample.node_of[start:], leaders[start:]
        labels, cover, wrong = sample.labels[start:], sample.cover[start:], 0.0
        for k in range(len(own)):
            leaf, row, leader = leaf_of_node[node_of[k]], own[k], signed(best[k])
            column = signed(columns[leaf])
            for lane in range(values.shape[1]):
                row[column + lane] += values[leaf, lane]
            gained = values.shape[1] == 1 and values[leaf, 0] >= 0  # then only that class can take the lead
            for rival in range(column, column + 1) if gained else range(n_outputs):
                if (row[rival], leader) > (row[leader], rival):
                    leader = rival
            best[k] = leader
            if labels.size and leader != labels[k]:
                wrong += cover[k] if cover.size else 1.0
        sums[task, 0] = wrong
        task = next_task(seat, task, n_tasks)
    return _total(sums, n_tasks if worker_of(seat) == 0 else 0, 0)
