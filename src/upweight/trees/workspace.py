"""The memory that trees grow in. It is allocated once for a fit, since fresh pages are dear."""

import math
from dataclasses import dataclass

import numpy as np

from upweight.compiled.sorting import DIGITS
from upweight.compiled.team import Team
from upweight.data.bins import count_bins
from upweight.trees import growth
from upweight.trees.costs import Costs
from upweight.trees.direct import NARROW, SPARE_CELLS
from upweight.trees.growth import UNLIMITED, Growth
from upweight.trees.partition import PIECE_ROWS
from upweight.trees.scratch import DECK, INTEGER_ROWS, VECTOR_ROWS, Scratch

_HISTOGRAM_BYTES = 48 << 20  # for the nodes of one level


@dataclass(frozen=True)
class TreeLimits:
    """None is no limit."""

    max_depth: int | None = 1
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 1
    min_samples_split: int = 2
    max_features: int | None = None


class Workspace:
    """`n_rows` counts the rows that can be searched directly: all of them in memory, none in shards."""

    def __init__(
        self, features: np.ndarray, n_classes: int, limits: TreeLimits, n_rows: int, team: Team
    ) -> None:
        self.limits, self.team, self.n_classes = limits, team, n_classes
        self.n_features, self.n_bins = len(features), count_bins(features)
        self.is_exact = bool(features["shift"].any())
        counted = limits.min_samples_leaf > 1
        self.width = n_classes + counted if n_classes else 4 if counted or self.is_exact else 2
        self.n_sums = n_classes or 3
        self.max_features = min(limits.max_features or UNLIMITED, self.n_features)
        self.n_blocks = min(self.n_features, 4 * team.size if team.size > 1 else 1)

        self.costs = Costs(features, n_rows, self.max_features, self.width)

        state = np.zeros(1, growth.STATE)
        state["n_classes"], state["width"], state["max_features"] = n_classes, self.width, self.max_features
        state["max_depth"] = min(limits.max_depth or UNLIMITED, UNLIMITED)
        state["max_leaves"] = (
            min(limits.max_leaf_nodes, UNLIMITED - 1) if limits.max_leaf_nodes else UNLIMITED
        )
        state["min_leaf"] = min(limits.min_samples_leaf, UNLIMITED)
        state["min_split"] = min(max(limits.min_samples_split, 2 * limits.min_samples_leaf), UNLIMITED)
        state["histogram_rows"] = histogram_rows = self._break_even(features, n_rows)
        is_dense = features["zero_bin"][0] < 0
        self.halved_rows = (
            max(2000, 6 * self.n_bins * self.width // self.n_features) if is_dense else UNLIMITED
        )
        state["halved_rows"] = self.halved_rows
        self.growth = Growth(
            state,
            features,
            np.zeros(0, growth.GROWING_NODE),
            np.zeros((0, self.n_sums + growth.N_TALLIES)),
            np.zeros((6, 0), np.int64),
            np.zeros((1, self.n_bins * self.width)),
            np.zeros((1, self.n_features), growth.CANDIDATE),
        )
        n_categories = int(features["n_categories"].max())
        # A row for each node, and at the end a draft for each worker.
        self.sets = np.zeros((team.size, n_categories // 8 + 1), np.uint8) if n_categories >= 0 else None
        self.n_nodes, self.n_slots = 0, 1
        self.rows_in_large_nodes = PIECE_ROWS**2  # of the batch: what dividing it would share between threads
        self.reserve_nodes(16)

        direct_rows = min(n_rows, histogram_rows)
        direct_width = min(self.width, direct_rows + 3)  # a node holds no more classes than rows
        n_floats = max(
            (direct_rows + SPARE_CELLS + 2) * max(direct_width, 2 * NARROW),
            (max(1 << int(features["shift"].max()), 2 * n_categories) + 4) * self.width,
        )
        n_integers = max(direct_rows + 1, self.n_features + 1, n_categories + 1, PIECE_ROWS, DIGITS)
        self.scratch = Scratch(
            np.zeros((team.size, len(VECTOR_ROWS), self.width + 16)),
            np.zeros((team.size, n_floats + 16)),
            np.zeros((team.size, 2 * direct_rows + 4)),
            np.zeros((team.size, len(INTEGER_ROWS), n_integers), np.int64),
            np.empty(
                (team.size, 2 * self.costs.most_bucketed if direct_rows and not is_dense else 0), np.int64
            ),
        )
        if self.max_features < self.n_features:
            self.scratch.integers[:, DECK, : self.n_features] = np.arange(self.n_features)

    def _break_even(self, features: np.ndarray, n_rows: int) -> int:
        """The fewest rows for which a node repays a histogram."""
        if n_rows == 0 or self.limits.max_depth == 1:
            return 0
        rows = self.costs.break_even(self.is_exact)
        n_slots = _HISTOGRAM_BYTES / (8 * self.n_bins * self.width)
        most_leaves = min(2.0 ** min(self.limits.max_depth or 60, 60), self.limits.max_leaf_nodes or np.inf)
        # Direct search spares the histograms' memory, until its own cells, one a row, take more.
        sparing = min(n_rows / n_slots, math.sqrt(n_rows * self.n_bins)) if most_leaves > n_slots else 0
        return int(max(rows, sparing))

    def reserve_nodes(self, n_nodes: int) -> None:
        if n_nodes <= self.n_nodes:
            return
        self.n_nodes, old = max(n_nodes, self.n_nodes * 5 // 4), self.growth
        self.growth = old._replace(
            nodes=_extended(old.nodes, self.n_nodes),
            totals=_extended(old.totals, self.n_nodes),
            lists=np.ascontiguousarray(_extended(old.lists.T, self.n_nodes).T),
        )
        if self.sets is not None:
            self.sets = _extended(self.sets, self.n_nodes + self.team.size)

    def reserve_slots(self, n_slots: int) -> None:
        if n_slots <= self.n_slots:
            return
        self.n_slots, old = max(n_slots, self.n_slots * 3 // 2), self.growth
        self.growth = old._replace(
            histograms=_extended(old.histograms, self.n_slots),
            candidates=_extended(old.candidates, self.n_slots),
        )


def _extended(array: np.ndarray, length: int) -> np.ndarray:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
