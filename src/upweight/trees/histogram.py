"""Summing rows into histograms.

Threads take different features. A large node's rows are also summed in two halves, which spares each thread
the other's rows. It is halved however many threads there are, so no sum depends on their number.
"""

import numpy as np

from upweight.compiled.intrinsics import add_lanes, prefetch
from upweight.compiled.jit import compact, inlined, inner, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.data.bins import SparseIndex
from upweight.trees.growth import COUNT, Changes, Growth, Sample, rows_of, weight_of
from upweight.trees.partition import PIECE_ROWS
from upweight.trees.scratch import BY_FEATURE, Scratch

_LIGHTEST_SUBTRACTED = 1e-3  # of the root's weight; a lighter node would drown in its parent's rounding
_AHEAD = 16  # rows between a prefetch and its use
_CLASS, _CLASS_AND_COUNT, _TWO_SUMS, _FOUR_SUMS = range(4)


@inlined
def _add(histogram: np.ndarray, at: int, kind: int, weight: float, target: float, to_count: int) -> None:
    if kind == _CLASS:
        histogram[np.uint64(at)] += weight
    elif kind == _TWO_SUMS:
        add_lanes(histogram, at, (weight, weight * target))
    elif kind == _FOUR_SUMS:
        add_lanes(histogram, at, (weight, weight * target, weight * target * target, 1.0))
    else:
        histogram[np.uint64(at)] += weight
        histogram[np.uint64(at + to_count)] += 1.0


