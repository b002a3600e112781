"""The built-in tree as a member of an average: each leaf holds its class shares, or its mean target."""

import threading
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from upweight.averaging.bagging import on_share_grid
from upweight.averaging.sampling import Draw, Sampler, with_columns
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.learners.tree import TreeLearner
from upweight.model.forest import LEAF, Forest, Tree, VotingTree
from upweight.model.walk import find_nodes
from upweight.rows.memory import MemoryRows
from upweight.trees.workspace import TreeLimits

_WORTH_THREADS = 5_000  # cells searched in a level; below it, threads only queue for the GIL


class _StoppableRows(MemoryRows):
    """Ctrl-C reaches only the main thread; this passes it on to a tree that is growing in another."""

    stopped: threading.Event

    def divide(self, *args: Any, **options: Any) -> Any:
        if self.stopped.is_set():
            raise CancelledError
        return super().divide(*args, **options)


class TreeMembers:
    """Grows trees side by side on one binned table. Each thread has its own weights and workspace."""

    def __init__(self, data: Training, limits: TreeLimits, max_bins: int | None, team: Team) -> None:
        self._data, self._limits, self._max_bins, self._team = data, limits, max_bins, team
        self._own, self._stopped = threading.local(), threading.Event()

    def fit(
        self, targets: np.ndarray, sampler: Sampler, numbers: range
    ) -> Generator[tuple[VotingTree, Draw], None, None]:
        data = self._data
        standard, spread = (targets, 1.0) if data.n_classes else standardise(targets)
        if sampler.keeps_columns:
            self._table(data, self._team)  # sorted once, by all threads

        def fit_one(number: int) -> tuple[VotingTree, Draw]:
            draw = sampler.draw(number)
            member = self._grow(draw, targets, standard, spread)
            if draw.columns is not None:
                member = renumbered(member, np.arange(len(draw.columns)), draw.columns)
            return member, draw

        n_cells = sampler.n_draws * min(self._limits.max_features or np.inf, sampler.n_columns)
        if self._team.size == 1 or n_cells < _WORTH_THREADS:
            yield from map(fit_one, numbers)
            return
        with ThreadPoolExecutor(self._team.size, thread_name_prefix="upweight") as pool:
            pending: deque[Future[tuple[VotingTree, Draw]]] = deque()
            try:
                for number in numbers:
                    pending.append(pool.submit(fit_one, number))
                    if len(pending) > 2 * self._team.size:  # each result holds a weight for every row
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            except BaseException:
                self._stopped.set()
                pool.shutdown(cancel_futures=True)
                raise

    def outputs(self, member: VotingTree, rows: np.ndarray) -> np.ndarray:
        """What one member says of some training rows."""
        leaves = member.tree.nodes["child"][find_nodes(member.tree, self._data.X, Team())[rows]]
        return _widened(member, self._data.n_classes).values[leaves]

    def join(self, members: Sequence[VotingTree], n_averaged: int) -> Forest:
        """One forest whose sum is the members' average."""
        if len({member.values.shape[1] for member in members}) > 1:
            members = [_widened(member, self._data.n_classes) for member in members]
        forest = Forest.of(members)
        values = forest.values / n_averaged
        return replace(forest, values=on_share_grid(values) if self._data.n_classes else values)

    def _table(self, data: Training, team: Team) -> Any:
        return data.binned(self._max_bins, team, for_stumps=self._limits.max_depth == 1)

    def _learner(self, data: Training) -> tuple[MemoryRows, TreeLearner]:
        team, n_classes = Team(1), data.n_class_slots
        labels, cover = data.y if n_classes else None, np.ones(len(data.y))
        rows = _StoppableRows(data.X, self._table(data, team), labels, n_classes, cover, team)
        rows.stopped = self._stopped
        return rows, TreeLearner(rows, self._limits)

    def _grow(self, draw: Draw, targets: np.ndarray, standard: np.ndarray, spread: float) -> VotingTree:
        if draw.columns is not None:
            rows, learner = self._learner(with_columns(self._data, draw.columns))
        else:
            if not hasattr(self._own, "learner"):
                self._own.learner = self._learner(self._data)
            rows, learner = self._own.learner
        bag = np.flatnonzero(draw.weights > 0)
        rows.sample.weights[:] = rows.sample.cover[:] = draw.weights
        if not rows.n_classes:
            rows.sample.targets[:] = standard
        rows.choose_bag(bag)
        (tree, sums, *_), leaf_of_node = learner.grow(draw.seed)
        assert isinstance(tree, Tree)
        if rows.n_classes:
            return VotingTree(tree, *class_shares(sums), sums)
        leaves = leaf_of_node[rows.sample.node_of[bag]]
        # Averaging the targets as given keeps a leaf of zeros at exactly zero.
        means = np.bincount(leaves, draw.weights[bag] / sums[leaves, 0] * targets[bag], len(sums))
        return VotingTree(tree, np.zeros(len(sums), np.int32), means[:, None], _restored(sums, means, spread))


def class_shares(masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of leaves that hold these masses. Pure leaves need only one value each."""
    columns = np.zeros(len(masses), np.int32)
    if masses.shape[1] == 2:
        return columns, (masses[:, 1:] - masses[:, :1]) / (masses[:, 1:] + masses[:, :1])
    if np.count_nonzero(masses > 0) == len(masses):
        return masses.argmax(axis=1).astype(np.int32), np.ones((len(masses), 1))
    return columns, masses / masses.sum(axis=1, keepdims=True)


def standardise(targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Targets about their median and within [-2, 2], so that their squares are usable; and the divisor."""
    halves = targets / 2  # their differences cannot overflow
    deviations = halves - np.partition(halves, len(halves) // 2)[len(halves) // 2]
    spread = float(np.abs(deviations).max()) or 1.0
    return deviations / spread * 2, spread


def undivided(member: VotingTree, n_averaged: int, *, classify: bool) -> VotingTree:
    """A member of a joined forest, as it was before `join`."""
    if classify:
        return VotingTree(member.tree, *class_shares(member.sums), member.sums)
    return member._replace(values=member.values * n_averaged)


def renumbered(member: VotingTree, old: np.ndarray, new: np.ndarray) -> VotingTree:
    """The tree with feature new[k] wherever it had old[k], which rises."""
    nodes = member.tree.nodes.copy()
    nodes["feature"] = np.where(nodes["feature"] == LEAF, LEAF, new[old.searchsorted(nodes["feature"])])
    return member._replace(tree=member.tree._replace(nodes=nodes))


def _restored(sums: np.ndarray, means: np.ndarray, spread: float) -> np.ndarray:
    """The sums of w, wy and wy² in the user's units, as far as doubles reach."""
    weights = sums[:, 0]
    variances = np.maximum(sums[:, 2] / weights - (sums[:, 1] / weights) ** 2, 0)
    with np.errstate(over="ignore", under="ignore"):
        sums[:, 1], sums[:, 2] = weights * means, weights * (variances * spread * spread + means * means)
    most = np.finfo(float).max
    return np.clip(sums, -most, most, out=sums)


def _widened(member: VotingTree, n_classes: int) -> VotingTree:
    """With a value for every class in every leaf."""
    if n_classes <= 2 or member.values.shape[1] > 1:
        return member
    return member._replace(columns=np.zeros_like(member.columns), values=(member.sums > 0).astype(float))
