"""What a boosting estimator boosts: its base learner, and the rows that this is fitted to."""

from typing import Any

import numpy as np

from upweight.compiled.team import Team
from upweight.data.lazy import is_dask
from upweight.data.training import Training
from upweight.estimators import cluster
from upweight.estimators.boosted import BoostedEstimator
from upweight.estimators.parameters import check_parameters
from upweight.estimators.stump import DecisionStump
from upweight.estimators.tree_parameters import refuse_tree_parameters, tree_limits
from upweight.learners.foreign import ForeignLearner
from upweight.learners.stump import StumpLearner
from upweight.learners.tree import TreeLearner
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows
from upweight.trees.workspace import TreeLimits


class WithBaseLearner(BoostedEstimator):
    """The learner is the built-in tree, the textbook's stump, or another library's estimator."""

    estimator: Any = None  # where there is no such parameter
    max_bins: int | None

    def _tree_classes(self, data: Training) -> int:
        """The number of classes that the trees split; 0 if they fit a numeric target."""
        return data.n_class_slots

    def _has_textbook_stump(self) -> bool:
        return self._classifies and isinstance(self.estimator, DecisionStump)

    def _has_foreign_learner(self) -> bool:
        return not self._has_textbook_stump() and super()._has_foreign_learner()

    def _read_training(self, X: Any, y: Any, sample_weight: Any, *, multilabel: bool = False) -> Training:
        if is_dask(X):
            return cluster.read_on_cluster(self, X, y, sample_weight, multilabel)
        return super()._read_training(X, y, sample_weight, multilabel=multilabel)

    def _limits(self, shape: tuple[int, int]) -> TreeLimits:
        return tree_limits(self if self.estimator is None else self.estimator, shape, self._auto_depth)

    def _rows(self, data: Training, team: Team, *, growing: bool = True) -> Rows:
        """The one place where a Training becomes Rows. No tree is grown on validation rows."""
        if data.is_sharded:
            return cluster.rows_on_cluster(self, data, team, growing=growing)
        n_classes = self._tree_classes(data)
        if data.as_given or self._has_textbook_stump() or not growing:
            return MemoryRows.unbinned(data.X, data.y, n_classes, data.weights, team)
        table = data.binned(self.max_bins, team, for_stumps=self._limits(data.X.shape).max_depth == 1)
        return MemoryRows(data.X, table, data.y, n_classes, data.weights, team)

    def _learner(self, rows: Any, data: Training) -> Any:
        estimator = self.estimator
        if estimator is not None:
            refuse_tree_parameters(self, on_engine=not (data.as_given or self._has_textbook_stump()))
        if data.as_given:
            against_rest = rows.n_classes < data.n_classes or data.y.ndim == 2
            return ForeignLearner(rows, estimator, np.arange(2) if against_rest else data.classes)
        if self._has_textbook_stump():
            check_parameters(estimator, {})
            return StumpLearner(rows, data.schema, estimator.steps)
        return TreeLearner(rows, self._limits(data.X.shape))
