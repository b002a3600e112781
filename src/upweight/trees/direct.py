"""Split search for nodes too small to repay a histogram: sum their rows by key, a feature at a time."""

import numpy as np

from upweight.compiled.jit import inlined, kernel
from upweight.compiled.sorting import sort_pairs
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.data.bins import SparseIndex
from upweight.data.matrix import first_at_least
from upweight.trees.columns import gather_keys, gather_stored, open_bucket, sort_into_buckets
from upweight.trees.criteria import Criterion, bar_below, best_subset, best_threshold, criterion_of
from upweight.trees.growth import (
    COUNT,
    DIRECT,
    NO_SPLIT,
    TIE,
    Growth,
    Sample,
    draw_feature,
    put_back,
    rows_of,
    wins_tie,
)
from upweight.trees.refine import add_row
from upweight.trees.scan import infer_zeros
from upweight.trees.scratch import (
    BUCKET_AT,
    BY_FEATURE,
    CLASS_NUMBERS,
    DECK,
    KEYS,
    LABELS,
    LEFT,
    MEANS,
    ORDER,
    SORT_COUNTS,
    SORT_SPARE,
    WHOLE,
    Scratch,
)

_DIRECT_NOISE = 1e-14
SPARE_CELLS = 16  # a node may use a cell for each row, or two if they are narrow, and these
NARROW = 4


@inlined
def _compact_criterion(growth: Growth, index: int, vectors: np.ndarray) -> Criterion:
    """Number only the classes that the node holds. Leaves its totals, as a cell, in vectors[WHOLE]."""
    state, totals = growth.state[0], growth.totals[index]
    present, renumbered, n_present = vectors[WHOLE], vectors[CLASS_NUMBERS], 0
    present[0], present[1] = totals[0], totals[1]
    for k in range(state.n_classes):
        present[n_present], renumbered[k] = totals[k], n_present
        n_present += totals[k] > 0
    present[max(2, n_present)] = totals[COUNT]
    width = max(2, n_present) + (state.min_leaf > 1)
    return criterion_of(
        present, totals[COUNT], n_present, width, state.min_leaf, _DIRECT_NOISE, vectors[MEANS]
    )


