"""Any scikit-learn estimator as the base learner. Its rows are in memory, and hold the user's own table."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import has_fit_parameter

from upweight.data.user_table import take_rows
from upweight.learners.protocol import Fitted
from upweight.model.foreign import CLASS, VALUE, ForeignVoter
from upweight.rows.memory import MemoryRows


def takes_weights(estimator: Any) -> bool:
    return bool(has_fit_parameter(estimator, "sample_weight"))


def seed_names(estimator: Any) -> list[str]:
    """Its `random_state` parameters, nested ones too."""
    return sorted(name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state")


def seeded(estimator: Any, seed: int | np.random.Generator) -> Any:
    """An unfitted copy, with a fresh draw for each of its `random_state` parameters."""
    random, fresh = np.random.default_rng(seed), clone(estimator)
    if names := seed_names(fresh):
        fresh.set_params(**{name: int(random.integers(2**31 - 1)) for name in names})
    return fresh


def fit_clone(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, seed: int) -> Any:
    """A seeded copy, fitted with weights of mean 1, or else on a weighted resample."""
    random = np.random.default_rng(seed)
    fresh = seeded(estimator, random)
    if weights is None:
        fresh.fit(X, y)
    elif takes_weights(fresh):
        fresh.fit(X, y, sample_weight=np.ones(len(y)) if np.ptp(weights) == 0 else weights / weights.mean())
    else:
        drawn = random.choice(len(y), len(y), p=weights / weights.sum())
        if not is_regressor(fresh) and (y[drawn] == y[drawn[0]]).all():  # many learners refuse one class
            drawn[-1] = (weights * (y != y[drawn[0]])).argmax()
        fresh.fit(take_rows(X, drawn), y[drawn])
    return fresh


class ForeignLearner:
    """`classes` name the rows' labels. A regressor is fitted to two classes as -1 and 1."""

    def __init__(self, rows: MemoryRows, estimator: Any, classes: np.ndarray | None) -> None:
        self.estimator, self._rows, self._classes = estimator, rows, classes

    def fit(self, seed: int) -> Fitted:
        """A leaf for each class that the estimator may predict."""
        rows, voter = self._rows, self.train(seed)
        rows.assign(voter.verdicts(rows.X), rows.n_classes)
        return Fitted(voter, rows.leaf_masses(rows.n_classes), np.arange(rows.n_classes))

    def train(self, seed: int) -> ForeignVoter:
        """Fit the weighted rows of the bag."""
        X, sample = self._rows.X, self._rows.sample
        if self._classes is None or is_regressor(self.estimator):
            y, reading = 2.0 * sample.labels - 1 if self._rows.n_classes else sample.targets.copy(), VALUE
        else:
            y, reading = self._classes.take(sample.labels), CLASS
        weights = sample.weights
        if len(sample.bag) < len(y):
            X, y, weights = (take_rows(part, sample.bag.astype(np.intp)) for part in (X, y, weights))
        return ForeignVoter(fit_clone(self.estimator, X, y, weights, seed), reading, self._classes)

    def train_on(self, drawn: np.ndarray, seeds: list[int]) -> ForeignVoter:
        """Fit a regressor to a resample that the caller drew, with a seed for each of `seed_names`."""
        fresh = clone(self.estimator)
        fresh.set_params(**dict(zip(seed_names(fresh), seeds, strict=False)))
        drawn = drawn.astype(np.intp)
        fresh.fit(take_rows(self._rows.X, drawn), self._rows.y[drawn])
        return ForeignVoter(fresh, VALUE, None)
