"""Any scikit-learn estimator as the base learner. Its rows are in memory, and hold the user's own table."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import has_fit_parameter

from upweight.data.user_table import take_rows
from upweight.learners.protocol import Fitted
from upweight.model.foreign import CLASS, VALUE, ForeignVoter
from upweight.rows.memory import MemoryRows


class Template:
    """An estimator to make fitted copies of. It is inspected once, which costs as much as a small fit."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.takes_weights = takes_weights(estimator)
        names = estimator.get_params()
        self.seed_names = sorted(name for name in names if name.rpartition("__")[2] == "random_state")
        self.has_parts = any("__" in name for name in names)

    @cached_property
    def regresses(self) -> bool:
        return bool(is_regressor(self.estimator))

    def with_seeds(self, seeds: Sequence[int]) -> Any:
        """An unfitted copy, with a seed for each of `seed_names`."""
        fresh = clone(self.estimator)
        if self.seed_names:
            fresh.set_params(**dict(zip(self.seed_names, seeds, strict=True)))
        return fresh

    def seeded(self, seed: int | np.random.Generator) -> Any:
        """An unfitted copy, with a fresh draw for each of `seed_names`."""
        random = np.random.default_rng(seed)
        return self.with_seeds([int(random.integers(2**31 - 1)) for _ in self.seed_names])

    def fit(self, X: Any, y: np.ndarray, weights: np.ndarray | None, seed: int) -> Any:
        """A seeded copy, fitted with weights of mean 1, or else on a weighted resample."""
        random = np.random.default_rng(seed)
        fresh = self.seeded(random)
        if weights is None:
            fresh.fit(X, y)
        elif self.takes_weights:
            fresh.fit(X, y, sample_weight=weights / weights.mean() if np.ptp(weights) else np.ones(len(y)))
        else:
            drawn = random.choice(len(y), len(y), p=weights / weights.sum())
            if not self.regresses and (y[drawn] == y[drawn[0]]).all():  # many learners refuse one class
                drawn[-1] = (weights * (y != y[drawn[0]])).argmax()
            fresh.fit(take_rows(X, drawn), y[drawn])
        return fresh


def takes_weights(estimator: Any) -> bool:
    return bool(has_fit_parameter(estimator, "sample_weight"))


class ForeignLearner:
    """`classes` name the rows' labels. A regressor is fitted to two classes as -1 and 1."""

    def __init__(self, rows: MemoryRows, estimator: Any, classes: np.ndarray | None) -> None:
        self.template, self._rows, self._classes = Template(estimator), rows, classes
        self._is_checked = False

    def fit(self, seed: int) -> Fitted:
        """A leaf for each class that the estimator may predict."""
        rows = self._rows
        with self._checking_once():
            voter = self._train(seed)
            rows.assign(voter.verdicts(rows.X), rows.n_classes)
        return Fitted(voter, rows.leaf_masses(rows.n_classes), np.arange(rows.n_classes))

    def train(self, seed: int) -> ForeignVoter:
        """Fit the weighted rows of the bag."""
        with self._checking_once():
            return self._train(seed)

    def _train(self, seed: int) -> ForeignVoter:
        X, sample = self._rows.X, self._rows.sample
        if self._classes is None or self.template.regresses:
            y, reading = 2.0 * sample.labels - 1 if self._rows.n_classes else sample.targets.copy(), VALUE
        else:
            y, reading = self._classes.take(sample.labels), CLASS
        weights = sample.weights
        if len(sample.bag) < len(y):
            X, y, weights = (take_rows(part, sample.bag.astype(np.intp)) for part in (X, y, weights))
        return ForeignVoter(self.template.fit(X, y, weights, seed), reading, self._classes)

    def train_on(self, drawn: np.ndarray, seeds: list[int]) -> ForeignVoter:
        """Fit a regressor to a resample that the caller drew, with a seed for each of `seed_names`."""
        fresh, drawn = self.template.with_seeds(seeds), drawn.astype(np.intp)
        with self._checking_once():
            fresh.fit(take_rows(self._rows.X, drawn), self._rows.y[drawn])
        return ForeignVoter(fresh, VALUE, None)

    def _checking_once(self) -> Any:
        """scikit-learn checks the parameters and the table in the first round, and they do not change.

        What a Pipeline's steps pass to one another does change, so that is still checked.
        """
        again, self._is_checked = self._is_checked, True
        same_cells = again and not self.template.has_parts
        return config_context(skip_parameter_validation=again or None, assume_finite=same_cells or None)
