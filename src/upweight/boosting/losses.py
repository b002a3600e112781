"""The losses of gradient boosting (Friedman 2001). A tree is fitted to the descent: minus the gradient."""

import math
from dataclasses import dataclass, replace

import numpy as np

from upweight.boosting.leaves import clipped_sums
from upweight.boosting.newton import Loss, slopes_of
from upweight.boosting.quantiles import lower_quantiles
from upweight.boosting.questions import class_masses, farthest_target
from upweight.boosting.slopes import EXPONENTIAL, LOG, Slopes, fill_class_slopes, fill_residual_slopes
from upweight.compiled.jit import kernel
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

_EPSILON, _TINY = float(np.finfo(float).eps), float(np.finfo(float).tiny)
_SAFE_EXPONENT = 200


@dataclass(frozen=True)
class LogLoss(Loss):
    """-ln p(y), where p = softmax(F), or F is the log-odds of two classes."""

    n_classes: int
    kind = LOG

    def baseline(self, rows: Rows) -> np.ndarray:
        weights = rows.total(class_masses, self.n_classes)
        logs = np.log(np.clip(weights / weights.sum(), _EPSILON, 1 - _EPSILON))
        return np.diff(logs) if self.n_classes == 2 else logs - logs.mean()

    def fill(self, seat: int, rows: MemoryRows, slopes: Slopes) -> None:
        fill_class_slopes(seat, self.kind, rows, slopes)

    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        curvatures = rows.total(_leaf_sums, output, np.zeros(len(sums)), math.inf)
        steps = np.empty(len(sums))
        _newton_steps(sums, curvatures, steps)
        return steps


@kernel
def _newton_steps(sums: np.ndarray, curvatures: np.ndarray, steps: np.ndarray) -> None:
    """Σ descent / Σ curvature for each leaf, kept finite where the curvature has rounded to nothing."""
    for leaf in range(steps.size):
        descent = sums[leaf, 1]
        steps[leaf] = descent / max(curvatures[leaf], _EPSILON * abs(descent) + _TINY)


class ExponentialLoss(LogLoss):
    """exp(-yF) for y = ±1, which is AdaBoost's. F is half the log-odds."""

    kind = EXPONENTIAL

    def baseline(self, rows: Rows) -> np.ndarray:
        return super().baseline(rows) / 2


@dataclass(frozen=True)
class RegressionLoss(Loss):
    """A loss of the residual r = y - F, which is measured in `unit`s so that its square is a double."""

    unit: float


class SquaredError(RegressionLoss):
    """r² / 2. A leaf's step is its mean residual."""

    def baseline(self, rows: Rows) -> np.ndarray:
        weight, mean = rows.total(MemoryRows.user_weight), 0.0
        for _ in range(2):  # the second pass mends the first one's rounding, so a constant comes out exactly
            mean += rows.total(_sum_of_deviations, mean, self.unit) / weight
        return np.array([mean * self.unit])

    def fill(self, seat: int, rows: MemoryRows, slopes: Slopes) -> None:
        fill_residual_slopes(seat, math.inf, 0.0, 0.0, self.unit, rows, slopes)

    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        return sums[:, 1] / sums[:, 0] * self.unit


@dataclass(frozen=True)
class Pinball(RegressionLoss):
    """slope · max(share · r, (share - 1) · r). A leaf's step is that quantile of its residuals.

    A share of 1/2 and a slope of 2 make it the absolute error.
    """

    share: float
    slope: float = 1.0

    def baseline(self, rows: Rows) -> np.ndarray:
        return _quantile_of_targets(rows, self.share)

    def fill(self, seat: int, rows: MemoryRows, slopes: Slopes) -> None:
        under, over = self.slope * self.share, self.slope * (1 - self.share)
        fill_residual_slopes(seat, 0.0, under, over, self.unit, rows, slopes)

    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        return lower_quantiles(rows, _residuals, self.share * sums[:, 0], by_leaf=True) * self.unit


@dataclass(frozen=True)
class Huber(RegressionLoss):
    """r² / 2 up to |r| = delta, and linear beyond. Each round, delta is the `share` quantile of |r|.

    A leaf's step is its median residual, plus the mean of the deviations from that, clipped to ±delta.
    """

    share: float
    delta: float = math.inf

    def baseline(self, rows: Rows) -> np.ndarray:
        return _quantile_of_targets(rows, 0.5)

    def for_round(self, rows: Rows) -> "Huber":
        rank = np.array([self.share * rows.total(MemoryRows.user_weight)])
        return replace(self, delta=float(lower_quantiles(rows, _absolute_residuals, rank)[0]))

    def fill(self, seat: int, rows: MemoryRows, slopes: Slopes) -> None:
        fill_residual_slopes(seat, self.delta, 0.0, 0.0, self.unit, rows, slopes)
        if 0 < self.delta < 2.0**-_SAFE_EXPONENT:  # an outlier set the unit, so squares would vanish
            slopes.descent[0] /= self.delta

    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        medians = lower_quantiles(rows, _residuals, sums[:, 0] / 2, by_leaf=True)
        return (medians + rows.total(_leaf_sums, 0, medians, self.delta) / sums[:, 0]) * self.unit


def unit_of_targets(rows: Rows) -> float:
    """1, unless the targets are so large or small that a power of two near the largest must serve."""
    exponent = math.frexp(rows.total(farthest_target, 0.0))[1]
    return 1.0 if abs(exponent) < _SAFE_EXPONENT else math.ldexp(1, max(-1000, min(exponent, 1000)))


def _quantile_of_targets(rows: Rows, share: float) -> np.ndarray:
    """As in scikit-learn: interpolated between two rows, unless they are weighted."""
    weight = rows.total(MemoryRows.user_weight)
    if rows.total(_count_weighted):
        return lower_quantiles(rows, _targets, np.array([share * weight]))
    position, fraction = divmod(share * (weight - 1), 1)
    lower, upper = (lower_quantiles(rows, _targets, np.array([position + rank])) for rank in (1, 2))
    return lower + (fraction * upper - fraction * lower)


def _targets(rows: MemoryRows) -> np.ndarray:
    return rows.y


def _residuals(rows: MemoryRows) -> np.ndarray:
    return slopes_of(rows).curvature[0]


def _absolute_residuals(rows: MemoryRows) -> np.ndarray:
    return np.abs(_residuals(rows))


def _count_weighted(rows: MemoryRows) -> int:
    return rows.sample.cover.size


def _sum_of_deviations(rows: MemoryRows, mean: float, unit: float) -> float:
    return rows.weigh(rows.y / unit - mean)


def _leaf_sums(rows: MemoryRows, output: int, centres: np.ndarray, limit: float) -> np.ndarray:
    return clipped_sums(rows, slopes_of(rows).curvature[output], centres, limit)
