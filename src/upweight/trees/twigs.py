"""Many small batches in one call. With few rows, the work takes less time than calls from Python."""

import numpy as np

from upweight.compiled.jit import kernel
from upweight.data.bins import SparseIndex
from upweight.trees.best_first import pick_best
from upweight.trees.direct import search_directly
from upweight.trees.growth import UNLIMITED, Growth, Sample
from upweight.trees.partition import Division, divide_rows, regroup_rows
from upweight.trees.scratch import Scratch
from upweight.trees.steps import open_children, pick_all, plan_search

_MOST_BATCHES = 100  # in one call, so that Ctrl-C is heard


@kernel
def grow_twigs(
    growth: Growth,
    sample: Sample,
    keys: np.ndarray,
    sparse: SparseIndex | None,
    edges: np.ndarray | None,
    scratch: Scratch,
    sets: np.ndarray | None,
    division: Division,
) -> None:
    """Search the planned nodes, and carry on with `TreeLearner`'s loop while there is room for more nodes.

    No node from here on may need a histogram. It ends just after a search, wherever it stops.
    """
    state = growth.state[0]
    is_best_first = state.max_leaves != UNLIMITED
    for n_done in range(_MOST_BATCHES + 1):
        search_directly(0, growth, sample, keys, sparse, scratch, sets)
        most_children = state.n_nodes + 1 if is_best_first else 2 * state.n_direct
        if n_done == _MOST_BATCHES or state.n_nodes + most_children > growth.nodes.size:
            break
        n_batch, _ = pick_all(growth, scratch, sets)
        n_batch = pick_best(growth) if is_best_first else n_batch
        if n_batch == 0:
            break
        deeper, _ = open_children(growth, n_batch, edges)
        divide_rows(0, growth, sample, keys, sparse, scratch, sets, division)
        if deeper:
            regroup_rows(0, growth, sample.rows, division)
        plan_search(growth, -1)
