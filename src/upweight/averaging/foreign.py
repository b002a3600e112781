"""Any scikit-learn estimator as a member of an average."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from upweight.averaging.bagging import on_share_grid
from upweight.averaging.sampling import BOOTSTRAP, Draw, Sampler
from upweight.data.training import Training
from upweight.data.user_table import take_columns, take_rows
from upweight.learners.foreign import Template, takes_weights
from upweight.model.foreign import CLASS, PROBABILITIES, VALUE, ForeignMembers, ForeignVoter


class ForeignFitter:
    """Members are fitted in `n_jobs` processes. Threads would not do: some learners, such as scikit-learn's
    SVMs, share one random state between them, and those written in Python hold the GIL."""

    def __init__(self, data: Training, estimator: Any, n_jobs: int | None) -> None:
        self._data, self._estimator, self._n_jobs = data, estimator, n_jobs

    def fit(
        self, targets: np.ndarray, sampler: Sampler, numbers: range
    ) -> Generator[tuple[ForeignVoter, Draw], None, None]:
        from sklearn.utils.parallel import Parallel, delayed

        shared = self._estimator, self._data.X, targets, self._data.classes, sampler
        calls = (delayed(_fit_member)(*shared, number) for number in numbers)
        for number, voter in enumerate(Parallel(self._n_jobs, return_as="generator")(calls), numbers.start):
            yield voter, sampler.draw(number)

    def outputs(self, member: ForeignVoter, rows: np.ndarray) -> np.ndarray:
        return member.votes(take_rows(self._data.X, rows))

    def join(self, members: Sequence[ForeignVoter], n_averaged: int) -> ForeignMembers:
        weight = float(on_share_grid(np.array(1 / n_averaged))) if self._data.n_classes else 1 / n_averaged
        return ForeignMembers(member._replace(weight=weight) for member in members)


def _fit_member(
    estimator: Any, X: Any, targets: np.ndarray, classes: np.ndarray | None, sampler: Sampler, number: int
) -> ForeignVoter:
    weights, columns, seed = sampler.draw(number)
    rows = np.flatnonzero(weights)
    if classes is not None and np.ptp(targets[rows]) == 0 < len(classes) - 1:
        from sklearn.dummy import DummyClassifier

        estimator = DummyClassifier()  # many learners refuse one class, and none could say more
    by_counts = sampler.method == BOOTSTRAP and takes_weights(estimator)
    if sampler.method == BOOTSTRAP and not by_counts:
        rows = rows.repeat(weights[rows].astype(int))
    X = take_columns(take_rows(X, rows), columns)
    y = targets[rows] if classes is None else classes[targets[rows]]
    if by_counts:  # unscaled, so that a row drawn twice counts as two beside a penalty
        fitted = Template(estimator).seeded(seed).fit(X, y, sample_weight=weights[rows])
    else:
        is_even = sampler.method == BOOTSTRAP or np.ptp(weights[rows]) == 0
        fitted = Template(estimator).fit(X, y, None if is_even else weights[rows], seed)
    reading = VALUE if classes is None else PROBABILITIES if hasattr(fitted, "predict_proba") else CLASS
    return ForeignVoter(fitted, reading, classes, features=columns)
