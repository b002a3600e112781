"""Split search on histograms. It never sees a row, so it serves rows in memory and in shards alike."""

import numpy as np

from upweight.compiled.jit import compact, inlined, inner, kernel, view
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.trees.criteria import Criterion, bar_below, best_subset, best_threshold, criterion_of
from upweight.trees.growth import (
    COUNT,
    NO_SPLIT,
    NOT_DRAWN,
    SCANNED,
    TIE,
    Growth,
    draw_feature,
    put_back,
    wins_tie,
)
from upweight.trees.scratch import DECK, LEFT, MEANS, ORDER, Scratch

_HISTOGRAM_NOISE = 1e-11  # subtraction and running updates leave less than this share of a node's weight


@inlined
def histogram_criterion(growth: Growth, index: int, means: np.ndarray) -> Criterion:
    state, totals = growth.state[0], growth.totals[index]
    return criterion_of(
        totals, totals[COUNT], state.n_classes, state.width, state.min_leaf, _HISTOGRAM_NOISE, means
    )


@view
def cells_of(growth: Growth, index: int, feature: np.record) -> np.ndarray:
    return growth.histograms[growth.nodes[index].slot, feature.first_bin * growth.state[0].width :]


@inner
@compact
def infer_zeros(lane: np.ndarray, n_cells: int, width: int, zeros: int, total: float) -> None:
    """In one lane of the cells, a sparse column's zeros get what the other cells leave of the total."""
    for at in range(n_cells):
        total -= lane[at * width] if at != zeros else 0.0
    lane[zeros * width] = total


@kernel
def scan_histograms(
    seat: int, growth: Growth, scratch: Scratch, sets: np.ndarray | None, n_blocks: int
) -> None:
    """Fill `candidates` with each feature's best split between bins, and leave the best gain in the node."""
    state, worker, n_features = growth.state[0], worker_of(seat), growth.features.size
    left, means = scratch.vectors[worker, LEFT], scratch.vectors[worker, MEANS]
    sampling = state.max_features < n_features
    n_blocks = 1 if sampling else n_blocks
    n_tasks = n_blocks * state.n_scanned
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        block, position = task // state.n_scanned, task % state.n_scanned
        index, candidates = growth.lists[SCANNED, position], growth.candidates[position]
        node, criterion = growth.nodes[index], histogram_criterion(growth, index, means)
        for j in range(n_features if sampling else 0):
            candidates[j].gain = NOT_DRAWN
        deck, n_drawn = scratch.integers[worker, DECK], 0
        for turn in range(block * n_features // n_blocks, (block + 1) * n_features // n_blocks):
            if turn >= state.max_features and node.gain >= 0:
                break
            j = draw_feature(deck, turn, n_features, node.seed) if sampling else turn
            n_drawn += sampling
            feature, found = growth.features[j], candidates[j]
            cells, bar = cells_of(growth, index, feature), bar_below(node.gain)
            for lane in range(state.width if feature.zero_bin >= 0 else 0):
                total = growth.totals[index, lane if lane < (state.n_classes or 3) else COUNT]
                infer_zeros(cells[lane:], feature.n_bins + 1, state.width, feature.zero_bin, total)
            if feature.n_categories < 0:
                found.gain, last, found.missing_left = best_threshold(
                    cells, feature.n_bins, criterion, bar, left
                )
                found.cut = (last + 1 << feature.shift) - 1
            elif sets is not None:  # the set is found again for the winner; this one is thrown away
                work, order = scratch.cells[worker], scratch.integers[worker, ORDER]
                found.gain, _ = best_subset(
                    cells, feature.n_bins, criterion, bar, work, order, sets[-1 - worker]
                )
            if found.gain > node.gain:  # a lost update only leaves the bar lower
                node.gain = found.gain
        put_back(deck, n_drawn)
        task = next_task(seat, task, n_tasks)


@inner
@compact
def adopt_candidates(growth: Growth, scratch: Scratch, sets: np.ndarray | None) -> None:
    """Give each scanned node its best candidate. The node's seed settles ties between features."""
    for position in range(growth.state[0].n_scanned):
        index, candidates = growth.lists[SCANNED, position], growth.candidates[position]
        node, best, winner = growth.nodes[index], NO_SPLIT, -1
        for j in range(candidates.size):
            best = max(best, candidates[j].gain)
        for j in range(candidates.size if best >= 0 else 0):
            if candidates[j].gain >= best * (1 - TIE) and (winner < 0 or wins_tie(node.seed, j, winner)):
                winner = j
        node.gain = best
        if winner < 0:
            continue
        node.feature, node.cut, node.missing_left = (
            winner,
            candidates[winner].cut,
            candidates[winner].missing_left,
        )
        feature = growth.features[winner]
        if sets is not None and feature.n_categories >= 0:
            cells, criterion = (
                cells_of(growth, index, feature),
                histogram_criterion(growth, index, scratch.vectors[0, MEANS]),
            )
            work, order = scratch.cells[0], scratch.integers[0, ORDER]
            _, node.missing_left = best_subset(
                cells, feature.n_bins, criterion, bar_below(best), work, order, sets[index]
            )
