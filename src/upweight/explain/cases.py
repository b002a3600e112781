"""The user's rows and their true answers, as a fitted model reads them."""

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from upweight.compiled.team import Team
from upweight.data.columns import NUMBER
from upweight.data.matrix import Matrix
from upweight.data.schema import Schema
from upweight.data.targets import number_classes, read_label_table, read_labels, read_targets, read_weights
from upweight.data.user_table import take_rows
from upweight.explain.attributes import final_estimator
from upweight.model.ensemble import IDENTITY, MULTILABEL, SHARES, Ensemble, ensemble_of
from upweight.model.forest import Forest
from upweight.model.narrowing import narrow


@dataclass(frozen=True, eq=False)
class Cases:
    ensemble: Ensemble
    X: Matrix
    y: np.ndarray  # positions in the classes, numeric targets, or a flag for each label
    weights: np.ndarray  # they sum to 1
    positions: np.ndarray  # in the user's table
    is_average: bool  # of the members, so that its first few need scaling up
    n_jobs: int | None

    @classmethod
    def read(cls, model: Any, X: Any, y: Any, sample_weight: Any = None) -> Self:
        ensemble = ensemble_of(model)
        X = ensemble.read(X, type(model).__name__)
        n_rows = X.shape[0]
        if n_rows == 0:
            raise ValueError("X has no rows")
        y, weights = _read_answers(ensemble, y, n_rows), read_weights(sample_weight, n_rows)
        shares = as_shares(np.ones(n_rows) if weights is None else weights)
        is_staged = hasattr(final_estimator(model), "staged_predict")
        is_average = ensemble.link in (SHARES, IDENTITY) and not is_staged
        return cls(ensemble, X, y, shares, np.arange(n_rows), is_average, getattr(model, "n_jobs", 1))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        weights = as_shares(self.weights[rows])
        return replace(
            self, X=take_rows(self.X, rows), y=self.y[rows], weights=weights, positions=self.positions[rows]
        )

    def narrowed(self, also: Sequence[int] = (0,)) -> Self:
        """A copy of the table; if the members are trees, of only the columns that they use, and `also`."""
        if not isinstance(self.ensemble.members, Forest):
            return self.take(np.arange(len(self)))
        ensemble, X = narrow(self.ensemble, self.X, also)
        return replace(self, ensemble=ensemble, X=X)

    def some_rows(self, most: int) -> np.ndarray:
        """At most so many of the rows, in order; the same ones each time."""
        if len(self) <= most:
            return np.arange(len(self))
        return np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))

    def sample(self, most: int) -> Self:
        return self if len(self) <= most else self.take(self.some_rows(most))

    @cached_property
    def scores(self) -> np.ndarray:
        with Team(self.n_jobs) as team:
            return self.ensemble.scores(self.X, team)

    @property
    def is_regression(self) -> bool:
        return self.ensemble.classes is None

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.ensemble.probabilities(self.scores)

    def staged(self) -> Iterator[np.ndarray]:
        """The scores after each round, in one array that the next step may overwrite."""
        for n_rounds, scores in enumerate(self.ensemble.staged_scores(self.X), 1):
            yield self.so_far(scores, n_rounds)

    def so_far(self, sums: np.ndarray, n_rounds: int) -> np.ndarray:
        """The scores that so many rounds would give alone, from what they add to the whole model's."""
        return sums * (self.ensemble.n_rounds / n_rounds) if self.is_average else sums

    @cached_property
    def encoded(self) -> tuple[Schema, Matrix]:
        """The rows as numbers, to show. Other libraries' learners may take what is no table, such as text."""
        if isinstance(self.ensemble.members, Forest):
            return self.ensemble.schema, self.X
        try:
            return Schema.learn(self.X)
        except (TypeError, ValueError):
            return Schema(("position",), (NUMBER,), {}), self.positions[:, None].astype(float)

    def ranking(self, k: int) -> np.ndarray:
        """Orders the rows as the probability of class k does. Scores, unlike it, never round to 0 or 1."""
        return self.scores[:, 0] if self.scores.shape[1] == 1 and k else self.probabilities[:, k]

    def flags(self) -> np.ndarray:
        """(rows, classes): whether each row has each class or label."""
        return (
            self.y
            if self.y.ndim > 1
            else self.y[:, None] == np.arange(len(np.asarray(self.ensemble.classes)))
        )

    def answers(self) -> np.ndarray:
        """`y` in the user's terms."""
        return self.y if self.ensemble.classes is None or self.y.ndim > 1 else self.ensemble.classes[self.y]

    def verdicts(self, scores: np.ndarray) -> np.ndarray:
        """What the scores predict, in the terms of `y`."""
        if self.is_regression:
            return scores[:, 0]
        if self.y.ndim > 1:
            return scores > 0
        return (scores[:, 0] > 0).view(np.uint8) if scores.shape[1] == 1 else scores.argmax(axis=1)

    def misses(self, scores: np.ndarray) -> np.ndarray:
        """For each row: whether it is wrong, the share of its labels that are, or its absolute error."""
        if self.is_regression:
            return np.abs(scores[:, 0] - self.y)
        wrong = self.verdicts(scores) != self.y
        return wrong.mean(axis=1) if wrong.ndim > 1 else wrong

    def error(self, scores: np.ndarray) -> float:
        """As in `history_`."""
        misses = self.misses(scores)
        return float(np.einsum("i,i", self.weights, misses**2 if self.is_regression else misses))

    @property
    def error_name(self) -> str:
        return "mean squared error" if self.is_regression else "error"


def read_classified(model: Any, X: Any, y: Any, what: str) -> Cases:
    cases = Cases.read(model, X, y)
    if cases.is_regression:
        raise TypeError(f"{what} is for classifiers, and {type(model).__name__} is a regressor")
    return cases


def checked_count(value: Any, name: str) -> int:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}")
    return int(value)


def column_of(X: Matrix, feature: int) -> np.ndarray:
    return (X[:, [feature]].toarray()[:, 0] if sparse.issparse(X) else X[:, feature]).astype(float)


def as_shares(weights: np.ndarray) -> np.ndarray:
    scaled = weights / (weights.max() or 1)  # their sum could overflow
    return scaled / np.maximum(scaled.sum(axis=0), 1e-300)


def _read_answers(ensemble: Ensemble, y: Any, n_rows: int) -> np.ndarray:
    if ensemble.classes is None:
        return read_targets(y, n_rows)
    if ensemble.link == MULTILABEL:
        return read_label_table(y, n_rows, len(ensemble.baseline)).astype(int)
    labels = read_labels(y, n_rows)
    distinct, positions = number_classes(labels)
    codes = {label: code for code, label in enumerate(ensemble.classes.tolist())}
    found = np.array([codes.get(label, -1) for label in distinct.tolist()])[positions]
    if found.min() < 0:
        row = int(found.argmin())
        raise ValueError(
            f"y holds {labels[row : row + 1].tolist()[0]!r} in row {row}, "
            f"which is not one of the model's classes: {list(codes)[:12]}"
        )
    return found
