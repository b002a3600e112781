"""Kernels for each row's loss, and for its slopes at the row's scores."""

from typing import NamedTuple, Self

import numpy as np

from upweight.compiled.elementary import bounded_exp, clip, log, log1p_of_share
from upweight.compiled.intrinsics import add_any_order
from upweight.compiled.jit import inlined, inner, kernel, shortcuts_for
from upweight.compiled.tasks import first_task, next_task, this_call
from upweight.rows.memory import MemoryRows

_STRETCH_ROWS = 1024  # a stretch's arrays stay in the nearest cache between loops
_LARGEST_RESPONSE = 4.0
_LEAST_CURVATURE = 2 * float(np.finfo(float).eps)

LOG, EXPONENTIAL, WORKING_RESPONSE = range(3)

_FAST = shortcuts_for()


class Slopes(NamedTuple):
    descent: np.ndarray  # (outputs, rows): minus the loss's first derivative
    curvature: np.ndarray  # its second derivative; in regression, which needs none, the residual
    losses: np.ndarray
    sums: np.ndarray  # (2, stretches): the weighted loss, and the weight classed wrongly

    @classmethod
    def empty(cls, n_rows: int, n_outputs: int) -> Self:
        descent, curvature = np.empty((2, n_outputs, n_rows))
        return cls(descent, curvature, np.empty(n_rows), np.empty((2, -(-n_rows // _STRETCH_ROWS))))


def fill_class_slopes(seat: int, kind: int, rows: MemoryRows, slopes: Slopes) -> None:
    scores, sample = rows.scores, rows.sample
    _FAST[class_slopes](seat, kind, scores, scores.ravel(), sample.labels, sample.cover, slopes)


def fill_residual_slopes(
    seat: int, delta: float, under: float, over: float, unit: float, rows: MemoryRows, slopes: Slopes
) -> None:
    scores, targets = rows.scores.ravel(), np.ascontiguousarray(rows.y, float)
    _FAST[residual_slopes](seat, delta, under, over, 1 / unit, scores, targets, rows.sample.cover, slopes)


@inlined
def _weighted_sum(values: np.ndarray, cover: np.ndarray) -> float:
    total = 0.0
    for i in range(values.size if cover.size else 0):
        total = add_any_order(total, cover[i] * values[i])
    for i in range(0 if cover.size else values.size):
        total = add_any_order(total, values[i])
    return total


@inner
def _binomial(
    scores: np.ndarray, labels: np.ndarray, descent: np.ndarray, curvature: np.ndarray, losses: np.ndarray
) -> None:
    """ln(1 + exp(-yF)) for y = ±1. The descent is y* - p, and the curvature p(1 - p)."""
    for i in range(losses.size):
        losses[i] = bounded_exp(-abs(scores[i]))
    for i in range(losses.size):
        sign, odds = 1.0 if labels[i] else -1.0, losses[i]
        margin, likelier = sign * scores[i], 1 / (1 + odds)
        descent[i] = sign * (odds * likelier if margin > 0 else likelier)
        curvature[i] = odds * likelier * likelier
        losses[i] = log1p_of_share(odds) - (0.0 if margin > 0 else margin)


@inner
def _exponential(
    scores: np.ndarray, labels: np.ndarray, descent: np.ndarray, curvature: np.ndarray, losses: np.ndarray
) -> None:
    """exp(-yF) for y = ±1."""
    for i in range(losses.size):
        sign = 1.0 if labels[i] else -1.0
        losses[i] = curvature[i] = loss = bounded_exp(-sign * scores[i])
        descent[i] = sign * loss


@inner
def _multinomial(scores: np.ndarray, labels: np.ndarray, cover: np.ndarray, slopes: Slopes, at: int) -> float:
    """-ln softmax(F)[y], for the rows from `at` on. Returns the weight of those classed wrongly."""
    n_rows, n_classes = scores.shape
    losses = slopes.losses[at : at + n_rows]
    # Until the last loop, the curvatures are scratch. There are at least three.
    tops, leaders, totals = slopes.curvature[0, at:], slopes.curvature[1, at:], slopes.curvature[2, at:]
    for i in range(n_rows):
        tops[i], totals[i] = -np.inf, 0.0
    for k in range(n_classes):
        column = slopes.descent[k, at:]
        for i in range(n_rows):
            column[i] = scores[i, np.uint64(k)]
        for i in range(n_rows):
            score, top, leader = column[i], tops[i], leaders[i]
            tops[i], leaders[i] = score if score > top else top, np.float64(k) if score > top else leader
    for i in range(n_rows):
        leaders[i] = 1.0 if leaders[i] != labels[i] else 0.0
    wrong = _weighted_sum(leaders[:n_rows], cover)
    for k in range(n_classes):
        powers = slopes.descent[k, at:]
        for i in range(n_rows):
            powers[i] = bounded_exp(powers[i] - tops[i])
            totals[i] += powers[i]
    for i in range(n_rows):
        losses[i] = tops[i] - scores[i, labels[i]]
    for i in range(n_rows):
        losses[i] += log(totals[i])
        tops[i] = 1 / totals[i]
    for k in range(n_classes):
        shares = slopes.descent[k, at:]
        for i in range(n_rows):
            shares[i] *= tops[i]
    for k in range(n_classes):
        descent, curvature = slopes.descent[k, at:], slopes.curvature[k, at:]
        for i in range(n_rows):
            p = descent[i]
            descent[i], curvature[i] = 1 - p if labels[i] == k else -p, p * (1 - p)
    return wrong


@inner
def _working_response(descent: np.ndarray, curvature: np.ndarray, cover: np.ndarray) -> None:
    """Turn the slopes into LogitBoost's w = p(1 - p), raised to its limits, and z = (y* - p) / w."""
    for i in range(descent.size):
        least = abs(descent[i]) * (1 / _LARGEST_RESPONSE)
        least = least if least > _LEAST_CURVATURE else _LEAST_CURVATURE
        curvature[i] = weight = curvature[i] if curvature[i] > least else least
        descent[i] /= weight
    for i in range(descent.size if cover.size else 0):
        curvature[i] *= cover[i]


@kernel
def class_slopes(
    seat: int,
    kind: int,
    scores: np.ndarray,
    flat_scores: np.ndarray,
    all_labels: np.ndarray,
    all_cover: np.ndarray,
    slopes: Slopes,
) -> None:
    n_tasks, n_outputs = slopes.sums.shape[1], scores.shape[1]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        start, stop = task * _STRETCH_ROWS, (task + 1) * _STRETCH_ROWS
        labels, cover, losses = all_labels[start:], all_cover[start:], slopes.losses[start:stop]
        if n_outputs > 1:
            wrong = _multinomial(scores[start:stop], labels, cover, slopes, start)
        else:
            own = flat_scores[start:]
            for i in range(losses.size):
                losses[i] = 1.0 if (own[i] > 0) != (labels[i] != 0) else 0.0
            wrong = _weighted_sum(losses, cover)
            if kind == EXPONENTIAL:
                _exponential(own, labels, slopes.descent[0, start:], slopes.curvature[0, start:], losses)
            else:
                _binomial(own, labels, slopes.descent[0, start:], slopes.curvature[0, start:], losses)
        for k in range(n_outputs if kind == WORKING_RESPONSE else 0):
            _working_response(slopes.descent[k, start:stop], slopes.curvature[k, start:], cover)
        slopes.sums[0, task], slopes.sums[1, task] = _weighted_sum(losses, cover), wrong
        task = next_task(seat, task, n_tasks)


@kernel
def residual_slopes(
    seat: int,
    delta: float,
    under: float,
    over: float,
    shrink: float,
    all_scores: np.ndarray,
    all_targets: np.ndarray,
    all_cover: np.ndarray,
    slopes: Slopes,
) -> None:
    """Huber's loss of r = (y - F) · shrink, which is r²/2 where `delta` is infinite. If `under` is not 0,
    the pinball loss instead: its slope is `under` where F is too low, and `over` where it is too high."""
    n_tasks = slopes.sums.shape[1]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        start = task * _STRETCH_ROWS
        scores, targets = all_scores[start:], all_targets[start:]
        descent, residuals = slopes.descent[0, start:], slopes.curvature[0, start:]
        losses = slopes.losses[start : start + _STRETCH_ROWS]
        for i in range(losses.size):
            residuals[i] = r = targets[i] * shrink - scores[i] * shrink
            if under:
                descent[i] = 1.0 if r >= 0 else -1.0  # it splits as the slopes do, and its sums are exact
                losses[i] = r * (under if r >= 0 else -over)
            else:
                descent[i] = slope = clip(r, delta)
                losses[i] = slope * (r - slope / 2)
        slopes.sums[0, task], slopes.sums[1, task] = _weighted_sum(losses, all_cover[start:]), 0.0
        task = next_task(seat, task, n_tasks)
