"""The textbook's stump: the one threshold, and its polarity, with the least weighted error."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from upweight.data.bins import midpoint
from upweight.learners.protocol import Fitted
from upweight.model.forest import LEAF, NODE, Tree
from upweight.rows.memory import MemoryRows

_TIE = 1e-14


class _Column(NamedTuple):
    order: np.ndarray  # rows by rising value, missing ones last
    n_present: int
    thresholds: np.ndarray
    n_left: np.ndarray  # rows at or below each threshold


class StumpLearner:
    """Candidates go by feature, then threshold, then "left predicts the first class" before its opposite.
    The first with the least error wins. Missing values go to whichever side errs less."""

    def __init__(self, rows: MemoryRows, steps: int | None) -> None:
        if sparse.issparse(rows.X):
            raise TypeError(
                "DecisionStump does not take sparse input; use the built-in tree, or a dense array"
            )
        if (rows.table.features["n_categories"] >= 0).any():
            raise ValueError(
                "DecisionStump splits numbers only; for categorical columns use the built-in tree"
            )
        self._rows = rows
        self._columns = [_candidates(values.astype(float), steps) for values in rows.X.T]

    def fit(self, seed: int) -> Fitted:
        rows, sample = self._rows, self._rows.sample
        masses = np.zeros((rows.n_classes, rows.n_rows))
        masses[sample.labels[sample.bag], sample.bag] = sample.weights[sample.bag]
        masses /= masses.sum()
        least = np.inf
        choice: tuple[Any, ...] = ()
        for feature, column in enumerate(self._columns):
            errors, verdicts = _errors(masses, column)
            if errors.min() < least - _TIE:
                least = errors.min()
                cut, missing_left, pair = np.unravel_index((errors <= least + _TIE).argmax(), errors.shape)
                choice = (
                    feature,
                    column.thresholds[cut],
                    bool(missing_left),
                    *verdicts[cut, missing_left, pair],
                )
        return self._build(*choice)

    def _build(self, feature: int, threshold: float, missing_left: bool, *verdicts: int) -> Fitted:
        rows, nodes = self._rows, np.zeros(3, NODE)
        nodes["feature"], nodes["child"], nodes["set_at"] = (feature, LEAF, LEAF), (1, 0, 1), -1
        nodes["threshold"][0], nodes["missing_left"][0] = threshold, missing_left
        tree = Tree(nodes, np.empty(0, np.uint8))
        rows.place(tree)
        masses, leaves = rows.leaf_masses(2), rows.leaves()
        for field, weights in (
            ("count", None),
            ("cover", rows.user_weights),
        ):
            sides = np.bincount(leaves, weights, 2)
            nodes[field] = (sides.sum(), *sides)
        nodes["gain"][0] = masses.sum(axis=1).all()  # a stump that divides nothing gains nothing
        return Fitted(tree, masses, np.array(verdicts))


def _candidates(values: np.ndarray, steps: int | None) -> _Column:
    order = values.argsort(kind="stable")
    present = values[order][: np.count_nonzero(~np.isnan(values))]
    if steps is not None and len(present):
        thresholds = present[0] + np.arange(-1, steps + 1) * ((present[-1] - present[0]) / steps)
    else:
        distinct = np.unique(present)
        thresholds = np.array([midpoint.py_func(*pair) for pair in itertools.pairwise(distinct)])  # type: ignore[attr-defined]
        if len(present) < len(values) or len(distinct) < 2:
            thresholds = np.append(thresholds, np.inf)
    return _Column(order, len(present), thresholds, present.searchsorted(thresholds, "right"))


def _errors(masses: np.ndarray, column: _Column) -> tuple[np.ndarray, np.ndarray]:
    """The error of each (threshold, side for missing values, pair of verdicts), and those verdicts."""
    running = np.vstack([np.zeros(len(masses)), masses[:, column.order].cumsum(axis=1).T])
    total, left = running[-1], running[column.n_left]
    left = np.stack([left, left + (total - running[column.n_present])], axis=1)
    right = total - left
    if len(masses) == 2:
        verdicts = np.broadcast_to([[0, 1], [1, 0]], (*left.shape[:2], 2, 2))
    else:
        verdicts = np.stack([left.argmax(axis=2), right.argmax(axis=2)], axis=2)[:, :, None]
    correct = np.take_along_axis(left, verdicts[..., 0], 2) + np.take_along_axis(right, verdicts[..., 1], 2)
    return total.sum() - correct, verdicts
