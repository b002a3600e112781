"""Sending each row of a split node to a child, and totalling the children.

Nodes are handled in pieces of a fixed size, so that sums do not depend on the number of threads.
"""

from typing import NamedTuple

import numpy as np

from upweight.compiled.intrinsics import add_any_order
from upweight.compiled.jit import compact, inner, kernel, signed, view
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.data.bins import SparseIndex, midpoint
from upweight.data.matrix import SparseRows, value_at
from upweight.model.forest import in_set
from upweight.trees.columns import gather_keys
from upweight.trees.growth import BATCH, COUNT, COVER, GAPS, Growth, Sample, rows_of
from upweight.trees.scratch import KEYS, Scratch

PIECE_ROWS = 4096
PIECE = np.dtype(
    [
        ("turn", "i8"),  # the piece that the task of this number takes
        ("node", "i8"),
        ("start", "i8"),  # among the node's rows
        ("n_rows", "i8"),
        ("n_left", "i8"),
        ("sums_at", "i8"),  # in Division.sums; -1 for a whole node, whose sums are its children's totals
        ("left_to", "i8"),  # where its two sides go in Sample.rows
        ("right_to", "i8"),
        ("below", "i8"),  # as in a growing node
        ("above", "i8"),
    ]
)
_NONE_BELOW, _NONE_ABOVE = -1, np.iinfo(np.int64).max
_PARTS = 4
_ROW = (1 << 31) - 1


class Division(NamedTuple):
    """Working memory for dividing a batch."""

    pieces: np.ndarray
    sums: np.ndarray  # two rows of totals for each piece that is only part of a node
    sides: np.ndarray  # (2, rows): each piece's rows that go left and right


@inner
def tally(sample: Sample, n_classes: int, rows: np.ndarray, index: int, totals: np.ndarray) -> None:
    """Total some rows, and record that they are in node `index`, unless that is the root."""
    weights, labels, targets, node_of = sample.weights, sample.labels, sample.targets, sample.node_of
    for lane in range(totals.size):
        totals[lane] = 0.0
    first = second = third = cover = 0.0
    if n_classes == 2:
        for k in range(rows.size):
            in_second = weights[rows[k]] * labels[rows[k]]
            first, second = first + (weights[rows[k]] - in_second), second + in_second
        totals[0], totals[1] = first, second
    elif n_classes:
        for k in range(rows.size):
            totals[labels[rows[k]]] += weights[rows[k]]
    else:
        for k in range(rows.size):
            weight, target = weights[rows[k]], targets[rows[k]]
            first, second, third = first + weight, second + weight * target, third + weight * target * target
        totals[0], totals[1], totals[2] = first, second, third
    for k in range(rows.size if index else 0):
        node_of[rows[k]] = index
    for k in range(rows.size if sample.cover.size else 0):
        cover += sample.cover[rows[k]]
    totals[COVER], totals[COUNT] = cover if sample.cover.size else rows.size, rows.size


@kernel
@compact
def tally_root(sample: Sample, n_classes: int, totals: np.ndarray) -> None:
    tally(sample, n_classes, sample.bag, 0, totals)


@view
def _sums_of(growth: Growth, piece: np.record, sums: np.ndarray) -> np.ndarray:
    return sums[piece.sums_at :] if piece.sums_at >= 0 else growth.totals[growth.nodes[piece.node].left :]


