"""Training rows split into shards, which answer in sums: one exchange for each level of a tree."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from upweight.compiled.team import Team
from upweight.rows.memory import MemoryRows
from upweight.trees import steps
from upweight.trees.growth import BATCH
from upweight.trees.workspace import TreeLimits, Workspace

Call = tuple[Callable[..., Any], tuple[Any, ...]]


class Shards(Protocol):
    """Carries calls to the shards."""

    def exchange(self, actions: Sequence[Call], question: Call) -> Any:
        """Run `answer` on every shard, and return the sum."""


def answer(rows: MemoryRows, actions: Sequence[Call], question: Call) -> Any:
    for action, args in actions:
        action(rows, *args)
    return question[0](rows, *question[1])


class LocalShards:
    """Shards in this process."""

    def __init__(self, shards: Sequence[MemoryRows]) -> None:
        self._shards = shards

    def exchange(self, actions: Sequence[Call], question: Call) -> Any:
        return sum(answer(shard, actions, question) for shard in self._shards)


class QueuedCalls:
    """Actions wait for the next question, and make the trip with it."""

    def __init__(self, shards: Shards) -> None:
        self._shards = shards
        self._pending: list[Call] = []

    def each(self, action: Callable[..., object], *args: Any) -> None:
        self._pending.append((action, args))

    def total(self, question: Callable[..., Any], *args: Any) -> Any:
        actions, self._pending = self._pending, []
        return self._shards.exchange(actions, (question, args))


class ShardedRows(QueuedCalls):
    """Shards that were binned by the same edges. `features` describes those bins."""

    def __init__(
        self, shards: Shards, features: np.ndarray, edges: np.ndarray, n_classes: int, team: Team
    ) -> None:
        super().__init__(shards)
        self.edges: np.ndarray | None = edges
        self.features, self._n_classes, self._team = features, n_classes, team

    def make_workspace(self, limits: TreeLimits) -> Workspace:
        self.each(_make_workspace, limits)
        return Workspace(self.features, self._n_classes, limits, 0, self._team)

    def open_root(self, space: Workspace) -> None:
        self.each(_open_root)
        self._receive(space, 0, deeper=True)

    def divide(self, space: Workspace, n_batch: int, deeper: bool) -> None:
        batch = space.growth.lists[BATCH, :n_batch].copy()
        splits = space.growth.nodes[batch]
        self.each(_divide, _Batch(batch, splits, None if space.sets is None else space.sets[batch]), deeper)
        self._receive(space, splits["left"][0], deeper)

    def fill_histograms(self, space: Workspace) -> None:
        slots = space.growth.nodes["slot"][self._first_new :][: len(self._histograms)]
        space.growth.histograms[slots[slots >= 0]] = self._histograms[slots >= 0]

    def search_rows(self, space: Workspace, n_scanned: int, direct_rows: int) -> None:
        """Nothing is left to search: every node has a histogram, and no threshold lies inside a bin."""

    def place_thresholds(self, space: Workspace, n_nodes: int) -> None:
        """The edges have placed them."""

    def _receive(self, space: Workspace, first_new: int, deeper: bool) -> None:
        sums, n_totals = self.total(_report, deeper), space.growth.totals.shape[1]
        space.growth.totals[first_new : first_new + len(sums)] = sums[:, :n_totals]
        self._first_new, self._histograms = first_new, sums[:, n_totals:]


# The shard's side. It mirrors the tree in a workspace of its own.


class _Batch(NamedTuple):
    indices: np.ndarray
    splits: np.ndarray
    sets: np.ndarray | None


def _make_workspace(rows: MemoryRows, limits: TreeLimits) -> None:
    rows.notes["workspace"] = Workspace(rows.table.features, rows.n_classes, limits, 0, rows.team)


def _open_root(rows: MemoryRows) -> None:
    space = rows.notes["workspace"]
    rows.open_root(space)
    steps.plan_search(space.growth, 0)
    rows.fill_histograms(space)


def _divide(rows: MemoryRows, batch: _Batch, deeper: bool) -> None:
    space, n_batch = rows.notes["workspace"], len(batch.indices)
    space.reserve_nodes(batch.splits["left"][-1] + 2)
    for field in ("feature", "cut", "missing_left"):
        space.growth.nodes[field][batch.indices] = batch.splits[field]
    if batch.sets is not None:
        space.sets[batch.indices] = batch.sets
    space.growth.lists[BATCH, :n_batch] = batch.indices
    steps.open_children(space.growth, n_batch, rows.edges)
    rows.divide(space, n_batch, deeper)
    if deeper:
        space.reserve_slots(steps.plan_all_histograms(space.growth))
        rows.fill_histograms(space)


def _report(rows: MemoryRows, with_histograms: bool) -> np.ndarray:
    """A row for each new node: its totals, then its histogram."""
    growth = rows.notes["workspace"].growth
    new = slice(growth.state["first_new"][0], growth.state["n_nodes"][0])
    if not with_histograms:
        return growth.totals[new].copy()
    return np.hstack([growth.totals[new], growth.histograms[growth.nodes["slot"][new]]])
