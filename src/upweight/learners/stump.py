"""The textbook's stump: the one threshold, and its polarity, with the least weighted error."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from upweight.compiled.jit import inner, kernel
from upweight.data.bins import midpoint
from upweight.data.matrix import Matrix
from upweight.data.schema import Schema
from upweight.learners.protocol import Fitted
from upweight.model.forest import LEAF, NODE, Tree
from upweight.rows.memory import MemoryRows

_TIE = 1e-14  # of the total weight
_ZEROS = -1  # in place of a row: all the rows that a sparse column leaves out
_BLOCK_CELLS = 1 << 18  # sorted at a time
_CHOICE = np.dtype(
    [
        ("error", "f8"),
        ("threshold", "f8"),
        ("feature", "i4"),
        ("missing_left", "i4"),
        ("left", "i4"),
        ("right", "i4"),
    ]
)


class _Sorted(NamedTuple):
    """The columns end to end, each by rising value, with missing values last."""

    starts: np.ndarray
    values: np.ndarray
    rows: np.ndarray


class StumpLearner:
    """Candidates go by feature, then threshold, then "left predicts the first class" before its opposite.
    The first with the least error wins. Missing values go to whichever side errs less."""

    def __init__(self, rows: MemoryRows, schema: Schema, steps: int | None) -> None:
        if schema.categories:
            raise ValueError(
                "DecisionStump splits numbers only; for categorical columns use the built-in tree"
            )
        self._rows, self._steps = rows, int(steps or 0)
        self._sorted = _sort_sparse(rows.X) if sparse.issparse(rows.X) else _sort_dense(rows.X)

    def fit(self, seed: int) -> Fitted:
        rows, sample = self._rows, self._rows.sample
        weights, best = np.zeros(rows.n_rows), np.zeros(1, _CHOICE)
        weights[sample.bag] = sample.weights[sample.bag]
        weights /= weights.sum()
        masses = np.empty((4, rows.n_classes))
        masses[0], best["error"] = np.bincount(sample.labels, weights, rows.n_classes), np.inf
        _search(self._sorted, self._steps, sample.labels, weights, masses, best)
        return self._build(*best.item()[1:])

    def _build(self, threshold: float, feature: int, missing_left: int, *verdicts: int) -> Fitted:
        rows, nodes = self._rows, np.zeros(3, NODE)
        nodes["feature"], nodes["child"], nodes["set_at"] = (feature, LEAF, LEAF), (1, 0, 1), -1
        nodes["threshold"][0], nodes["missing_left"][0] = threshold, missing_left
        tree = Tree(nodes, np.empty(0, np.uint8))
        rows.place(tree)
        masses, leaves = rows.leaf_masses(2), rows.leaves()
        for field, weights in ("count", None), ("cover", rows.user_weights):
            sides = np.bincount(leaves, weights, 2)
            nodes[field] = (sides.sum(), *sides)
        nodes["gain"][0] = masses.sum(axis=1).all()  # a stump that divides nothing gains nothing
        return Fitted(tree, masses, np.array(verdicts))


def _sort_dense(X: np.ndarray) -> _Sorted:
    values, rows, step = np.empty(X.T.shape), np.empty(X.T.shape, np.int32), 1 + _BLOCK_CELLS // len(X)
    for first in range(0, X.shape[1], step):
        block = np.ascontiguousarray(X.T[first : first + step])
        rows[first : first + step], values[first : first + step] = block.argsort(), np.sort(block)
    return _Sorted(np.arange(X.shape[1] + 1) * len(X), values.ravel(), rows.ravel())


def _sort_sparse(X: Matrix) -> _Sorted:
    cells, n_features = X.tocoo(), X.shape[1]
    with_zeros = np.flatnonzero(np.bincount(cells.col, minlength=n_features) < X.shape[0])
    values = np.concatenate([cells.data, np.zeros(len(with_zeros), X.dtype)])
    rows = np.concatenate([cells.row, np.full(len(with_zeros), _ZEROS)], dtype=np.int32)
    order = values.argsort()
    # With a row for each rank, SciPy's conversion to columns is a stable sort by column.
    columns = np.concatenate([cells.col, with_zeros])[order]
    ranked = sparse.csr_array((order, columns, np.arange(len(order) + 1)), (len(order), n_features)).tocsc()
    return _Sorted(ranked.indptr.astype(np.int64), values[ranked.data].astype(float), rows[ranked.data])


@kernel
def _search(
    table: _Sorted, steps: int, labels: np.ndarray, weights: np.ndarray, masses: np.ndarray, best: np.ndarray
) -> None:
    """`masses[0]` holds the classes' totals, which sum to 1. The rest of it is scratch."""
    total, left, missing = masses[0], masses[1], masses[2]
    for feature in range(table.starts.size - 1):
        start, stop = table.starts[feature], table.starts[feature + 1]
        values, rows = table.values[start:stop], table.rows[start:stop]
        n_present = values.size
        for k in range(total.size):
            left[k] = missing[k] = 0.0
        while n_present and np.isnan(values[n_present - 1]):
            n_present -= 1
            missing[labels[rows[n_present]]] += weights[rows[n_present]]
        on_grid, n_left, least_error = steps > 0 and n_present > 0, 0, -np.inf
        for step in range(-1, steps + 1) if on_grid else range(max(1, n_present)):
            if on_grid:
                threshold = values[0] + step * ((values[n_present - 1] - values[0]) / steps)
            elif step + 1 < values.size:
                if values[step] == values[step + 1]:
                    continue
                threshold = midpoint(values[step], values[step + 1])
            elif n_left:
                break
            else:
                threshold = np.inf  # the column is constant
            while n_left < n_present and values[n_left] <= threshold:
                row, n_left = rows[n_left], n_left + 1
                if row == _ZEROS:
                    _move_zeros(rows[n_left:], labels, weights, total, left)
                    least_error = -np.inf
                else:
                    left[labels[row]] += weights[row]
                    least_error -= weights[row]  # a row can lower the error by no more than its weight
            if least_error < best[0].error:
                least_error = _try_threshold(masses, feature, threshold, best)


@inner
def _move_zeros(
    above: np.ndarray, labels: np.ndarray, weights: np.ndarray, total: np.ndarray, left: np.ndarray
) -> None:
    """With the zeros, the left side is all but the rows `above` them."""
    for k in range(total.size):
        left[k] = total[k]
    for row in above:
        left[labels[row]] -= weights[row]


@inner
def _try_threshold(masses: np.ndarray, feature: int, threshold: float, best: np.ndarray) -> float:
    """Keep any stump at this threshold that beats the best so far. Returns the least of their errors."""
    total, present, missing, left = masses[0], masses[1], masses[2], masses[3]
    n_classes, least, choice = total.size, np.inf, best[0]
    for missing_left in range(2):
        on_left = on_right = 0  # the heaviest class of each side
        for k in range(n_classes):
            left[k] = present[k] + missing_left * missing[k]
            on_left = k if left[k] > left[on_left] + _TIE else on_left
            on_right = k if total[k] - left[k] > total[on_right] - left[on_right] + _TIE else on_right
        for polarity in range(2 if n_classes == 2 else 1):
            if n_classes == 2:
                on_left, on_right = polarity, 1 - polarity
            error = 1 - left[on_left] - (total[on_right] - left[on_right])
            least = min(least, error)
            if error < choice.error - _TIE:
                choice.error, choice.feature, choice.threshold = error, feature, threshold
                choice.missing_left, choice.left, choice.right = missing_left, on_left, on_right
    return least
