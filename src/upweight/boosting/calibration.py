"""Temperature scaling: the one number that makes softmax(scores / temperature) a usable probability."""

from collections.abc import Callable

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
    slopes, step = np.zeros(2), max(1, _STRETCH // scores.shape[1])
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


def best_temperature(slopes_at: Callable[[float], np.ndarray], sharpest: float) -> float:
    """Minimise a convex loss over the sharpness: Newton's steps, kept inside a shrinking bracket."""
    low, high, sharpness = _BLUNTEST, sharpest, min(1.0, sharpest)
    for _ in range(100):
        first, second = slopes_at(sharpness)
        low, high = (sharpness, high) if first <= 0 else (low, sharpness)
        proposal = sharpness - first / second if second > abs(first) * 1e-100 else -1.0
        if not low <= proposal <= high:
            proposal = max(np.sqrt(low * high), high / 4) if first > 0 else min(high, 4 * low)
        sharpness, moved = proposal, abs(proposal - sharpness)
        if moved <= 1e-5 * sharpness:  # the error is now about the square of that
            break
    return float(1 / sharpness)


def temperature_from_training(rows: Rows, n_classes: int) -> float:
    """Training scores flatter the model, so labels are smoothed to (n·y + 1) / (n + K), and the result is
    never sharper than the plain softmax."""
    smoothing = n_classes / (rows.total(MemoryRows.user_weight) + n_classes)
    return best_temperature(lambda sharpness: rows.total(_training_slopes, smoothing, sharpness), 1.0)


def _training_slopes(rows: MemoryRows, smoothing: float, sharpness: float) -> np.ndarray:
    cover = rows.sample.cover
    return loss_slopes(rows.scores, rows.sample.labels, cover if cover.size else None, smoothing, sharpness)
