"""Members that are other libraries' estimators. They take the user's own table."""

from typing import Any, NamedTuple

import numpy as np

from upweight.data.user_table import take_columns

# How a member's answer becomes scores. With two classes there is one: the second's less the first's.
CLASS = "class"  # 1 for the class that it predicts
PROBABILITIES = "probabilities"
LOG_PROBABILITIES = "log_probabilities"  # less their mean
VALUE = "value"  # a regressor's prediction
READINGS = (CLASS, PROBABILITIES, LOG_PROBABILITIES, VALUE)


class ForeignVoter(NamedTuple):
    estimator: Any
    reading: str
    classes: np.ndarray | None  # sorted; the estimator was fitted on these labels, or some of them
    weight: float = 1.0
    features: np.ndarray | None = None  # the columns that it takes, if not all
    column: int = 0  # the first score that it adds to
    smoothing: float = 0.0  # added to each probability before the logarithm

    def verdicts(self, X: Any) -> np.ndarray:
        """The position in `classes` of each row's predicted class."""
        return self._positions(np.ravel(self.estimator.predict(take_columns(X, self.features))))

    def votes(self, X: Any) -> np.ndarray:
        """(rows, scores): what it says, times its weight."""
        said = self._answer(X)
        if not np.isfinite(said).all():
            raise ValueError(f"{type(self.estimator).__name__} predicted a value that is not finite")
        return self.weight * said

    def add_to(self, scores: np.ndarray, X: Any) -> None:
        votes = self.votes(X)
        scores[:, self.column : self.column + votes.shape[1]] += votes

    def _answer(self, X: Any) -> np.ndarray:
        if self.reading == VALUE:
            return np.asarray(self.estimator.predict(take_columns(X, self.features)), float).reshape(-1, 1)
        said = np.zeros((X.shape[0], max(2, np.size(self.classes))))  # type: ignore[arg-type]
        if self.reading == CLASS:
            said[np.arange(len(said)), self.verdicts(X)] = 1
        else:
            shares = self.estimator.predict_proba(take_columns(X, self.features))
            said[:, self._positions(self.estimator.classes_)] = shares
        if self.reading == LOG_PROBABILITIES:
            said = np.log(said + self.smoothing)
            said -= said.mean(axis=1, keepdims=True)
        return said[:, 1:] - said[:, :1] if said.shape[1] == 2 else said

    def _positions(self, labels: np.ndarray) -> np.ndarray:
        classes = np.asarray(self.classes)
        if len(classes) == 2:
            positions = (labels == classes[1]).astype(np.intp)
        else:
            positions = classes.searchsorted(labels).clip(max=len(classes) - 1)
        if (classes[positions] != labels).any():
            raise ValueError(f"{type(self.estimator).__name__} predicted a label that is not a class")
        return positions


class ForeignMembers(tuple[ForeignVoter, ...]):
    """What an Ensemble holds in place of a Forest."""

    def gains(self, n_features: int, weights: np.ndarray | None) -> np.ndarray:
        """The mean of the estimators' own `feature_importances_`. AttributeError if they have none."""
        shares = np.zeros(n_features)
        for voter, weight in zip(self, np.ones(len(self)) if weights is None else weights, strict=True):
            columns = np.arange(n_features) if voter.features is None else voter.features
            np.add.at(shares, columns, weight * voter.estimator.feature_importances_)
        return shares / (shares.sum() or 1)