@inner
@compact
def _cut_into_pieces(growth: Growth, pieces: np.ndarray) -> None:
    n_pieces = n_sums = 0
    for index in growth.lists[BATCH, : growth.state[0].n_batch]:
        n_rows = signed(growth.totals[index, COUNT])
        for start in range(0, max(1, n_rows), PIECE_ROWS):
            piece = pieces[n_pieces]
            piece.node, piece.start, piece.n_rows = index, start, min(PIECE_ROWS, n_rows - start)
            piece.sums_at = n_sums if n_rows > PIECE_ROWS else -1
            n_pieces, n_sums = n_pieces + 1, n_sums + 2 * (n_rows > PIECE_ROWS)
    growth.state[0].n_pieces = n_pieces
    # Tasks go by their place within the node, so each thread meets the same rows at every level.
    task = 0
    for part in range(_PARTS):
        for p in range(n_pieces):
            n_rows = signed(growth.totals[pieces[p].node, COUNT])
            if (pieces[p].start + pieces[p].n_rows // 2) * _PARTS // (n_rows + 1) == part:
                pieces[task].turn = p
                task += 1


@inner
@compact
def _collect(growth: Growth, pieces: np.ndarray, sums: np.ndarray) -> None:
    """Total the children, lay out their rows, and find each node's nearest rows to the cut."""
    for p in range(growth.state[0].n_pieces):
        piece = pieces[p]
        node = growth.nodes[piece.node]
        left = node.left
        node.below = max(node.below, piece.below) if piece.start else piece.below
        node.above = min(node.above, piece.above) if piece.start else piece.above
        piece.left_to = growth.totals[left, COUNT] if piece.start else 0
        piece.right_to = piece.start - piece.left_to
        for side in range(2 if piece.sums_at >= 0 else 0):
            totals = growth.totals[left + side]
            for lane in range(totals.size):
                totals[lane] = sums[piece.sums_at + side, lane] + (totals[lane] if piece.start else 0.0)
        first, second = growth.nodes[left], growth.nodes[left + 1]
        first.start = node.start
        first.stop = second.start = first.start + signed(growth.totals[left, COUNT])
        second.stop = second.start + signed(growth.totals[left + 1, COUNT])


@kernel
def divide_rows(
    seat: int,
    growth: Growth,
    sample: Sample,
    table_keys: np.ndarray,
    sparse: SparseIndex | None,
    scratch: Scratch,
    sets: np.ndarray | None,
    division: Division,
) -> None:
    """Divide the batch. Each piece's rows are left in `division.sides`, for `regroup_rows`."""
    (pieces, sums, sides), state, worker = division, growth.state[0], worker_of(seat)
    if worker == 0:
        _cut_into_pieces(growth, pieces)
    task = first_task(seat, state.n_pieces, this_call())
    while task < state.n_pieces:
        piece = pieces[pieces[task].turn]
        node, keys = growth.nodes[piece.node], scratch.integers[worker, KEYS]
        own_sums = _sums_of(growth, piece, sums)
        feature, rows = growth.features[node.feature], rows_of(sample, node)[piece.start :][: piece.n_rows]
        gather_keys(table_keys, sparse, feature, rows, keys)
        missing, cut, missing_left = feature.n_bins << feature.shift, node.cut, node.missing_left == 1
        if sets is not None and feature.n_categories >= 0:
            cut = 0
            for k in range(rows.size):
                if keys[k] != missing:
                    keys[k] = 0 if in_set(sets[piece.node], 0, keys[k]) else missing + 1
        below, above, n_gaps = _NONE_BELOW, _NONE_ABOVE, 0
        for k in range(rows.size):
            n_gaps += keys[k] == missing
        for k in range(rows.size if table_keys.itemsize == 4 else 0):  # only exact splits have such keys
            key, marked = keys[k], keys[k] << 31 | rows[k]
            below = max(below, marked | _NONE_BELOW * (key > cut))  # without a choice, it vectorises
            above = min(above, marked | _NONE_ABOVE * ((key <= cut) | (key == missing)))
        lefts, rights = sides[0, node.start + piece.start :], sides[1, node.start + piece.start :]
        for k in range(rows.size if missing_left and n_gaps else 0):
            keys[k] = cut if keys[k] == missing else keys[k]
        n_left = 0
        for k in range(rows.size):  # both stores, then one advances: no branch to mispredict
            lefts[np.uint64(n_left)] = rights[np.uint64(k - n_left)] = rows[k]
            n_left += keys[k] <= cut
        tally(sample, state.n_classes, lefts[:n_left], node.left, own_sums[0])
        tally(sample, state.n_classes, rights[: rows.size - n_left], node.left + 1, own_sums[1])
        piece.below, piece.above, piece.n_left, own_sums[0, GAPS] = below, above, n_left, n_gaps
        task = next_task(seat, task, state.n_pieces)
    if worker == 0:
        _collect(growth, pieces, sums)


@kernel
def regroup_rows(seat: int, growth: Growth, rows: np.ndarray, division: Division) -> None:
    (pieces, _, sides), nodes, n_pieces = division, growth.nodes, growth.state[0].n_pieces
    task = first_task(seat, n_pieces, this_call())
    while task < n_pieces:
        piece = pieces[pieces[task].turn]
        node = nodes[piece.node]
        for side in range(2):
            source = sides[side, node.start + piece.start :]
            target = rows[nodes[node.left + side].start + (piece.right_to if side else piece.left_to) :]
            for k in range(piece.n_rows - piece.n_left if side else piece.n_left):
                target[k] = source[k]
        task = next_task(seat, task, n_pieces)


@kernel
def divide_stump(
    seat: int,
    growth: Growth,
    sample: Sample,
    table_keys: np.ndarray,
    division: Division,
    is_sorted: bool,
) -> None:
    """`divide_rows` for a two-class stump on a dense number over all rows, in loops that vectorise."""
    (pieces, sums, _), state, node = division, growth.state[0], growth.nodes[0]
    feature, cut = growth.features[node.feature], np.uint32(node.cut)
    missing, missing_node = np.uint32(feature.n_bins << feature.shift), 2 - (node.missing_left == 1)
    if worker_of(seat) == 0:
        _cut_into_pieces(growth, pieces)
    task = first_task(seat, state.n_pieces, this_call())
    while task < state.n_pieces:
        start, n_rows = pieces[task].start, pieces[task].n_rows
        keys, node_of = table_keys[feature.keys_at + start :], sample.node_of[start:]
        weights, labels, cover = sample.weights[start:], sample.labels[start:], sample.cover[start:]
        n_below = n_gaps = 0
        for k in range(n_rows):
            node_of[k] = missing_node if keys[k] == missing else 2 - (keys[k] <= cut)
            n_below += keys[k] <= cut
            n_gaps += keys[k] == missing
        left_0 = left_1 = right_0 = right_1 = left_cover = right_cover = 0.0
        for k in range(n_rows):  # products with 0 and 1, and their differences, are exact
            second, on_right = weights[k] * labels[k], np.float64(node_of[k] == 2)
            first = weights[k] - second
            left_0, right_0 = (
                add_any_order(left_0, first - first * on_right),
                add_any_order(right_0, first * on_right),
            )
            left_1, right_1 = (
                add_any_order(left_1, second - second * on_right),
                add_any_order(right_1, second * on_right),
            )
        for k in range(n_rows if cover.size else 0):
            left_cover = add_any_order(left_cover, cover[k] * (2 - node_of[k]))
            right_cover = add_any_order(right_cover, cover[k] * (node_of[k] - 1))
        own_sums = _sums_of(growth, pieces[task], sums)
        lefts, rights, n_left = own_sums[0], own_sums[1], n_below + n_gaps * (2 - missing_node)
        lefts[0], lefts[1], lefts[GAPS], lefts[COUNT] = left_0, left_1, n_gaps, n_left
        rights[0], rights[1], rights[GAPS], rights[COUNT] = right_0, right_1, 0.0, n_rows - n_left
        lefts[COVER], rights[COVER] = (
            (left_cover, right_cover) if cover.size else (lefts[COUNT], rights[COUNT])
        )
        task = next_task(seat, task, state.n_pieces)
    if worker_of(seat) == 0:
        _collect(growth, pieces, sums)
        if is_sorted:  # the rows nearest the cut are neighbours in the sorted column; missing ones come last
            order, lefts = table_keys[2 * feature.cells_at :], growth.totals[1]
            n_below = signed(lefts[COUNT] - lefts[GAPS] * (2 - missing_node))
            node.below = order[n_below - 1] if n_below else _NONE_BELOW
            node.above = order[n_below] if n_below < feature.length else _NONE_ABOVE


@kernel
@compact
def place_thresholds(nodes: np.ndarray, n_nodes: int, X: np.ndarray | SparseRows) -> None:
    """Exact splits: put each threshold midway between the node's nearest values on its two sides."""
    for node in nodes[:n_nodes]:
        if node.left:
            above = np.nan if node.above == _NONE_ABOVE else value_at(X, node.above & _ROW, node.feature)
            below = -np.inf if node.below == _NONE_BELOW else value_at(X, node.below & _ROW, node.feature)
            node.threshold = midpoint(below, above)
