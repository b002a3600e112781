"""Summing rows into histograms. Threads take different features, so no sum depends on their number."""

import numpy as np

from upweight.compiled.intrinsics import add_lanes, prefetch
from upweight.compiled.jit import inlined, inner, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.data.bins import SparseIndex
from upweight.trees.growth import COUNT, Changes, Growth, Sample, rows_of, weight_of
from upweight.trees.partition import PIECE_ROWS
from upweight.trees.scan import Scratch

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


@inlined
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
) -> None:
    """Fill the slot of each new node that has one.

    With `changes` the new node is the root, and its slot holds the last tree's root. That is
    brought up to date: each class is scaled, and then the rows that changed in another way are corrected.
    """
    state, features, width = growth.state[0], growth.features, growth.state[0].width
    n_new = state.n_nodes - state.first_new
    task = first_task(seat, n_blocks * n_new, this_call())
    while task < n_blocks * n_new:
        block, index = task // n_new, state.first_new + task % n_new
        node = growth.nodes[index]
        if node.slot >= 0 and not _is_subtracted(growth, index):
            first, stop = block * features.size // n_blocks, (block + 1) * features.size // n_blocks
            offsets = scratch.integers[worker_of(seat), 0, : stop - first]
            for j in range(first, stop):
                offsets[j - first] = features[j].first_bin * width
            begin, end = offsets[0], offsets[-1] + (features[stop - 1].n_bins + 1) * width
            histogram = growth.histograms[node.slot]
            own = histogram[begin:end]
            _rescale(own, width, changes.scales)
            for piece in range(changes.counts.size if changes.scales.size else 1):
                rows, amounts = rows_of(sample, node), changes.amounts[piece * PIECE_ROWS :]
                if changes.scales.size:
                    rows = changes.rows[piece * PIECE_ROWS : piece * PIECE_ROWS + changes.counts[piece]]
                _add_rows(histogram, state, offsets, first, codes, sparse, sample, rows, amounts)
            if index and _is_subtracted(growth, _sibling(index)):
                parent = growth.histograms[growth.nodes[node.parent].slot, begin:end]
                sibling = growth.histograms[growth.nodes[_sibling(index)].slot, begin:end]
                for lane in range(own.size):
                    sibling[lane] = parent[lane] - own[lane]
        task = next_task(seat, task, n_blocks * n_new)


@inlined
def _rescale(cells: np.ndarray, width: int, scales: np.ndarray) -> None:
    """Multiply each class by its scale; or clear the cells, if there are no scales."""
    if scales.size == 0:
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
