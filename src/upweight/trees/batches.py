"""Many batches in one call. Unless a batch is large, calling its kernels from Python is much of its time."""

import numpy as np

from upweight.compiled.jit import inlined, kernel
from upweight.compiled.team import WORTH_SHARING
from upweight.data.bins import SparseIndex
from upweight.trees.best_first import pick_best
from upweight.trees.direct import search_directly
from upweight.trees.growth import UNLIMITED, Changes, Growth, Sample
from upweight.trees.histogram import complete_histograms, fill_histograms
from upweight.trees.partition import Division, divide_rows, regroup_rows
from upweight.trees.refine import refine_candidates
from upweight.trees.scan import scan_histograms
from upweight.trees.scratch import Scratch
from upweight.trees.steps import open_children, pick_all, plan_search

_MOST_BATCHES = 100  # in one call, so that Ctrl-C is heard


@inlined
def _most_needed(growth: Growth) -> tuple[int, int]:
    """The nodes and slots that would suffice for any next batch."""
    state = growth.state[0]
    if state.max_leaves == UNLIMITED:
        n_split, n_large = state.n_scanned + state.n_direct, state.n_scanned
    else:  # any leaf may be next, and the large ones hold slots
        n_split, n_large = state.n_nodes // 2 + 1, state.n_slots if growth.nodes[0].slot == 0 else 0
    return state.n_nodes + 2 * n_split, state.n_slots + 2 * n_large


@kernel
def grow_batches(
    seat: int,
    growth: Growth,
    sample: Sample,
    keys: np.ndarray,
    codes: np.ndarray,
    sparse: SparseIndex | None,
    spans: np.ndarray | None,
    edges: np.ndarray | None,
    scratch: Scratch,
    sets: np.ndarray | None,
    division: Division,
    no_changes: Changes,
    n_blocks: tuple[int, int, int],
    direct_rows: int,
    direct_a_row: float,
) -> tuple[int, int]:
    """Finish searching the scanned batch, and carry on with `TreeLearner`'s loop while there is room.

    It ends just after a search, and returns the nodes and slots that it last wanted. `n_blocks` is for
    filling, completing and scanning histograms.
    """
    state, (to_fill, to_complete, to_scan) = growth.state[0], n_blocks
    for n_done in range(_MOST_BATCHES + 1):
        if spans is not None and state.n_scanned:
            refine_candidates(seat, growth, sample, keys, spans, scratch, to_scan)
        if state.n_direct:
            direct_seat = seat if direct_rows * direct_a_row > WORTH_SHARING else 0
            search_directly(direct_seat, growth, sample, keys, sparse, scratch, sets)
        n_nodes, n_slots = _most_needed(growth)
        if n_done == _MOST_BATCHES or n_nodes > growth.nodes.size or n_slots > len(growth.histograms):
            break
        n_batch, _ = pick_all(growth, scratch, sets)
        n_batch = n_batch if state.max_leaves == UNLIMITED else pick_best(growth)
        if n_batch == 0:
            break
        deeper, rows_in_large_nodes = open_children(growth, n_batch, edges)
        divide_seat = seat if rows_in_large_nodes else 0
        divide_rows(divide_seat, growth, sample, keys, sparse, scratch, sets, division)
        if deeper:
            regroup_rows(divide_seat, growth, sample.rows, division)
        _, direct_rows, _ = plan_search(growth, -1)
        if state.n_scanned:
            fill_histograms(seat, growth, sample, codes, sparse, scratch, to_fill, no_changes, False)
            complete_histograms(seat, growth, to_complete, False)
            scan_histograms(seat, growth, scratch, sets, to_scan)
    return n_nodes, n_slots
