"""Forward stagewise fitting, which LogitBoost and gradient boosting share. Each round, for each score:

fit a regression tree to the loss's slopes at the current scores
give each leaf the step that lowers the loss of its rows: Newton's, where the loss is smooth
add rate · step to the scores
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from upweight.boosting.leaves import add_steps
from upweight.boosting.loop import Round
from upweight.boosting.replay import revisit
from upweight.boosting.seeds import seed_of_output
from upweight.boosting.slopes import Slopes
from upweight.model.forest import VotingTree
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

DIVERGED = "diverged"
_RUNAWAY = 1e12  # times the first loss
_TINY = float(np.finfo(float).tiny)


class Loss(ABC):
    """It travels to the shards, so it never changes."""

    weighs_rows = False  # whether the trees take the curvature as their weights

    @abstractmethod
    def baseline(self, rows: Rows) -> np.ndarray:
        """The scores before the first round."""

    @abstractmethod
    def fill(self, seat: int, rows: MemoryRows, slopes: Slopes) -> None:
        """Write each row's loss and slopes."""

    @abstractmethod
    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        """Each leaf's step, given the tree's sums of w, wy and wy²."""

    def for_round(self, rows: Rows) -> "Loss":
        """The loss that the next round lowers, if it depends on the residuals."""
        return self


class Stagewise:
    """`rows` have `n_classes=0`, whatever their `y` is: the learner is a regressor."""

    def __init__(self, rows: Rows, learner: Any, loss: Loss, rate: float) -> None:
        self._rows, self._learner, self.loss, self._rate = rows, learner, loss, rate
        self._weight = rows.total(MemoryRows.user_weight)
        self.baseline = loss.baseline(rows)
        n_outputs = len(self.baseline)  # K scores that move at once each take (K - 1)/K of their own step
        self._step_size = rate * (n_outputs - 1) / n_outputs if n_outputs > 1 else rate
        rows.each(MemoryRows.start_scores, self.baseline)
        self._measure()
        self._first_loss = self._last_loss = rows.total(total_loss) / self._weight

    def step(self, seed: int) -> Round:
        """A round's error is the mean loss after it."""
        before, members = self._last_loss, []
        self._open_round()
        for output in range(len(self.baseline)):
            self._rows.each(_aim, output, self.loss.weighs_rows)
            members.append(self._fit_member(output, seed_of_output(seed, output)))
        reason = self._close_round()
        log_z = math.log(self._last_loss + _TINY) - math.log(before + _TINY)
        return Round(members, self._rate, self._last_loss, log_z, reason)

    def replay(self, finished: Round) -> str | None:
        self._measure()  # the scores may have been started afresh
        self._open_round()
        for output, member in enumerate(finished.members):
            self._rows.each(add_steps, output, revisit(self._rows, member)[1][:, 0])
        return self._close_round()

    def _fit_member(self, output: int, seed: int) -> Any:
        tree, sums, _ = self._learner.fit(seed)
        steps = self._step_size * self.loss.steps(self._rows, output, sums)
        self._rows.each(add_steps, output, steps)
        columns = np.empty(len(steps), np.int32)
        columns.fill(output)
        return VotingTree(tree, columns, steps[:, None], sums)

    def _open_round(self) -> None:
        if (loss := self.loss.for_round(self._rows)) is not self.loss:
            self.loss = loss
            self._measure()

    def _close_round(self) -> str | None:
        self._measure()
        self._rows.each(_note_wrong)
        self._last_loss = self._rows.total(total_loss) / self._weight
        if not math.isfinite(self._last_loss):
            raise ValueError("The predictions overflow. Lower learning_rate, or scale the target down.")
        return DIVERGED if 0 < _RUNAWAY * self._first_loss < self._last_loss else None

    def _measure(self) -> None:
        self._rows.each(measure, self.loss)


def slopes_of(rows: MemoryRows) -> Slopes:
    return rows.notes["slopes"]


def measure(rows: MemoryRows, loss: Loss) -> None:
    """Bring the rows' losses and slopes up to date with their scores."""
    if "slopes" not in rows.notes:
        rows.notes["slopes"] = Slopes.empty(*rows.scores.shape)
    loss.fill(rows.team.seat(1.2 * rows.scores.size), rows, slopes_of(rows))


def total_loss(rows: MemoryRows) -> float:
    return float(sum(slopes_of(rows).sums[0].tolist()))  # few, and NumPy is slow to start


def _aim(rows: MemoryRows, output: int, weighs_rows: bool) -> None:
    slopes = slopes_of(rows)
    weights = slopes.curvature[output] if weighs_rows else rows.sample.weights
    rows.sample = rows.sample._replace(targets=slopes.descent[output], weights=weights)
    rows.refresh()


def _note_wrong(rows: MemoryRows) -> None:
    rows.wrong.append(sum(slopes_of(rows).sums[1].tolist()))
