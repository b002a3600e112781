"""Forward stagewise fitting, which LogitBoost and gradient boosting share. Each round, for each score:

fit a regression tree to the loss's slopes at the current scores
give each leaf the step that lowers the loss of its rows: Newton's, where the loss is smooth
add rate · step to the scores
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from upweight.boosting.leaves import add_steps
from upweight.boosting.loop import Round
from upweight.boosting.slopes import Slopes
from upweight.learners.protocol import Learner
from upweight.model.forest import VotingTree
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

DIVERGED = "diverged"
_RUNAWAY = 1e12  # times the first loss
_EPSILON, _TINY = float(np.finfo(float).eps), float(np.finfo(float).tiny)
_OUTPUT_SEEDS = 0x9E3779B97F4A7C15  # spreads the seeds of one round's trees


def newton_steps(descent: np.ndarray, curvature: np.ndarray, n_outputs: int) -> np.ndarray:
    """Σ descent / Σ curvature for each leaf. K scores that move at once each take (K - 1)/K of it."""
    steps = descent / np.maximum(curvature, _EPSILON * np.abs(descent) + _TINY)
    return steps if n_outputs == 1 else steps * ((n_outputs - 1) / n_outputs)


class Loss(ABC):
    """It travels to the shards, so it never changes."""

    weighs_rows = False  # whether the trees take the curvature as their weights

    @abstractmethod
    def baseline(self, rows: Rows) -> np.ndarray:
        """The scores before the first round."""

    @abstractmethod
    def fill(self, seat: int, scores: np.ndarray, y: np.ndarray, cover: np.ndarray, slopes: Slopes) -> None:
        """Write each row's loss and slopes."""

    @abstractmethod
    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        """Each leaf's step, given the tree's sums of w, wy and wy²."""

    def for_round(self, rows: Rows) -> "Loss":
        """The loss that the next round lowers, if it depends on the residuals."""
        return self


class Stagewise:
    """`rows` have `n_classes=0`. They hold labels, or else targets in the note "y"."""

    def __init__(self, rows: Rows, learner: Learner, loss: Loss, rate: float) -> None:
        self._rows, self._learner, self.loss, self._rate = rows, learner, loss, rate
        self._weight = rows.total(MemoryRows.user_weight)
        self.baseline = loss.baseline(rows)
        rows.each(_start, self.baseline)
        rows.each(_measure, loss)
        self._first_loss = self._last_loss = rows.total(_total_loss) / self._weight

    def step(self, seed: int) -> Round:
        rows, members = self._rows, []
        if (loss := self.loss.for_round(rows)) is not self.loss:
            self.loss = loss
            rows.each(_measure, loss)
        for output in range(len(self.baseline)):
            rows.each(_aim, output, loss.weighs_rows)
            tree, sums, _ = self._learner.fit((seed + output * _OUTPUT_SEEDS) % 2**63)
            steps = self._rate * loss.steps(rows, output, sums)
            rows.each(add_steps, output, steps)
            members.append(VotingTree(tree, np.full(len(steps), output, np.int32), steps[:, None], sums))
        rows.each(_finish_round, loss)
        before, after = self._last_loss, rows.total(_total_loss) / self._weight
        self._last_loss, log_z = after, math.log(after + _TINY) - math.log(before + _TINY)
        reason = None if after <= _RUNAWAY * self._first_loss else DIVERGED
        return Round(members, self._rate, after, log_z, reason)


def slopes_of(rows: MemoryRows) -> Slopes:
    return rows.notes["slopes"]


def _start(rows: MemoryRows, baseline: np.ndarray) -> None:
    rows.start_scores(baseline)
    rows.notes["slopes"] = Slopes.empty(rows.n_rows, len(baseline))


def _measure(rows: MemoryRows, loss: Loss) -> None:
    seat, y = rows.team.seat(1.2 * rows.scores.size), rows.notes.get("y", rows.sample.labels)
    loss.fill(seat, rows.scores, y, rows.sample.cover, slopes_of(rows))


def _aim(rows: MemoryRows, output: int, weighs_rows: bool) -> None:
    slopes = slopes_of(rows)
    weights = slopes.curvature[output] if weighs_rows else rows.sample.weights
    rows.sample = rows.sample._replace(targets=slopes.descent[output], weights=weights)
    rows.refresh()


def _finish_round(rows: MemoryRows, loss: Loss) -> None:
    _measure(rows, loss)
    rows.wrong.append(float(slopes_of(rows).sums[1].sum()))


def _total_loss(rows: MemoryRows) -> float:
    return float(slopes_of(rows).sums[0].sum())
