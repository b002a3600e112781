"""Splitting an estimator's error into bias and variance, by refitting it on resamples."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import check_random_state

from upweight.boosting.watchers import progress_bar
from upweight.data.columns import is_position
from upweight.data.targets import number_classes, read_labels, read_targets
from upweight.data.user_table import open_user_table, take_rows
from upweight.estimators.parameters import PROPER_SHARE, check_values, integer
from upweight.learners.foreign import Template

_RULES = {
    "n_resamples": integer(2, 1_000_000),
    "train_size": integer(1) | PROPER_SHARE,
}


class BiasVariance(NamedTuple):
    """Means over the rows. `error = bias + net_variance`."""

    loss: str  # "squared" or "0-1"
    error: float
    bias: float  # the loss of the typical prediction; it includes the noise in y
    variance: float  # the loss of single predictions, measured from the typical one
    net_variance: float  # what that adds to the error; under 0-1 loss, it can also mend a biased row


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    n_resamples: int = 50,
    train_size: float = 0.5,
    random_state: Any = 0,
    verbose: int = 0,
) -> BiasVariance:
    """Decompose squared error for a regressor, or 0-1 loss for a classifier (Domingos 2000).

    Each resample fits a clone to `train_size` rows (a share or a number), and predicts all the others. A
    row's typical prediction is the mean, or the commonest, of those that it got. Rows are drawn without
    replacement, since copies of a row would mislead learners that use out-of-bag estimates. Each clone gets
    a fresh seed, since a learner's own randomness is part of its variance.
    """
    check_values("bias_variance", {"n_resamples": n_resamples, "train_size": train_size}, _RULES)
    classify = hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
    if not (classify or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator))):
        raise TypeError(f"bias_variance needs a scikit-learn classifier or regressor, not {estimator!r}")
    X = open_user_table(X)[1]
    n_rows = X.shape[0]
    y = (read_labels if classify else read_targets)(y, n_rows)
    n_train = int(train_size if is_position(train_size) else train_size * n_rows)
    if not 0 < n_train < n_rows:
        raise ValueError(f"train_size={train_size} leaves no rows to fit, or none to test, out of {n_rows}")

    random, tally = check_random_state(random_state), (_Votes if classify else _Errors)(y)
    with progress_bar("Resampling", n_resamples, bool(verbose)) as advance:
        for done in range(1, n_resamples + 1):
            train, test = map(np.sort, np.split(random.permutation(n_rows), [n_train]))
            model = Template(estimator).seeded(random.randint(2**31 - 1)).fit(take_rows(X, train), y[train])
            tally.add(test, np.asarray(model.predict(take_rows(X, test))).reshape(len(test)))
            if advance:
                advance(done)
    return tally.decompose()


def _tested_twice(counts: np.ndarray) -> np.ndarray:
    if counts.max() < 2:
        raise ValueError("No row was tested twice: raise n_resamples, or lower train_size")
    return counts >= 2


class _Errors:
    def __init__(self, targets: np.ndarray) -> None:
        self._targets, self._sums = targets, np.zeros((3, len(targets)))

    def add(self, rows: np.ndarray, predicted: np.ndarray) -> None:
        self._sums[:, rows] += (predicted - self._targets[rows]) ** np.arange(3)[:, None]

    def decompose(self) -> BiasVariance:
        counts, errors, squares = self._sums[:, _tested_twice(self._sums[0])]
        error = float(np.mean(squares / counts))
        # Dividing by one less keeps the wobble of a mean over few resamples out of the bias.
        variance = float(np.mean(np.maximum(squares - errors**2 / counts, 0) / (counts - 1)))
        return BiasVariance("squared", error, error - variance, variance, variance)


class _Votes:
    def __init__(self, labels: np.ndarray) -> None:
        self._classes, self._truth = number_classes(labels)
        self._votes = np.zeros((len(labels), len(self._classes)), np.int32)

    def add(self, rows: np.ndarray, predicted: np.ndarray) -> None:
        self._votes[rows, self._classes.searchsorted(predicted)] += 1

    def decompose(self) -> BiasVariance:
        tested = _tested_twice(self._votes.sum(axis=1))
        shares = self._votes[tested] / self._votes[tested].sum(axis=1, keepdims=True)
        right, top = shares[np.arange(len(shares)), self._truth[tested]], shares.max(axis=1)
        n_tied = (shares == top[:, None]).sum(axis=1)  # tied classes share the title of typical prediction
        error, bias = float(1 - right.mean()), float(1 - np.mean((right == top) / n_tied))
        return BiasVariance("0-1", error, bias, float(1 - top.mean()), error - bias)
