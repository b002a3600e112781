"""A checked and encoded training set."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from upweight.compiled.team import Team
from upweight.data.bins import Table
from upweight.data.exact_bins import bin_exactly
from upweight.data.matrix import Matrix
from upweight.data.quantile_bins import bin_by_edges, find_edges
from upweight.data.schema import Schema
from upweight.data.targets import number_classes, read_labels, read_targets, read_weights, tame_weights


@dataclass(frozen=True, eq=False)
class Training:
    """Rows of weight 0 are left out, as if they had never been given."""

    schema: Schema
    X: Matrix
    y: np.ndarray  # positions in `classes`, or numeric targets
    classes: np.ndarray | None
    weights: np.ndarray | None  # positive; None if all are 1
    kept: np.ndarray | None  # the positions of these rows in the user's table; None if they are all of it
    _tables: dict[object, Table] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any, categorical: Any, *, classify: bool) -> Self:
        schema, X = Schema.learn(X, categorical)
        y = (read_labels if classify else read_targets)(y, X.shape[0])
        weights, kept, classes = read_weights(sample_weight, X.shape[0]), None, None
        if weights is not None:
            if not weights.all():
                kept = np.flatnonzero(weights)
                X, y, weights = X[kept], y[kept], weights[kept]
            weights = tame_weights(weights)
            weights = None if (weights == 1).all() else weights
        if classify:
            classes, y = number_classes(y)
        return cls(schema, X, y, classes, weights, kept)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, with the same schema and classes."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=weights,
            kept=rows if self.kept is None else self.kept[rows],
        )

    def binned(self, max_bins: int | None, team: Team, *, for_stumps: bool = False) -> Table:
        """The table that trees grow on. It is kept, so several fits can share one sort."""
        key = max_bins or ("exact", for_stumps)
        if key not in self._tables:
            n_categories = self.schema.n_categories
            if max_bins is None:
                # More bins leave fewer rows to walk, but cost more to scan, once for every node.
                n_bins = int(np.clip(self.X.shape[0] ** (0.59 if for_stumps else 0.54), 32, 4096))
                self._tables[key] = bin_exactly(self.X, n_categories, n_bins, team)
            else:
                edges = find_edges(self.X, n_categories, max_bins, team)
                self._tables[key] = bin_by_edges(self.X, n_categories, edges, team)
        return self._tables[key]
