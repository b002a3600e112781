"""Growth under a limit on leaves: always split the leaf with the highest gain.

One split at a time would leave threads and shards idle. So each batch also divides the leaves that are
likely to come next; a split joins the tree only when its turn really comes, so the result is the same.
"""

import numpy as np

from upweight.compiled.jit import inlined, inner, kernel
from upweight.trees.growth import BATCH, SPARE, TIE, WAITING, Growth


@inlined
def _precedes(nodes: np.ndarray, index: int, rival: int) -> bool:
    gain, other = nodes[index].gain, nodes[rival].gain
    return gain > other if abs(gain - other) > TIE * other else nodes[index].seed < nodes[rival].seed


@inner
def _push(heap: np.ndarray, size: int, nodes: np.ndarray, index: int) -> int:
    """Add a node, if it can be split. Returns the new size."""
    if nodes[index].gain < 0:
        return size
    at = size
    while at and _precedes(nodes, index, heap[(at - 1) >> 1]):
        heap[at], at = heap[(at - 1) >> 1], (at - 1) >> 1
    heap[at] = index
    return size + 1


@inner
def _replace_top_by_children(heap: np.ndarray, size: int, nodes: np.ndarray) -> int:
    left, last, size, at = nodes[heap[0]].left, heap[size - 1], size - 1, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and _precedes(nodes, heap[child + 1], heap[child])
        if not _precedes(nodes, heap[child], last):
            break
        heap[at], at = heap[child], child
    heap[at] = last
    for child in range(left, left + 2 if left else 0):
        size = _push(heap, size, nodes, child)
    return size


@kernel
def pick_best(growth: Growth) -> int:
    """Accept the splits whose turn has come, and list the next batch. Returns its length."""
    state, nodes, heap, ahead = growth.state[0], growth.nodes, growth.lists[WAITING], growth.lists[SPARE]
    size = state.n_waiting if state.n_nodes > 1 else _push(heap, state.n_waiting, nodes, state.first_new)
    while size and state.n_leaves < state.max_leaves and nodes[heap[0]].accepted != 0:
        if nodes[heap[0]].left:  # else its division was called off
            nodes[heap[0]].accepted = 1
            state.n_leaves += 1
        size = _replace_top_by_children(heap, size, nodes)
    state.n_waiting, n_batch = size, 0
    for k in range(size):
        ahead[k] = heap[k]
    for _ in range((state.max_leaves - state.n_leaves + 2) // 3):
        if size == 0:
            break
        if nodes[ahead[0]].accepted == 0:
            nodes[ahead[0]].accepted = -1
            growth.lists[BATCH, n_batch] = ahead[0]
            n_batch += 1
        size = _replace_top_by_children(ahead, size, nodes)
    return n_batch
