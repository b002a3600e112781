"""A checked and encoded training set."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from upweight.compiled.team import Team
from upweight.data.bins import Table
from upweight.data.exact_bins import bin_exactly
from upweight.data.matrix import Matrix
from upweight.data.quantile_bins import bin_by_edges, find_edges
from upweight.data.schema import Schema
from upweight.data.targets import (
    find_classes,
    is_label_table,
    number_classes,
    read_label_table,
    read_labels,
    read_targets,
    read_weights,
    tame_weights,
)
from upweight.data.user_table import check_user_table, open_user_table, take_rows


@dataclass(frozen=True, eq=False)
class Training:
    """Rows of weight 0 are left out, as if they had never been given."""

    is_sharded: ClassVar[bool] = False
    schema: Schema
    X: Matrix
    y: np.ndarray  # positions in `classes`, a table of labels, or numeric targets
    classes: np.ndarray | None
    weights: np.ndarray | None  # positive; None if all are 1
    kept: np.ndarray | None  # the positions of these rows in the user's table; None if they are all of it
    as_given: bool = False  # X is the user's own table, for another library's learner
    _tables: dict[object, Table] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        categorical: Any,
        *,
        classify: bool,
        as_given: bool = False,
        multilabel: bool = False,
    ) -> Self:
        """With `multilabel`, y may also be a table of 0 and 1, a column for each label."""
        schema, X = open_user_table(X) if as_given else Schema.learn(X, categorical)
        if multilabel and is_label_table(y):
            y = read_label_table(y, X.shape[0])
        else:
            y = (read_labels if classify else read_targets)(y, X.shape[0])
        data = cls(schema, X, y, None, None, None, as_given)._weighted(sample_weight)
        if not classify:
            return data
        classes, y = (np.arange(y.shape[1]), data.y) if y.ndim == 2 else number_classes(data.y)
        return replace(data, y=y, classes=classes)

    def read_more(self, X: Any, y: Any, sample_weight: Any, owner: str) -> Self:
        """Other rows, such as validation rows, with this schema and these classes."""
        X = check_user_table(self.schema, X, owner) if self.as_given else self.schema.encode(X, owner)
        if not X.shape[0]:
            raise ValueError("There are no rows")
        if self.y.ndim == 2:
            y = read_label_table(y, X.shape[0], self.n_classes)
        else:
            y = (read_targets if self.classes is None else read_labels)(y, X.shape[0])
        data = replace(self, X=X, y=y, weights=None, kept=None)._weighted(sample_weight)
        if self.classes is None or y.ndim == 2:
            return data
        return replace(data, y=find_classes(data.y, self.classes))

    def close(self) -> None:
        """Free whatever other processes hold for these rows."""

    def _weighted(self, sample_weight: Any) -> Self:
        weights = read_weights(sample_weight, len(self.y))
        if weights is None:
            return self
        data = self if weights.all() else self.take(np.flatnonzero(weights))
        weights = tame_weights(weights[weights > 0])
        return replace(data, weights=None if (weights == 1).all() else weights)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def n_class_slots(self) -> int:
        """The classes that trees and votes make room for: a lone class gets an empty rival."""
        return self.n_classes and max(2, self.n_classes)

    @property
    def n_outcomes(self) -> int:
        """The classes that one probability is shared between: two for each label of a table of labels."""
        return 2 if self.y.ndim == 2 else self.n_class_slots

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, with the same schema and classes."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self,
            X=take_rows(self.X, rows),
            y=self.y[rows],
            weights=weights,
            kept=rows if self.kept is None else self.kept[rows],
        )

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        """The rest, and a random share of the rows. Every class keeps a row among the rest."""
        order, ranks, sizes = self._shuffled(seed)
        eligible = order[ranks < sizes - 1]
        n_held = min(len(eligible), max(1, round(share * len(order))))
        if not n_held:
            raise ValueError(f"Too few rows to hold any out for validation: n_samples = {len(order)}")
        return self._divided(eligible[(2 * np.arange(n_held) + 1) * len(eligible) // (2 * n_held)])

    def folds(self, n_folds: int, seed: int) -> Iterator[tuple[Self, Self]]:
        """The rest, and the fold, for each of some random folds that share every class evenly."""
        if n_folds > len(self.y):
            raise ValueError(f"Too few rows for {n_folds} folds: n_samples = {len(self.y)}")
        order = self._shuffled(seed)[0]
        return (self._divided(order[fold::n_folds]) for fold in range(n_folds))

    def _shuffled(self, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows by class, shuffled within each; their ranks in their class; and that class's size."""
        strata = self.y if self.n_classes and self.y.ndim == 1 else np.zeros(len(self.y), np.uint16)
        order = np.random.default_rng(seed).permutation(len(strata))
        order, sizes = order[strata[order].argsort(kind="stable")], np.bincount(strata)
        return order, np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes), sizes.repeat(sizes)

    def _divided(self, held: np.ndarray) -> tuple[Self, Self]:
        return self.take(np.delete(np.arange(len(self.y)), held)), self.take(np.sort(held))

    def binned(self, max_bins: int | None, team: Team, *, for_stumps: bool = False) -> Table:
        """The table that trees grow on. It is kept, so several fits can share one sort."""
        key = max_bins or ("exact", for_stumps)
        if key not in self._tables:
            n_categories = self.schema.n_categories
            if max_bins is None:
                # More bins leave fewer rows to walk, but cost more to scan, once for every node.
                n_bins = int(np.clip(self.X.shape[0] ** (0.59 if for_stumps else 0.54), 32, 2048))
                self._tables[key] = bin_exactly(self.X, n_categories, n_bins, team)
            else:
                edges = find_edges(self.X, n_categories, max_bins, team)
                self._tables[key] = bin_by_edges(self.X, n_categories, edges, team)
        return self._tables[key]