@inlined
def _gather_rows(
    sample: Sample,
    rows: np.ndarray,
    n_classes: int,
    renumbered: np.ndarray,
    amounts: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Copy the rows' weights and targets, in pairs, and their labels."""
    for k in range(rows.size):
        amounts[2 * k] = sample.weights[rows[k]]
        if n_classes:
            labels[k] = renumbered[sample.labels[rows[k]]]
        else:
            amounts[2 * k + 1] = sample.targets[rows[k]]


@inlined
def _may_beat(bar: float, n_stored: int, amounts: np.ndarray, labels: np.ndarray, node: Criterion) -> bool:
    """One side of a sparse column's cut holds only stored rows. By Cauchy-Schwarz its gain is at most their
    squared deviations, times the node's weight over that of the zeros (understated, against rounding)."""
    squares = stored = 0.0
    for k in range(n_stored):
        if node.n_classes:  # the distance from a class's indicators to the means is at most this
            distance = 2 * (1 - node.means[labels[k]]) * (1 - node.means[labels[k]])
        else:
            distance = (amounts[2 * k + 1] - node.means[1]) * (amounts[2 * k + 1] - node.means[1])
        squares, stored = squares + amounts[2 * k] * distance, stored + amounts[2 * k]
    return bar <= 0 or squares * node.weight >= bar * (node.weight - 2 * stored)


@inlined
def _sum_by_key(
    keys: np.ndarray,
    feature: np.record,
    amounts: np.ndarray,
    labels: np.ndarray,
    node: Criterion,
    cells: np.ndarray,
    work: np.ndarray,
) -> tuple[int, int]:
    """Sum rows into cells in key order, with missing values last. Returns the number of cells before that
    one, and the first cell's key; or -1 for the key if rows were sorted, and keys[c] is then cell c's."""
    missing, width = feature.n_bins << feature.shift, node.width
    lowest, highest = missing, -1
    for k in range(keys.size):
        lowest, highest = min(lowest, keys[k]), max(highest, keys[k] if keys[k] < missing else -1)
    if feature.n_categories >= 0:
        lowest, highest = 0, missing - 1
    n_cells = max(0, highest - lowest + 1)
    if n_cells <= (1 + (width <= NARROW)) * keys.size + SPARE_CELLS or feature.n_categories >= 0:
        for lane in range((n_cells + 1) * width):
            cells[lane] = 0.0
        for k in range(keys.size):
            cell = cells[np.uint64(min(keys[k] - lowest, n_cells) * width) :]
            add_row(cell, amounts[2 * k], labels[k], amounts[2 * k + 1], node)
        return n_cells, lowest
    pairs = work[ORDER, : keys.size]
    for k in range(keys.size):
        pairs[k] = min(keys[k] - lowest, n_cells) << 32 | k
    sort_pairs(pairs, work[SORT_SPARE], work[SORT_COUNTS], n_cells)
    for lane in range((keys.size + 1) * width):
        cells[lane] = 0.0
    at = previous = -1
    for pair in pairs:
        at += pair >> 32 != previous
        previous, k = pair >> 32, pair & 0x7FFFFFFF
        keys[np.uint64(at)] = previous + lowest
        add_row(cells[np.uint64(at * width) :], amounts[2 * k], labels[k], amounts[2 * k + 1], node)
    return at + (previous < n_cells), -1


@kernel
def search_directly(
    seat: int,
    growth: Growth,
    sample: Sample,
    table_keys: np.ndarray,
    sparse: SparseIndex | None,
    scratch: Scratch,
    sets: np.ndarray | None,
) -> None:
    """Give each node on the DIRECT list its best split."""
    state, worker, n_features = growth.state[0], worker_of(seat), growth.features.size
    vectors, work = scratch.vectors[worker], scratch.integers[worker]
    cells, amounts, labels = scratch.cells[worker], scratch.amounts[worker], work[LABELS]
    sampling = state.max_features < n_features
    task = first_task(seat, state.n_direct, this_call())
    while task < state.n_direct:
        index = growth.lists[DIRECT, task]
        node, best = growth.nodes[index], NO_SPLIT
        rows, criterion = rows_of(sample, node), _compact_criterion(growth, index, vectors)
        flawless = 0.0 if rows.size == 2 else np.inf  # a gain that another feature can only tie
        if criterion.n_classes == 2 and rows.size > 2:
            flawless = 2 * criterion.weight * criterion.means[0] * criterion.means[1] * (1 - TIE / 2)
        keys, n_keys, n_drawn = work[KEYS], rows.size, 0
        bucket_at, stored_features, n_bucketed = work[BUCKET_AT, :n_features], work[BY_FEATURE], -1
        if sparse is None:
            _gather_rows(sample, rows, state.n_classes, vectors[CLASS_NUMBERS], amounts, labels)
        else:
            n_bucketed = sort_into_buckets(sparse, rows, bucket_at, stored_features, scratch.buckets[worker])
        for turn in range(n_features if sampling or n_bucketed < 0 else n_bucketed):
            if turn >= state.max_features and best >= 0:
                break
            if sampling:
                j, n_drawn = draw_feature(work[DECK], turn, n_features, node.seed), turn + 1
            else:
                j = turn if n_bucketed < 0 else stored_features[turn]
            if n_bucketed >= 0 and not bucket_at[j]:
                continue
            if best >= flawless and not wins_tie(node.seed, j, node.feature):
                continue
            feature, bar = growth.features[j], bar_below(best)
            zero_key, n_stored = feature.zero_bin << feature.shift, rows.size
            if sparse is None:
                gather_keys(table_keys, sparse, feature, rows, keys)
            else:
                if n_bucketed >= 0:
                    n_stored = open_bucket(scratch.buckets[worker], bucket_at[j], work[ORDER], keys)
                else:
                    n_stored = gather_stored(
                        table_keys, sparse, feature, rows, sample, index, work[ORDER], keys
                    )
                if n_stored == 0:
                    continue
                _gather_rows(
                    sample, work[ORDER, :n_stored], state.n_classes, vectors[CLASS_NUMBERS], amounts, labels
                )
                if not _may_beat(bar, n_stored, amounts, labels, criterion):
                    continue
                n_keys = min(rows.size, n_stored + 1)  # one more row keeps a cell for all the zeros
                keys[n_stored], labels[n_stored] = zero_key, 0
            n_cells, lowest = _sum_by_key(keys[:n_keys], feature, amounts, labels, criterion, cells, work)
            if sparse is not None and n_stored < rows.size:
                zeros = zero_key - lowest if lowest >= 0 else first_at_least(keys, 0, n_cells, zero_key)
                for lane in range(criterion.width):
                    infer_zeros(cells[lane:], n_cells + 1, criterion.width, zeros, vectors[WHOLE, lane])
            gain, cut, missing_left = NO_SPLIT, 0, 0
            if feature.n_categories < 0:
                gain, last, missing_left = best_threshold(cells, n_cells, criterion, bar, vectors[LEFT])
                cut = lowest + last if lowest >= 0 else keys[last]
            elif sets is not None:
                rest, draft = cells[(n_cells + 1) * criterion.width :], sets[-1 - worker]
                gain, missing_left = best_subset(cells, n_cells, criterion, bar, rest, work[ORDER], draft)
            if gain >= 0 and (
                gain > best * (1 + TIE) or (gain >= best * (1 - TIE) and wins_tie(node.seed, j, node.feature))
            ):
                best = max(best, gain)
                node.gain, node.feature, node.cut, node.missing_left = best, j, cut, missing_left
                if sets is not None:
                    for byte in range((feature.n_categories + 7) >> 3):
                        sets[index, byte] = sets[-1 - worker, byte]
        put_back(work[DECK], n_drawn)
        for position in range(n_bucketed):
            bucket_at[stored_features[position]] = 0
        task = next_task(seat, task, state.n_direct)
