"""The textbook's weak learner, as an estimator."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from upweight.compiled.team import Team
from upweight.estimators.base import EnsembleClassifier
from upweight.learners.stump import StumpLearner
from upweight.model.ensemble import SHARES, Ensemble, count_outputs
from upweight.model.forest import Forest, VotingTree
from upweight.rows.memory import MemoryRows


class DecisionStump(EnsembleClassifier):
    """One threshold on one numeric feature, chosen for the least weighted error.

    Parameters
    ----------
    steps : int or None
        None tries every midpoint between neighbouring values. An integer tries the grid
        `min + k * (max - min) / steps` for k = -1 ... steps.

    Attributes
    ----------
    feature_, threshold_
        Rows with `X[:, feature_] <= threshold_` go left.
    """

    def __init__(self, steps: int | None = None) -> None:
        self.steps = steps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = self._read_training(X, y, sample_weight)
        n_classes = data.n_class_slots
        rows = MemoryRows.unbinned(data.X, data.y, n_classes, data.weights, Team())
        tree, masses, verdicts = StumpLearner(rows, data.schema, self.steps).fit(0)
        verdicts = np.asarray(verdicts, np.int32)
        columns, votes = (verdicts, np.ones(2)) if n_classes > 2 else (0 * verdicts, 2.0 * verdicts - 1)
        forest = Forest.of([VotingTree(tree, columns, votes[:, None], masses)])
        baseline = np.zeros(count_outputs(n_classes))
        self._fitted = Ensemble(data.schema, data.classes, forest, np.ones(1), baseline, SHARES)
        self._facts = {}
        return self

    @property
    def feature_(self) -> int:
        return int(self._ensemble.forest.nodes["feature"][0])

    @property
    def threshold_(self) -> float:
        return float(self._ensemble.forest.nodes["threshold"][0])
