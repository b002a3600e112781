"""The bookkeeping between a tree's batches: which nodes to search, which to split, and the finished tree."""

import numpy as np

from upweight.compiled.jit import compact, inlined, inner, kernel, signed
from upweight.model.forest import LEAF
from upweight.trees.growth import (
    BATCH,
    COUNT,
    COVER,
    DIRECT,
    GAPS,
    NO_SPLIT,
    SCANNED,
    SLOT_HOLDERS,
    SPARE,
    UNLIMITED,
    UNSEEN,
    Growth,
    scramble,
)
from upweight.trees.partition import PIECE_ROWS
from upweight.trees.scan import adopt_candidates
from upweight.trees.scratch import Scratch


@inlined
def _clear(node: np.record, parent: int, depth: int, seed: np.uint64) -> None:
    node.parent, node.depth, node.seed, node.gain, node.slot = parent, depth, seed, NO_SPLIT, -1
    node.left = node.accepted = node.start = node.feature = 0


@inlined
def _can_split(state: np.record, node: np.record, totals: np.ndarray) -> bool:
    if node.depth >= state.max_depth or totals[COUNT] < state.min_split:
        return False
    if state.n_classes == 0:
        return totals[2] - totals[1] * (totals[1] / totals[0]) > 1e-14 * totals[2]
    n_present = 0
    for k in range(state.n_classes):
        n_present += totals[k] > 0
    return n_present > 1


@inner
@compact
def _confirm_batch(growth: Growth) -> None:
    """Undo splits that rounding error proposed, and send unseen missing values with the majority."""
    for index in growth.lists[BATCH, : growth.state[0].n_batch]:
        node = growth.nodes[index]
        lefts, rights = growth.totals[node.left], growth.totals[node.left + 1]
        if node.missing_left == UNSEEN:
            node.missing_left = lefts[GAPS] == 0 and lefts[COVER] > rights[COVER]
        if min(lefts[COUNT], rights[COUNT]) == 0:
            growth.nodes[node.left].depth = growth.nodes[node.left + 1].depth = UNLIMITED
            node.left = 0


@inlined
def _give_slot(growth: Growth, index: int, slot: int) -> int:
    """Give a node the first histogram slot after `slot` that no search or subtraction still needs."""
    state, holders = growth.state[0], growth.lists[SLOT_HOLDERS]
    slot += 1
    while slot < state.n_slots:
        holder = growth.nodes[holders[slot]]
        if (
            holder.left < state.first_new
            if holder.left
            else holder.gain < 0 and holders[slot] < state.first_new
        ):
            break
        slot += 1
    state.n_slots = max(state.n_slots, slot + 1)
    holders[slot], growth.nodes[index].slot = index, slot
    return slot


@kernel
@compact
def plan_search(growth: Growth, seed: int) -> tuple[int, int, int]:
    """List the new nodes to scan and to search directly. A seed that is not negative starts a new tree.

    Returns the number to scan, the rows in the others, and the slots in use.
    """
    state, nodes = growth.state[0], growth.nodes
    if seed >= 0:
        state.first_new = state.n_batch = state.n_waiting = 0
        state.n_nodes = state.n_leaves = state.n_slots = 1
        _clear(nodes[0], 0, 0, scramble(np.uint64(seed), 0))
        nodes[0].slot = 0 if growth.totals[0, COUNT] >= state.histogram_rows else -1
    _confirm_batch(growth)
    state.n_scanned = state.n_direct = direct_rows = slot = 0
    for index in range(state.first_new, state.n_nodes):
        if not _can_split(state, nodes[index], growth.totals[index]):
            continue
        if growth.totals[index, COUNT] < state.histogram_rows:
            growth.lists[DIRECT, state.n_direct] = index
            state.n_direct += 1
            direct_rows += signed(growth.totals[index, COUNT])
            continue
        growth.lists[SCANNED, state.n_scanned] = index
        state.n_scanned += 1
        if index:  # the sibling too, however small: subtracting its histogram is the cheap way to this one
            left = nodes[nodes[index].parent].left
            for child in range(left, left + 2):
                if nodes[child].slot < 0:
                    slot = _give_slot(growth, child, slot)
    return state.n_scanned, direct_rows, state.n_slots


