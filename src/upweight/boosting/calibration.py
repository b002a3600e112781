"""Temperature scaling: the one number that makes softmax(scores / temperature) a usable probability."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

_STRETCH = 1 << 15  # scores at a time, to stay in the cache
_BLUNTEST = 1e-9  # the scores' order must survive, even if they say nothing


def loss_slopes(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, smoothing: float, sharpness: float
) -> np.ndarray:
    """The first and second derivative, in `sharpness`, of the log loss of softmax(sharpness · scores).

    A share `smoothing` of each label is spread evenly over the classes.
    """
    slopes, step = np.zeros(2), max(64, _STRETCH // scores.shape[1])
    for start in range(0, len(scores), step):
        own, truth = scores[start : start + step], labels[start : start + step]
        if own.shape[1] == 1:
            half = own[:, 0] / 2  # the two classes score -half and +half
            mean = half * np.tanh(sharpness * half)
            first, second = mean - (1 - smoothing) * half * (2.0 * truth - 1), half * half - mean * mean
        else:
            own = np.ascontiguousarray(own.T)
            own = own - own.max(axis=0)
            powers = np.exp(sharpness * own)
            total, weighted = powers.sum(axis=0), powers * own
            mean = weighted.sum(axis=0) / total
            wanted = (1 - smoothing) * own[truth, np.arange(len(truth))] + smoothing * own.mean(axis=0)
            first, second = mean - wanted, (weighted * own).sum(axis=0) / total - mean * mean
        share = 1.0 if weights is None else weights[start : start + step]
        slopes += (first * share).sum(), (second * share).sum()
    return slopes


def best_temperature(
    slopes_at: Callable[[float], np.ndarray], sharpest: float, start: float = 1.0, within: float = 1e-5
) -> float:
    """Minimise a convex loss over the sharpness: Newton's steps, kept inside a shrinking bracket."""
    low, high, sharpness = _BLUNTEST, sharpest, min(1 / start, sharpest)
    for _ in range(100):
        first, second = slopes_at(sharpness)
        low, high = (sharpness, high) if first <= 0 else (low, sharpness)
        proposal = sharpness - first / second if second > abs(first) * 1e-100 else -1.0
        if not low <= proposal <= high:
            proposal = max(np.sqrt(low * high), high / 4) if first > 0 else min(high, 4 * low)
        sharpness, moved = proposal, abs(proposal - sharpness)
        if moved <= within * sharpness:  # the error is now about the square of that
            break
    return float(1 / sharpness)


def temperature_from_training(rows: Rows, n_classes: int) -> float:
    """Training scores flatter the model, so the result is never sharper than the plain softmax."""
    return fit_temperature([rows], n_classes, sharpest=1.0)


def fit_temperature(
    parts: Sequence[Rows],
    n_classes: int,
    *,
    sharpest: float = 100.0,
    start: float = 1.0,
    within: float = 1e-5,
) -> float:
    """The best temperature for the rows' scores, with labels smoothed to (n·y + 1) / (n + K)."""
    smoothing = smoothing_for(sum(rows.total(MemoryRows.user_weight) for rows in parts), n_classes)

    def slopes_at(sharpness: float) -> np.ndarray:
        return reduce(np.add, (rows.total(_slopes, smoothing, sharpness) for rows in parts))

    return best_temperature(slopes_at, sharpest, start, within)


def smoothing_for(total_weight: float, n_classes: int) -> float:
    return n_classes / (total_weight + n_classes)


def log_loss(rows: MemoryRows, smoothing: float, sharpness: float) -> float:
    """The weighted sum of the loss whose slopes `loss_slopes` gives."""
    scores, labels, weights = _cases(rows)
    if scores.shape[1] == 1:
        odds = sharpness * scores[:, 0]
        wanted = (1 - smoothing) * labels + smoothing / 2
        losses = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - wanted * odds
    else:
        own = np.multiply(scores.T, sharpness, order="C")
        own -= own.max(axis=0)
        wanted = (1 - smoothing) * own[labels, np.arange(len(labels))] + smoothing * own.mean(axis=0)
        losses = np.log(np.exp(own).sum(axis=0)) - wanted
    return float((losses if weights is None else losses * weights).sum())


def _slopes(rows: MemoryRows, smoothing: float, sharpness: float) -> np.ndarray:
    return loss_slopes(*_cases(rows), smoothing, sharpness)


def _cases(rows: MemoryRows) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Scores, labels and weights. Each label of a multi-label row is a two-class case."""
    cover = rows.user_weights
    if rows.y.ndim == 1:
        return rows.scores, rows.y, cover
    n_labels = rows.y.shape[1]
    weights = (np.ones(rows.n_rows) if cover is None else cover).repeat(n_labels) / n_labels
    return rows.scores.reshape(-1, 1), rows.y.ravel(), weights
