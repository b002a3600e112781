"""What a learner or a boosting rule may ask of the training rows, wherever they live."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from upweight.trees.workspace import TreeLimits, Workspace


class RowsLost(ConnectionError):
    """Some of the rows are gone, and cannot be rebuilt."""


class Rows(Protocol):
    """Only sums cross this seam, so sums over shards can stand in for them."""

    edges: np.ndarray | None  # the thresholds of quantile bins; None with exact splits

    def make_workspace(self, limits: TreeLimits) -> Workspace: ...

    def open_root(self, space: Workspace) -> None:
        """Start a tree: write the root's totals."""

    def fill_histograms(self, space: Workspace) -> None:
        """Write the histograms of the new nodes that are to be scanned."""

    def search_rows(self, space: Workspace, n_scanned: int, direct_rows: int) -> None:
        """Do the search that needs single rows: thresholds inside bins, and nodes without histograms.

        Unless the batch is large, it may grow several batches, and search the last one's children.
        """

    def divide(self, space: Workspace, n_batch: int, deeper: bool) -> None:
        """Send the rows of the batch to its children, and write their totals. `deeper` says whether any
        child may be split in turn."""

    def place_thresholds(self, space: Workspace, n_nodes: int) -> None:
        """End a tree: give exact splits their thresholds."""

    def each(self, action: Callable[..., object], *args: Any) -> None:
        """Call action(rows, *args) on every MemoryRows. Shards may put it off until the next question.

        Every change to the rows goes through here, so that a lost shard can be replayed.
        """

    def total(self, question: Callable[..., Any], *args: Any) -> Any:
        """The sum of question(rows, *args) over every MemoryRows. It must change nothing."""