@kernel
def plan_all_histograms(growth: Growth) -> int:
    """Give every new node a slot, as a shard must: only the sum over shards shows which can split."""
    state, slot = growth.state[0], 0
    for index in range(state.first_new, state.n_nodes):
        growth.nodes[index].gain = 0.0
        slot = _give_slot(growth, index, slot)
    return state.n_slots


@kernel
@compact
def pick_all(growth: Growth, scratch: Scratch, sets: np.ndarray | None) -> tuple[int, int]:
    """Settle the searches. Without a limit on leaves, every node that has a split is in the next batch.

    Returns its length, and the number of nodes so far.
    """
    adopt_candidates(growth, scratch, sets)
    state, n_batch = growth.state[0], 0
    for index in range(state.first_new, state.n_nodes if state.max_leaves == UNLIMITED else 0):
        if growth.nodes[index].gain >= 0:
            growth.nodes[index].accepted = 1
            growth.lists[BATCH, n_batch] = index
            n_batch += 1
    return n_batch, state.n_nodes


@kernel
@compact
def open_children(growth: Growth, n_batch: int, edges: np.ndarray | None) -> tuple[bool, int]:
    """Make two children for each node of the batch. Returns whether any of them may be split in turn,
    and how many rows lie in nodes large enough to share between threads.
    """
    state, deeper, n_shared = growth.state[0], False, 0
    state.first_new, state.n_batch = state.n_nodes, n_batch
    for index in growth.lists[BATCH, :n_batch]:
        node = growth.nodes[index]
        node.left, deeper = state.n_nodes, deeper or node.depth + 1 < state.max_depth
        if edges is not None and growth.features[node.feature].n_categories < 0:
            node.threshold = edges[growth.features[node.feature].first_bin + node.cut]
        for side in range(2):
            _clear(growth.nodes[node.left + side], index, node.depth + 1, scramble(node.seed, side))
        state.n_nodes += 2
        n_shared += signed(growth.totals[index, COUNT]) if growth.totals[index, COUNT] > PIECE_ROWS else 0
    return deeper, n_shared


@kernel
@compact
def write_tree(
    growth: Growth,
    sets: np.ndarray | None,
    kept_nodes: np.ndarray,
    kept_sets: np.ndarray,
    sums: np.ndarray,
    leaf_of_node: np.ndarray,
) -> tuple[int, int]:
    """Copy out the accepted nodes. Returns the number of leaves, and of bytes in the sets."""
    _confirm_batch(growth)
    queue, n_kept, n_leaves, n_bytes = growth.lists[SPARE], 1, 0, 0
    for index in range(growth.state[0].n_nodes):
        leaf_of_node[index] = -1
    queue[0] = position = 0
    while position < n_kept:
        index, kept = queue[position], kept_nodes[position]
        node, totals = growth.nodes[index], growth.totals[index]
        kept.cover, kept["count"], kept.set_at = totals[COVER], totals[COUNT], -1
        position += 1
        if node.left == 0 or node.accepted != 1:
            kept.feature, kept.child, kept.threshold, kept.gain, kept.missing_left = (
                LEAF,
                n_leaves,
                0.0,
                0.0,
                0,
            )
            for lane in range(sums.shape[1]):
                sums[n_leaves, lane] = totals[lane]
            leaf_of_node[index] = n_leaves
            n_leaves += 1
            continue
        kept.feature, kept.child, kept.missing_left = node.feature, n_kept, node.missing_left
        kept.threshold, kept.gain = node.threshold, node.gain
        queue[n_kept], queue[n_kept + 1] = node.left, node.left + 1
        n_kept += 2
        n_categories = growth.features[node.feature].n_categories
        if sets is not None and n_categories >= 0:
            kept.set_at, kept.threshold = n_bytes, 0.0
            for byte in range((n_categories + 7) >> 3):
                kept_sets[n_bytes] = sets[index, byte]
                n_bytes += 1
    for index in range(growth.state[0].n_nodes):  # rows in a split that was only tried belong to its leaf
        if leaf_of_node[index] < 0:
            leaf_of_node[index] = leaf_of_node[growth.nodes[index].parent]
    return n_leaves, n_bytes