@inner
def _add_rows(
    histogram: np.ndarray,
    state: np.record,
    offsets: np.ndarray,
    first: int,
    codes: np.ndarray,
    sparse: SparseIndex | None,
    sample: Sample,
    rows: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add rows to the features from `first` on, which start at `offsets`. `changes`, if not empty, stand
    in for the rows' weights."""
    width, n_classes, n_features = state.width, state.n_classes, codes.shape[1]
    kind = _CLASS_AND_COUNT if width > n_classes and changes.size == 0 else _CLASS
    kind = kind if n_classes else _TWO_SUMS if width == 2 else _FOUR_SUMS
    for k in range(rows.size):
        row = rows[k]
        weight = changes[k] if changes.size else sample.weights[row]
        label, target = (signed(sample.labels[row]), 0.0) if n_classes else (0, sample.targets[row])
        own, to_count = histogram[np.uint64(label) :], n_classes - label
        if sparse is not None:
            for position in sparse.row_bins[sparse.row_starts[row] : sparse.row_starts[row + 1]]:
                _add(own, position * width, kind, weight, target, to_count)
            continue
        coming = signed(rows[np.uint64(min(k + _AHEAD, rows.size - 1))])
        if changes.size == 0:
            prefetch(sample.weights, coming)
        prefetch(codes, coming * n_features + first)
        prefetch(codes, coming * n_features + first + offsets.size - 1)
        bins = codes[row, np.uint64(first) :]
        # A loop for each common kind, since a test inside would cost as much as the addition.
        if kind == _CLASS:
            for j in range(offsets.size):
                _add(own, offsets[j] + bins[j] * width, _CLASS, weight, target, to_count)
        elif kind == _TWO_SUMS:
            for j in range(offsets.size):
                _add(own, offsets[j] + bins[j] * 2, _TWO_SUMS, weight, target, to_count)
        else:
            for j in range(offsets.size):
                _add(own, offsets[j] + bins[j] * width, kind, weight, target, to_count)


@inner
@compact
def _is_subtracted(growth: Growth, index: int) -> bool:
    """Whether a node's histogram is its parent's less its sibling's, as the larger sibling's may be."""
    node, totals, n_classes = growth.nodes[index], growth.totals, growth.state[0].n_classes
    if index == 0 or node.slot < 0:
        return False
    sibling = _sibling(index)
    return (
        min(growth.nodes[node.parent].slot, growth.nodes[sibling].slot) >= 0
        and (totals[index, COUNT], index) > (totals[sibling, COUNT], sibling)
        and weight_of(totals[index], n_classes) >= _LIGHTEST_SUBTRACTED * weight_of(totals[0], n_classes)
    )


@inlined
def _sibling(index: int) -> int:
    return index + 1 if index & 1 else index - 1


@inlined
def _spare_slot(growth: Growth, index: int, halve_root: bool) -> int:
    """Where the second half of a node's rows is summed, or -1 if they are summed in one go."""
    if index == 0:
        return 1 if halve_root else -1
    is_large = growth.totals[index, COUNT] >= growth.state[0].halved_rows
    return growth.nodes[_sibling(index)].slot if is_large and _is_subtracted(growth, _sibling(index)) else -1


@kernel
def fill_histograms(
    seat: int,
    growth: Growth,
    sample: Sample,
    codes: np.ndarray,
    sparse: SparseIndex | None,
    scratch: Scratch,
    n_blocks: int,
    changes: Changes,
    halve_root: bool,
) -> None:
    """Sum the rows of each new node that has a slot and is not subtracted. `complete_histograms` follows.

    With `changes` the new node is the root, and its slot holds the last tree's root. That is brought up to
    date: each class is scaled, and then the rows that changed in another way are corrected.
    """
    state, features, width = growth.state[0], growth.features, growth.state[0].width
    n_new, is_update = state.n_nodes - state.first_new, changes.scales.size > 0
    task = first_task(seat, n_blocks * n_new, this_call())
    while task < n_blocks * n_new:
        block, index = task // n_new, state.first_new + task % n_new
        node, spare = growth.nodes[index], _spare_slot(growth, index, halve_root)
        n_halves = 1 + (spare >= 0)
        first_half, last_half, n_groups = 0, n_halves - 1, n_blocks
        if (
            n_halves == 2 and n_blocks % 2 == 0
        ):  # this task takes one half of the rows, and twice the features
            n_groups = n_blocks // 2
            first_half = last_half = block // n_groups
        group = block % n_groups
        first, stop = group * features.size // n_groups, (group + 1) * features.size // n_groups
        for half in range(
            first_half, last_half + 1 if node.slot >= 0 and not _is_subtracted(growth, index) else 0
        ):
            offsets = scratch.integers[worker_of(seat), BY_FEATURE, : stop - first]
            for j in range(first, stop):
                offsets[j - first] = features[j].first_bin * width
            histogram, rows = growth.histograms[spare if half else node.slot], rows_of(sample, node)
            end = offsets[-1] + (features[stop - 1].n_bins + 1) * width
            _rescale(histogram[offsets[0] : end], width, changes.scales, half > 0 or not is_update)
            n_pieces = changes.counts.size if is_update else n_halves
            for piece in range(half * n_pieces // n_halves, (half + 1) * n_pieces // n_halves):
                if is_update:
                    source, start, length = changes.rows, piece * PIECE_ROWS, changes.counts[piece]
                else:
                    source, start = rows, piece * rows.size // n_halves
                    length = (piece + 1) * rows.size // n_halves - start
                own, amounts = source[start : start + length], changes.amounts[start:]
                _add_rows(histogram, state, offsets, first, codes, sparse, sample, own, amounts)
        task = next_task(seat, task, n_blocks * n_new)


@kernel
def complete_histograms(seat: int, growth: Growth, n_blocks: int, halve_root: bool) -> None:
    """Add up the halves, and subtract each summed node from its parent to get its sibling."""
    state, size = growth.state[0], growth.histograms.shape[1]
    n_new = state.n_nodes - state.first_new
    task = first_task(seat, n_blocks * n_new, this_call())
    while task < n_blocks * n_new:
        block, index = task // n_new, state.first_new + task % n_new
        node, spare = growth.nodes[index], _spare_slot(growth, index, halve_root)
        begin, end = block * size // n_blocks, (block + 1) * size // n_blocks
        own, other_half = growth.histograms[node.slot, begin:end], growth.histograms[spare, begin:end]
        for lane in range(own.size if spare >= 0 else 0):
            own[lane] += other_half[lane]
        if index and _is_subtracted(growth, _sibling(index)):
            parent = growth.histograms[growth.nodes[node.parent].slot, begin:end]
            sibling = growth.histograms[growth.nodes[_sibling(index)].slot, begin:end]
            for lane in range(own.size):
                sibling[lane] = parent[lane] - own[lane]
        task = next_task(seat, task, n_blocks * n_new)


@inlined
def _rescale(cells: np.ndarray, width: int, scales: np.ndarray, clear: bool) -> None:
    """Multiply each class by its scale, or clear the cells."""
    if clear:
        for lane in range(cells.size):
            cells[lane] = 0.0
    elif width == 2:
        first, second = scales[0], scales[1]
        for lane in range(cells.size):
            cells[lane] *= second if lane & 1 else first
    else:
        for start in range(0, cells.size, width):
            cell = cells[start:]
            for k in range(scales.size):
                cell[k] *= scales[k]
