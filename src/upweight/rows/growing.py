"""Growing trees on rows in memory: calling the kernels, and keeping the root histogram between trees."""

import numpy as np

from upweight.compiled.jit import shortcuts_for
from upweight.compiled.team import Team
from upweight.data.bins import Table
from upweight.data.matrix import Matrix, for_kernels
from upweight.rows import updates
from upweight.trees import partition
from upweight.trees.batches import grow_batches
from upweight.trees.direct import search_directly
from upweight.trees.growth import N_TALLIES, Changes, Sample
from upweight.trees.histogram import complete_histograms, fill_histograms
from upweight.trees.partition import PIECE_ROWS, Division
from upweight.trees.refine import refine_candidates
from upweight.trees.workspace import TreeLimits, Workspace

_MOST_DRIFT = 256 * updates.LIGHTEST  # in the running histogram, before it is rebuilt
_CACHED_HISTOGRAM_BYTES = 512 << 10  # the part of a histogram that one thread fills at a time
# Nanoseconds in a batch: below the first helpers save nothing, and above the second Python costs nothing.
_MOST_UNSHARED_WORK, _MOST_BATCHED_WORK = 30_000, 5_000_000
_NOTHING = np.empty(0)
_NO_CHANGES = Changes(_NOTHING, np.empty(0, np.uint32), _NOTHING, np.empty(0, np.int64))


