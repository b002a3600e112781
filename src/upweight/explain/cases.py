"""The user's rows and their true answers, as a fitted model reads them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from upweight.compiled.team import Team
from upweight.data.matrix import Matrix
from upweight.data.targets import read_labels, read_targets, read_weights
from upweight.model.ensemble import MULTILABEL, Ensemble, ensemble_of


@dataclass(frozen=True, eq=False)
class Cases:
    ensemble: Ensemble
    X: Matrix
    y: np.ndarray  # positions in the classes, numeric targets, or a flag for each label
    weights: np.ndarray  # they sum to 1
    positions: np.ndarray  # in the user's table
    n_jobs: int | None

    @classmethod
    def read(cls, model: Any, X: Any, y: Any, sample_weight: Any = None) -> Self:
        ensemble = ensemble_of(model)
        X = ensemble.schema.encode(X, type(model).__name__)
        n_rows = X.shape[0]
        if n_rows == 0:
            raise ValueError("X has no rows")
        weights = read_weights(sample_weight, n_rows)
        y, n_jobs = _read_answers(ensemble, y, n_rows), getattr(model, "n_jobs", 1)
        return cls(
            ensemble,
            X,
            y,
            as_shares(np.ones(n_rows) if weights is None else weights),
            np.arange(n_rows),
            n_jobs,
        )

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        weights = as_shares(self.weights[rows])
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, positions=self.positions[rows])

    def sample(self, most: int) -> Self:
        """At most so many of the rows, in order; the same ones each time."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))

    @cached_property
    def scores(self) -> np.ndarray:
        with Team(self.n_jobs) as team:
            return self.ensemble.scores(self.X, team)

    @property
    def is_regression(self) -> bool:
        return self.ensemble.classes is None

    def column(self, feature: int) -> np.ndarray:
        values = self.X[:, [feature]]
        return (values.toarray() if sparse.issparse(values) else values)[:, 0].astype(float)

    def answers(self) -> np.ndarray:
        """`y` in the user's terms."""
        return self.y if self.ensemble.classes is None or self.y.ndim > 1 else self.ensemble.classes[self.y]

    def verdicts(self, scores: np.ndarray) -> np.ndarray:
        """What the scores predict, in the terms of `y`."""
        if self.is_regression:
            return scores[:, 0]
        if self.y.ndim > 1:
            return scores > 0
        return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)

    def misses(self, scores: np.ndarray) -> np.ndarray:
        """For each row: whether it is wrong, the share of its labels that are, or its absolute error."""
        if self.is_regression:
            return np.abs(scores[:, 0] - self.y)
        wrong = self.verdicts(scores) != self.y
        return wrong.mean(axis=1) if wrong.ndim > 1 else wrong

    def error(self, scores: np.ndarray) -> float:
        return float(self.weights @ self.misses(scores))

    @property
    def error_name(self) -> str:
        return "mean absolute error" if self.is_regression else "error"


def as_shares(weights: np.ndarray) -> np.ndarray:
    scaled = weights / (weights.max() or 1)  # their sum could overflow
    return scaled / (scaled.sum() or 1)


def _read_answers(ensemble: Ensemble, y: Any, n_rows: int) -> np.ndarray:
    if ensemble.classes is None:
        return read_targets(y, n_rows)
    if ensemble.link == MULTILABEL:
        flags, shape = np.asarray(y.toarray() if sparse.issparse(y) else y), (n_rows, len(ensemble.baseline))
        if flags.shape != shape or not np.isin(flags, (0, 1)).all():
            raise ValueError(
                f"This model is multi-label, so y must be a table of 0s and 1s with shape {shape}"
            )
        return flags.astype(int)
    labels = read_labels(y, n_rows)
    codes = {label: code for code, label in enumerate(ensemble.classes.tolist())}
    found = np.fromiter((codes.get(label, -1) for label in labels.tolist()), np.intp, n_rows)
    if found.min() < 0:
        row = int(found.argmin())
        raise ValueError(
            f"y holds {labels[row : row + 1].tolist()[0]!r} in row {row}, "
            f"which is not one of the model's classes: {list(codes)[:12]}"
        )
    return found
