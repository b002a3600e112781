"""The best cut through a run of cells. Every kind of split search ends here.

Gini impurity and squared error fall by the same amount when a node of weight W splits into L and R:

    gain = Σ_k D_k² · W / (L·R),    D_k = (left sum of output k) - (the node's mean of output k) · L

where the outputs are the class indicators, or the numeric target.
"""

from typing import NamedTuple

import numpy as np

from upweight.compiled.jit import inlined, inner, signed
from upweight.compiled.sorting import insertion_sort
from upweight.trees.growth import NO_SPLIT, TIE, UNSEEN, weight_of

_MOST_ORDERINGS = 8  # of the categories, with many classes


class Criterion(NamedTuple):
    """A node, as the search needs to know it."""

    n_classes: int
    width: int
    min_leaf: int
    n_rows: float
    weight: float
    floor: float  # a side lighter than this is rounding error
    means: np.ndarray  # of each output; for a numeric target, at position 1


@inlined
def criterion_of(
    totals: np.ndarray,
    count: float,
    n_classes: int,
    width: int,
    min_leaf: int,
    noise: float,
    means: np.ndarray,
) -> Criterion:
    weight = weight_of(totals, n_classes)
    for k in range(max(2, n_classes)):
        means[k] = totals[k] / weight
    return Criterion(n_classes, width, min_leaf, count, weight, noise * weight, means)


@inlined
def bar_below(gain: float) -> float:
    """What a cut must beat to matter beside this gain. The margin is far wider than a tie, so the order in
    which threads raise the bar cannot change the winner."""
    return gain * (1 - 1e-6) if gain > 0 else NO_SPLIT


@inlined
def start_left(left: np.ndarray, missing: np.ndarray, missing_left: int, width: int) -> None:
    for k in range(width):
        left[k] = missing[k] if missing_left else 0.0


@inlined
def best_cut(
    cells: np.ndarray, n_cells: int, left: np.ndarray, node: Criterion, bar: float
) -> tuple[float, int]:
    """The gain and last left cell of the first best cut above `bar`; the cell is -1 if there is none.

    `left` holds what lies left of the first cell, and is used up.
    """
    n_classes, width, min_leaf, count, weight, floor, means = node
    best, found = NO_SPLIT, -1
    on_left = weight_of(left, n_classes)
    n_left = left[width - 1]
    # One output decides for a numeric target, and for two classes, whose two deviations mirror each other.
    deviation = left[1] - means[1] * on_left
    scale = 2 * weight if n_classes == 2 else weight
    second_weighs = 1.0 if n_classes == 2 else 0.0
    mean = means[1]
    for k in range(n_classes):
        left[k] -= means[k] * on_left
    for at in range(n_cells):
        cell = cells[np.uint64(at * width) :]
        if n_classes <= 2:
            added = cell[0] + second_weighs * cell[1]
            deviation += cell[1] - mean * added
            squares = deviation * deviation
        else:
            added, squares = weight_of(cell, n_classes), 0.0
            if added == 0:
                continue
            for k in range(n_classes):
                left[k] += cell[k] - means[k] * added
                squares += left[k] * left[k]
        on_left += added
        if min_leaf > 1:
            n_left += cell[width - 1]
            if n_left < min_leaf or count - n_left < min_leaf:
                continue
        on_right = weight - on_left
        if squares * scale > bar * (on_left * on_right) and min(on_left, on_right) > floor:
            best, found = squares * scale / (on_left * on_right), at
            bar = best * (1 + TIE)
    return best, found


@inlined
def best_threshold(
    cells: np.ndarray, n_cells: int, node: Criterion, bar: float, left: np.ndarray
) -> tuple[float, int, int]:
    """The gain, last left cell and side for missing values, which are summed in cell `n_cells`."""
    missing = cells[n_cells * node.width :]
    has_missing = weight_of(missing, node.n_classes) > node.floor
    best, found, direction = NO_SPLIT, -1, UNSEEN
    for missing_left in range(1 + has_missing):
        start_left(left, missing, missing_left, node.width)
        gain, at = best_cut(cells, n_cells, left, node, bar)
        if at >= 0:
            best, found, direction = gain, at, missing_left if has_missing else UNSEEN
            bar = gain * (1 + TIE)
    return best, found, direction


@inner
def _sort_by_share(cells: np.ndarray, n_cells: int, node: Criterion, output: int, order: np.ndarray) -> int:
    """List the occupied cells by their mean of one output, in the low 17 bits. Returns how many."""
    n_occupied, lowest, highest = 0, np.inf, -np.inf
    for at in range(n_cells):
        weight = weight_of(cells[at * node.width :], node.n_classes)
        if weight > node.floor:
            share = cells[at * node.width + output] / weight
            lowest, highest = min(lowest, share), max(highest, share)
            order[n_occupied] = at
            n_occupied += 1
    for k in range(n_occupied if highest > lowest else 0):  # rounded, so that equal means stay equal
        cell = cells[order[k] * node.width :]
        share = cell[output] / weight_of(cell, node.n_classes)
        order[k] |= signed((share - lowest) / (highest - lowest) * 2.0**36 + 0.5) << 17
    gap = n_occupied // 3
    while gap > 1:  # Shell sort
        for first in range(gap):
            insertion_sort(order[first:n_occupied:gap])
        gap //= 3
    insertion_sort(order[:n_occupied:1])
    return n_occupied


@inner
def best_subset(
    cells: np.ndarray,
    n_categories: int,
    node: Criterion,
    bar: float,
    work: np.ndarray,
    order: np.ndarray,
    chosen: np.ndarray,
) -> tuple[float, int]:
    """The gain, and side for missing values, of the best set of categories, whose bits go to `chosen`.

    Categories are cut in the order of their mean target, which is optimal for a numeric target or two
    classes. With more classes, the share of each of the heaviest gives an order. Missing is one more
    category; those absent from the node follow the heavier side.
    """
    width = node.width
    left, lined_up = work[:width], work[width:]
    best, direction = NO_SPLIT, 0
    for output in range(node.n_classes) if node.n_classes > 2 else range(1, 2):
        heavier = 0
        for k in range(node.n_classes):
            heavier += node.means[k] > node.means[output] + TIE or (
                k < output and node.means[k] >= node.means[output] - TIE
            )
        if heavier >= _MOST_ORDERINGS:
            continue
        n_occupied = _sort_by_share(cells, n_categories + 1, node, output, order)
        for k in range(n_occupied):
            order[k] &= (1 << 17) - 1
            for lane in range(width):
                lined_up[k * width + lane] = cells[order[k] * width + lane]
        start_left(left, left, 0, width)
        gain, last = best_cut(lined_up, n_occupied, left, node, bar)
        if last < 0:
            continue
        best, bar, on_left = gain, gain * (1 + TIE), 0.0
        for k in range(last + 1):
            on_left += weight_of(lined_up[k * width :], node.n_classes)
        absent_left = direction = signed(2 * on_left > node.weight * (1 + TIE))
        for byte in range((n_categories + 7) >> 3):
            chosen[byte] = 255 * absent_left
        for k in range(n_occupied):
            if (k <= last) != absent_left:
                if order[k] == n_categories:
                    direction = 1 - absent_left
                else:
                    chosen[order[k] >> 3] ^= 1 << (order[k] & 7)
    return best, direction