class GrowingRows:
    """The half of MemoryRows that a tree learner talks to."""

    def __init__(self, X: Matrix, table: Table, sample: Sample, n_classes: int, team: Team) -> None:
        self.X, self.table, self.edges, self.n_classes, self.team = X, table, table.edges, n_classes, team
        self.n_rows = n_rows = X.shape[0]
        self.sample, self.leaf_of_node = sample, np.zeros(1, np.int32)
        self._all_rows = self.sample.bag
        self._values = for_kernels(X) if table.spans is not None else X  # exact splits read it
        self._cells_a_row = int(table.features["length"].sum()) / max(1, n_rows)
        self._stump_suffices = table.sparse is None and n_classes == 2
        has_categories = bool((table.features["n_categories"] >= 0).any())
        self._fast = shortcuts_for(table.keys.dtype, table.sparse is None, has_categories)
        self._totals: np.ndarray | None = None
        self._n_pieces = max(1, -(-n_rows // PIECE_ROWS))
        self._piece_sums = np.empty((self._n_pieces, n_classes + 8))
        self._n_totals = (n_classes or 3) + N_TALLIES
        part_sums = np.empty((4 * (n_rows // PIECE_ROWS), self._n_totals))
        self._division = Division(_NOTHING, part_sums, np.empty((2, n_rows), np.uint32))
        # How the root histogram that `_running` holds has fallen behind the weights.
        self._running: Workspace | None = None
        self._n_changed: int | None = None
        self._changes = Changes(
            np.ones(n_classes),
            np.empty(n_rows, np.uint32),
            np.empty(n_rows),
            np.zeros(self._n_pieces, np.int64),
        )
        self._drift = np.zeros(n_classes)
        self._piece_changes = np.empty((team.size, PIECE_ROWS))

    def make_workspace(self, limits: TreeLimits) -> Workspace:
        return Workspace(self.table.features, self.n_classes, limits, self.n_rows, self.team)

    def open_root(self, space: Workspace) -> None:
        space.growth.totals[0] = self.totals()
        self._at_root = True
        if self.sample.bag is not self._all_rows:
            self.sample.node_of.fill(-1)
            self.sample.node_of[self.sample.bag.astype(np.intp)] = 0  # NumPy's quick way needs intp

    def fill_histograms(self, space: Workspace) -> None:
        n_changed = self._n_changed if self._at_root and self._running is space else None
        if self._at_root:
            self._running, self._n_changed = space, None
        if n_changed is None:
            changes, n_added = _NO_CHANGES, self.n_rows
            if self._at_root:
                self._drift.fill(0)
        else:
            changes, n_added = self._changes, n_changed
        size = space.n_bins * space.width
        seat = self.team.seat(0.5 * n_added * self._cells_a_row + 0.1 * size)
        table = self.table
        halve_root = self._at_root and n_added >= 2 * space.halved_rows
        if halve_root:
            space.reserve_slots(2)
        self._fast[fill_histograms](
            seat,
            space.growth,
            self.sample,
            table.codes,
            table.sparse,
            space.scratch,
            self._count_blocks(space, seat),
            changes,
            halve_root,
        )
        if halve_root or not self._at_root:
            seat = seat and self.team.seat(0.5 * size * space.n_slots)
            self._fast[complete_histograms](seat, space.growth, self.team.size if seat else 1, halve_root)

    def _count_blocks(self, space: Workspace, seat: int) -> int:
        """Groups of features to fill a histogram in."""
        n_threads, n_bytes = self.team.size if seat else 1, 8 * space.n_bins * space.width
        n_blocks = n_threads * (1 + n_bytes // (n_threads * _CACHED_HISTOGRAM_BYTES))
        return min(space.n_features, n_blocks) if self.table.sparse is None else 1

    def search_rows(self, space: Workspace, n_scanned: int, direct_rows: int) -> None:
        table, size, direct_a_row = self.table, space.n_bins * space.width, space.costs.direct_a_row
        work = direct_rows * direct_a_row
        if n_scanned or space.limits.max_leaf_nodes:  # under that limit, a large node may be waiting its turn
            work += 0.5 * self.n_rows * self._cells_a_row + 5 * n_scanned * size
        if space.limits.max_depth != 1 and work < _MOST_BATCHED_WORK:
            seat = self.team.seat(3 * work) if work > _MOST_UNSHARED_WORK else 0  # more batches will follow
            return self._grow_batches(space, seat, direct_rows)
        growth, sample = space.growth, self.sample
        if n_scanned and space.is_exact:
            seat = self.team.seat(n_scanned * size)
            self._fast[refine_candidates](
                seat, growth, sample, table.keys, table.spans, space.scratch, space.n_blocks
            )
        if direct_rows:
            seat = self.team.seat(direct_rows * direct_a_row)
            self._fast[search_directly](
                seat, growth, sample, table.keys, table.sparse, space.scratch, space.sets
            )

    def _grow_batches(self, space: Workspace, seat: int, direct_rows: int) -> None:
        table, self._at_root = self.table, False
        n_nodes, n_slots = self._fast[grow_batches](
            seat,
            space.growth,
            self.sample,
            table.keys,
            table.codes,
            table.sparse,
            table.spans,
            table.edges,
            space.scratch,
            space.sets,
            self._room_to_divide(space.n_nodes // 2),
            _NO_CHANGES,
            (self._count_blocks(space, seat), self.team.size if seat else 1, space.n_blocks if seat else 1),
            direct_rows,
            space.costs.direct_a_row,
        )
        space.reserve_nodes(n_nodes)
        space.reserve_slots(n_slots)

    def divide(self, space: Workspace, n_batch: int, deeper: bool) -> None:
        table, growth, sample = self.table, space.growth, self.sample
        division = self._room_to_divide(n_batch)
        is_stump = self._at_root and not deeper and self._stump_suffices and sample.bag is self._all_rows
        if is_stump and (
            space.sets is None or table.features[growth.nodes[0]["feature"]]["n_categories"] < 0
        ):
            seat = self.team.seat(0.5 * self.n_rows)
            self._fast[partition.divide_stump](
                seat, growth, sample, table.keys, division, table.edges is None
            )
        else:
            seat = self.team.seat(3 * space.rows_in_large_nodes)
            self._fast[partition.divide_rows](
                seat, growth, sample, table.keys, table.sparse, space.scratch, space.sets, division
            )
            if deeper:
                self._fast[partition.regroup_rows](seat, growth, sample.rows, division)
        self._at_root = False

    def _room_to_divide(self, n_batch: int) -> Division:
        n_pieces = self._n_pieces + n_batch - 1
        if n_pieces > len(self._division.pieces):
            self._division = self._division._replace(pieces=np.empty(2 * n_pieces, partition.PIECE))
        return self._division

    def place_thresholds(self, space: Workspace, n_nodes: int) -> None:
        if self.edges is None:
            partition.place_thresholds(space.growth.nodes, n_nodes, self._values)

    def choose_bag(self, bag: np.ndarray | None) -> None:
        """Grow trees on these rows alone, given in rising order; or on all."""
        self.sample = self.sample._replace(bag=self._all_rows if bag is None else bag.astype(np.uint32))
        self.refresh()

    def refresh(self) -> None:
        """Call this after writing to `sample.weights` (positive, in the bag) or `sample.targets`."""
        self._totals = self._running = None

    def reweight(self, factors: np.ndarray, masses: np.ndarray) -> None:
        """w *= factors[leaf, class]. The factors keep the total at 1; `masses` only guides the speed."""
        totals = self.totals()
        can_follow = self._running is not None and self._n_changed is None  # else it is already a step behind
        n_changed, drift = self._fast[updates.reweight](
            self.team.seat(0.6 * self.n_rows),
            self.sample,
            self.leaf_of_node,
            np.ascontiguousarray(factors, float),
            np.ascontiguousarray(masses, float),
            totals,
            self._changes,
            self._drift,
            self._piece_changes,
            self._piece_sums,
        )
        if self.sample.bag is not self._all_rows:
            self.refresh()
        elif not can_follow or drift > _MOST_DRIFT or 3 * n_changed > 2 * self.n_rows:
            self._running = None
        else:
            self._n_changed = n_changed

    def totals(self) -> np.ndarray:
        """The bag's sums, laid out like a node's."""
        if self._totals is None:
            self._totals = np.empty(self._n_totals)
            partition.tally_root(self.sample, self.n_classes, self._totals)
        return self._totals
