"""scikit-learn's scorers on validation rows, from the scores that the rows already hold."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from upweight.boosting.loop import Round
from upweight.data.training import Training
from upweight.model.ensemble import Ensemble
from upweight.model.foreign import ForeignMembers
from upweight.rows.answers import Gathered
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


def round_scorer(
    scoring: Any, held: Training, link: str, baseline: np.ndarray
) -> Callable[[Rows, Sequence[Round], float], float]:
    if held.is_sharded:
        raise ValueError(
            f"scoring={scoring!r} needs every validation row's score in one place. On Dask, use "
            "scoring='loss' or 'error', or pass X_val and y_val that are in memory."
        )
    from sklearn.metrics import get_scorer  # slow to import

    scorer, classes = get_scorer(scoring), held.classes

    def score(rows: Rows, rounds: Sequence[Round], temperature: float) -> float:
        scores, y, weights = map(np.concatenate, zip(*rows.total(_gather), strict=True))
        total = np.array([sum(each.weight for each in rounds)])
        link_only = Ensemble(held.schema, classes, ForeignMembers(), total, baseline, link, temperature)
        model = (_Regressor if classes is None else _Classifier)(link_only, held.X, scores)
        truth = y if classes is None or y.ndim == 2 else classes[y]
        return float(scorer(model, held.X, truth, **({"sample_weight": weights} if weights.size else {})))

    return score


def _gather(rows: MemoryRows) -> Gathered:
    return Gathered([(rows.scores, rows.y, rows.sample.cover)])


class _StandIn(BaseEstimator):
    """The model so far, as a scorer sees it."""

    def __init__(self, ensemble: Ensemble, X: Any, scores: np.ndarray) -> None:
        self.ensemble, self.X, self.scores = ensemble, X, scores

    def predict(self, X: Any) -> np.ndarray:
        return self.ensemble.predictions(self._scores(X))

    def _scores(self, X: Any) -> np.ndarray:
        if X is not self.X:
            raise ValueError("During a fit, a scorer may predict only the table that it is given")
        return self.scores


class _Regressor(RegressorMixin, _StandIn):
    pass


class _Classifier(ClassifierMixin, _StandIn):
    @property
    def classes_(self) -> np.ndarray | None:
        return self.ensemble.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.ensemble.probabilities(self._scores(X))

    def decision_function(self, X: Any) -> np.ndarray:
        return self.ensemble.decision(self._scores(X))
