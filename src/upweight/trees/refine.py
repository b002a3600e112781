"""Exact splits at histogram speed: bound the gain inside each bin, and walk only bins that could win."""

import numpy as np

from upweight.compiled.intrinsics import prefetch
from upweight.compiled.jit import inlined, inner, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.data.bins import NEW_VALUE
from upweight.trees.criteria import Criterion, bar_below, best_cut, start_left
from upweight.trees.growth import NOT_DRAWN, SCANNED, TIE, UNSEEN, Growth, Sample, lies_in, weight_of
from upweight.trees.scan import cells_of, histogram_criterion
from upweight.trees.scratch import LEFT, MEANS, WHOLE, Scratch


@inlined
def _corners_beat(
    cell: np.ndarray, on_left: float, deviation: float, mean: float, weight: float, bar: float
) -> bool:
    """Two classes. Gain is convex in the masses on the left, so no cut inside a bin beats both of these:
    all of the bin's first class goes left and none of its second, or the reverse."""
    first, first_left = deviation - mean * cell[0], on_left + cell[0]
    second, second_left = deviation + (1 - mean) * cell[1], on_left + cell[1]
    return (first * first > bar * first_left * (weight - first_left)) | (
        second * second > bar * second_left * (weight - second_left)
    )


@inlined
def _reach_squared(before: float, after: float, spread: float) -> float:
    """The most that D² can be inside a bin, given D at its ends and Σ w·|y - mean| over its rows."""
    reach = (abs(before + after) + spread) / 2
    return reach * reach


@inner
def _next_promising(
    cells: np.ndarray,
    spans: np.ndarray,
    first: int,
    n_bins: int,
    left: np.ndarray,
    node: Criterion,
    bar: float,
) -> int:
    """The next bin that may hide a gain above `bar`, or n_bins. Adds the bins passed over to `left`."""
    n_classes, width, _, _, weight, floor, means = node
    bar, mean, b = bar / (2 * weight if n_classes == 2 else weight), means[1], first
    sum_0, sum_1, n_left = left[0], left[1], left[width - 1]  # registers, for the two common cases
    on_left = weight_of(left, n_classes)
    while b < n_bins:
        cell = cells[np.uint64(b * width) :]
        added = cell[0] + cell[1] if n_classes == 2 else weight_of(cell, n_classes)
        if n_classes == 2:
            promising = _corners_beat(cell, on_left, sum_1 - mean * on_left, mean, weight, bar)
        else:
            if n_classes == 0:  # Cauchy-Schwarz bounds the spread
                before, shift = sum_1 - mean * on_left, cell[1] - mean * added
                scatter = cell[2] * (1 + 1e-12) - mean * (cell[1] + shift)
                reach = _reach_squared(before, before + shift, np.sqrt(abs(added * scatter)))
            else:
                reach = 0.0
                for k in range(n_classes):
                    before, spread = left[k] - means[k] * on_left, cell[k] + means[k] * (added - 2 * cell[k])
                    reach += _reach_squared(before, before + cell[k] - means[k] * added, spread)
            narrowest = min(on_left * (weight - on_left), (on_left + added) * (weight - on_left - added))
            promising = reach > bar * narrowest
        if promising and added > floor and spans[b, 0] < spans[b, 1]:
            break
        for k in range(n_classes if n_classes > 2 else 0):
            left[k] += cell[k]
        sum_0, sum_1, n_left, on_left = (
            sum_0 + cell[0],
            sum_1 + cell[1],
            n_left + cell[width - 1],
            on_left + added,
        )
        b += 1
    left[width - 1], left[0], left[1] = n_left, sum_0, sum_1
    return b


@inlined
def add_row(cell: np.ndarray, weight: float, label: int, target: float, node: Criterion) -> None:
    if node.n_classes:
        cell[np.uint64(label)] += weight
    else:
        cell[0] += weight
        cell[1] += weight * target
    if node.min_leaf > 1:
        cell[node.width - 1] += 1


@inner
def _sum_by_value(order: np.ndarray, sample: Sample, index: int, node: Criterion, cells: np.ndarray) -> int:
    """Make a cell for each distinct value in a stretch of a sorted column, from the rows of one node."""
    for lane in range(min(cells.size, order.size * node.width)):
        cells[lane] = 0.0
    for entry in order:  # so that the waits overlap
        prefetch(sample.weights, entry & ~NEW_VALUE)
        prefetch(sample.labels, entry & ~NEW_VALUE)
    at = -1
    for entry in order:
        at += entry >> 31
        row = np.uint64(entry & ~NEW_VALUE)
        if lies_in(sample, index, row):
            label, target = (signed(sample.labels[row]), 0.0) if node.n_classes else (0, sample.targets[row])
            add_row(cells[np.uint64(at * node.width) :], sample.weights[row], label, target, node)
    return at + 1


@kernel
def refine_candidates(
    seat: int,
    growth: Growth,
    sample: Sample,
    keys: np.ndarray,
    spans: np.ndarray,
    scratch: Scratch,
    n_blocks: int,
) -> None:
    """Improve the scanned nodes' candidates with the thresholds that lie inside bins."""
    state, worker, n_features = growth.state[0], worker_of(seat), growth.features.size
    vectors, values, width = scratch.vectors[worker], scratch.cells[worker], state.width
    left, spent = vectors[LEFT], vectors[WHOLE]
    n_tasks = n_blocks * state.n_scanned
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        block, position = task // state.n_scanned, task % state.n_scanned
        index = growth.lists[SCANNED, position]
        node, criterion = growth.nodes[index], histogram_criterion(growth, index, vectors[MEANS])
        for j in range(block * n_features // n_blocks, (block + 1) * n_features // n_blocks):
            feature, found = growth.features[j], growth.candidates[position, j]
            if feature.shift == 0 or found.gain == NOT_DRAWN:
                continue
            cells, own_spans = cells_of(growth, index, feature), spans[feature.first_span :]
            missing, order = cells[feature.n_bins * width :], keys[2 * feature.cells_at :]
            has_missing = weight_of(missing, state.n_classes) > criterion.floor
            for missing_left in range(1 + has_missing):
                start_left(left, missing, missing_left, width)
                b = 0
                while b < feature.n_bins:
                    bar = bar_below(node.gain)
                    b = _next_promising(cells, own_spans, b, feature.n_bins, left, criterion, bar)
                    if b == feature.n_bins:
                        break
                    n_values = _sum_by_value(
                        order[own_spans[b, 0] : own_spans[b, 1]], sample, index, criterion, values
                    )
                    for lane in range(width):
                        spent[lane] = left[lane]
                        left[lane] += cells[b * width + lane]
                    gain, last = best_cut(values, n_values - 1, spent, criterion, bar)
                    cut, direction = (b << feature.shift) + last, missing_left if has_missing else UNSEEN
                    comes_first = (direction, cut) < (found.missing_left, found.cut)
                    if last >= 0 and gain > found.gain * (1 - TIE if comes_first else 1 + TIE) - 1e-300:
                        found.gain, found.cut, found.missing_left = gain, cut, direction
                        node.gain = max(node.gain, gain)
                    b += 1
        task = next_task(seat, task, n_tasks)
