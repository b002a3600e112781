"""Training rows in this process's memory."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from upweight.compiled.team import Team
from upweight.data.bins import Table, describe_features
from upweight.data.matrix import Matrix
from upweight.model.forest import Tree
from upweight.model.walk import find_nodes
from upweight.rows import updates
from upweight.rows.growing import GrowingRows
from upweight.trees.growth import Sample

_NOTHING = np.empty(0)


class MemoryRows(GrowingRows):
    """A binned table with a weight and a target for each row. Many may share one table.

    With `n_classes`, trees split `labels` by Gini impurity. With 0 they split `sample.targets` by squared
    error, and any labels serve only to count wrong rows. `cover` holds the user's weights, all positive.
    `y` is kept as given: labels, a table of labels, or numeric targets. Shards differ in `shard`, and so in
    their random draws.
    """

    def __init__(
        self,
        X: Matrix,
        table: Table,
        y: np.ndarray | None,
        n_classes: int,
        cover: np.ndarray | None,
        team: Team,
        shard: int = 0,
    ) -> None:
        n_rows = X.shape[0]
        self.y: np.ndarray = _NOTHING if y is None else y
        self.shard = shard
        labels = self.y if self.y.ndim == 1 and self.y.dtype.kind != "f" else _NOTHING
        sample = Sample(
            weights=np.ones(n_rows) if cover is None else cover.astype(float),
            labels=np.ascontiguousarray(labels, np.uint16),
            targets=_NOTHING if n_classes else np.zeros(n_rows),
            cover=_NOTHING if cover is None else np.ascontiguousarray(cover, float),
            bag=np.arange(n_rows, dtype=np.uint32),
            rows=np.empty(n_rows, np.uint32),
            node_of=np.zeros(n_rows, np.int32),
        )
        super().__init__(X, table, sample, n_classes, team)
        self.scores = np.empty((n_rows, 0))
        self.wrong: list[float] = []  # the user's weight of the rows classed wrongly, after each vote
        self.notes: dict[str, Any] = {}  # whatever else a rule keeps beside the rows

    @classmethod
    def unbinned(
        cls,
        X: Any,
        y: np.ndarray | None,
        n_classes: int,
        cover: np.ndarray | None,
        team: Team,
        shard: int = 0,
    ) -> Self:
        """Rows on which no tree is grown: validation rows, or those of another library's learner."""
        none = np.empty(0, np.uint8)
        table = Table(describe_features(none.astype(int), none), none, none, None, None, None)
        return cls(X, table, y, n_classes, cover, team, shard)

    def each(self, action: Callable[..., object], *args: Any) -> None:
        action(self, *args)

    def total(self, question: Callable[..., Any], *args: Any) -> Any:
        return question(self, *args)

    # Actions, for `each`.

    def settle(self, tree: Tree, leaf_of_node: np.ndarray) -> None:
        """Note the tree that was just grown, so that every row has a leaf."""
        if len(tree.nodes) > 1 and self.sample.bag is self._all_rows:
            self.leaf_of_node = leaf_of_node
        else:
            self.place(tree)

    def place(self, tree: Tree) -> None:
        """Send every row down any finished tree."""
        find_nodes(tree, self.X, self.team, self.sample.node_of)
        self.leaf_of_node = tree.nodes["child"].copy()

    def assign(self, leaves: np.ndarray, n_leaves: int) -> None:
        """Put each row in a leaf of the caller's choosing, such as the class that a learner predicts."""
        self.sample.node_of[:] = leaves + 1  # as if all were children of one root
        self.leaf_of_node = np.arange(-1, n_leaves, dtype=np.int32)

    def share_out(self, total: float) -> None:
        """Start from the user's weights, divided by their total over all shards."""
        given = self.sample.cover if self.sample.cover.size else 1.0
        np.maximum(given / total, updates.LIGHTEST, out=self.sample.weights)
        self.refresh()

    def start_scores(self, baseline: np.ndarray) -> None:
        self.scores = np.tile(baseline.astype(float), (self.n_rows, 1))
        self._leaders = np.full(self.n_rows if len(baseline) > 1 else 0, baseline.argmax(), np.uint16)
        self.wrong = []

    def vote(self, columns: np.ndarray, values: np.ndarray) -> None:
        """Add each row's leaf to its scores, as a VotingTree does."""
        seat, sample, sums = self.team.seat(0.4 * self.scores.size), self.sample, self._piece_sums
        if self.scores.shape[1] == 1:
            wrong = updates.add_to_score(seat, sample, self.leaf_of_node, values, self.scores.ravel(), sums)
        else:
            wrong = updates.add_to_scores(
                seat, sample, self.leaf_of_node, columns, values, self.scores, self._leaders, sums
            )
        self.wrong.append(wrong)

    def note_wrong(self) -> None:
        """Do the count that `vote` does, after the scores were changed some other way."""
        self.wrong.append(self.wrong_weight())

    # Questions, for `total`.

    def weigh(self, values: np.ndarray) -> float:
        """The sum of a value for each row, by the user's weights."""
        return float((values * self.sample.cover if self.sample.cover.size else values).sum())

    def wrong_weight(self) -> float:
        """The user's weight of the rows classed wrongly; with many labels, times the share that is wrong."""
        if self.y.ndim == 2:
            return self.weigh(((self.scores > 0) != self.y).mean(axis=1))
        verdicts = self.scores[:, 0] > 0 if self.scores.shape[1] == 1 else self.scores.argmax(axis=1)
        return self.weigh(verdicts != self.y)

    def count(self) -> int:
        return self.n_rows

    def random(self, seed: int) -> np.random.Generator:
        """Draws that depend on the seed and the shard alone."""
        return np.random.default_rng([seed, self.shard])

    @property
    def user_weights(self) -> np.ndarray | None:
        """None if all are 1."""
        return self.sample.cover if self.sample.cover.size else None

    def user_weight(self) -> float:
        return float(self.sample.cover.sum()) if self.sample.cover.size else float(self.n_rows)

    def wrong_weights(self, since: int = 0) -> np.ndarray:
        return np.array(self.wrong[since:])

    def leaf_masses(self, n_leaves: int) -> np.ndarray:
        """The weight of each class in each leaf, over all rows, in the bag or not."""
        cells = self.leaves().astype(np.intp) * self.n_classes + self.sample.labels
        return np.bincount(cells, self.sample.weights, n_leaves * self.n_classes).reshape(
            n_leaves, self.n_classes
        )

    def by_leaf(self, values: np.ndarray) -> np.ndarray:
        """For each row, its leaf's value."""
        return values.take(self.leaf_of_node, mode="clip").take(self.sample.node_of, mode="clip")

    def leaves(self) -> np.ndarray:
        """Each row's leaf."""
        return self.leaf_of_node[self.sample.node_of]
