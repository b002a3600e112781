"""The built-in tree, grown on any Rows."""

import numpy as np

from upweight.compiled.jit import shortcuts_for
from upweight.learners.protocol import Fitted
from upweight.model.forest import NODE, Tree
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows
from upweight.trees import steps
from upweight.trees.best_first import pick_best
from upweight.trees.scan import scan_histograms
from upweight.trees.workspace import TreeLimits

_NO_SETS = np.empty(0, np.uint8)


class TreeLearner:
    def __init__(self, rows: Rows, limits: TreeLimits) -> None:
        self._rows, self._space = rows, rows.make_workspace(limits)
        self._best_first = limits.max_leaf_nodes is not None
        self._fast = shortcuts_for(self._space.sets is None, rows.edges is None)

    def fit(self, seed: int) -> Fitted:
        fitted, leaf_of_node = self.grow(seed)
        self._rows.each(MemoryRows.settle, fitted.tree, leaf_of_node)
        return fitted

    def grow(self, seed: int) -> tuple[Fitted, np.ndarray]:
        """Grow a tree, but leave the rows outside the bag unplaced. Also returns each growing node's leaf."""
        rows, space = self._rows, self._space
        rows.open_root(space)
        n_batch, n_nodes = self._search(seed)
        while n_batch:
            n_nodes += 2 * n_batch
            space.reserve_nodes(n_nodes)
            deeper, space.rows_in_large_nodes = self._fast[steps.open_children](
                space.growth, n_batch, rows.edges
            )
            rows.divide(space, n_batch, deeper)
            if not (deeper or self._best_first):
                break
            n_batch, n_nodes = self._search(-1)
        rows.place_thresholds(space, n_nodes)
        return self._write(n_nodes)

    def _search(self, seed: int) -> tuple[int, int]:
        """Search the newest nodes, and pick the next batch. Returns its length, and the nodes so far."""
        rows, space = self._rows, self._space
        n_scanned, direct_rows, n_slots = self._fast[steps.plan_search](space.growth, seed)
        if n_scanned:
            space.reserve_slots(n_slots)
            rows.fill_histograms(space)
            seat = space.team.seat(0.8 * n_scanned * space.n_bins * space.width)
            self._fast[scan_histograms](seat, space.growth, space.scratch, space.sets, space.n_blocks)
        rows.search_rows(space, n_scanned, direct_rows)
        n_batch, n_nodes = self._fast[steps.pick_all](space.growth, space.scratch, space.sets)
        return self._fast[pick_best](space.growth) if self._best_first else n_batch, n_nodes

    def _write(self, n_nodes: int) -> tuple[Fitted, np.ndarray]:
        space, most_leaves = self._space, n_nodes // 2 + 1
        nodes, leaf_of_node = np.empty(n_nodes, NODE), np.empty(n_nodes, np.int32)
        sums = np.empty((most_leaves, space.n_sums))
        sets = _NO_SETS if space.sets is None else np.empty(most_leaves * space.sets.shape[1], np.uint8)
        n_leaves, n_bytes = self._fast[steps.write_tree](
            space.growth, space.sets, nodes, sets, sums, leaf_of_node
        )
        if n_leaves < most_leaves:
            nodes, sums = nodes[: 2 * n_leaves - 1], sums[:n_leaves]
        return Fitted(Tree(nodes, sets[:n_bytes].copy() if n_bytes else _NO_SETS), sums), leaf_of_node
