"""LogitBoost (Friedman, Hastie and Tibshirani 2000, algorithms 3 and 6): Newton's method on the log loss.

    p = softmax(F), and y* = 1 for the row's own class, else 0
    w = p(1 - p), and z = (y* - p) / w
    f = the weighted least-squares fit to z, for each class
    F += rate · (K - 1)/K · f

Two classes have one score, the log-odds, which gets rate · f: twice the paper's F, and the same model.
The paper also subtracts the classes' mean f, which changes no probability.

It advises w ≥ 2ε and |z| ≤ 4. Both are met by raising w, so that w · z stays the gradient. Clipping z alone
would leave the rows that are most wrong with no weight, and their loss would grow without end.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from upweight.boosting.leaves import add_steps
from upweight.boosting.loop import Round
from upweight.boosting.newton import Loss, Stagewise
from upweight.boosting.replay import revisit
from upweight.boosting.slopes import WORKING_RESPONSE, Slopes, fill_class_slopes
from upweight.compiled.jit import kernel
from upweight.learners.foreign import ForeignLearner
from upweight.model.ensemble import count_outputs
from upweight.model.foreign import ForeignVoter
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


@dataclass(frozen=True)
class _WorkingResponse(Loss):
    n_outputs: int
    weighs_rows = True

    def baseline(self, rows: Rows) -> np.ndarray:
        return np.zeros(self.n_outputs)

    def fill(self, seat: int, rows: MemoryRows, slopes: Slopes) -> None:
        fill_class_slopes(seat, WORKING_RESPONSE, rows, slopes)

    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        return sums[:, 1] / sums[:, 0]  # w is never 0


class Logit(Stagewise):
    """`rows` hold the labels, with `n_classes=0`: the learner is a regressor."""

    def __init__(self, rows: Rows, learner: Any, n_classes: int, rate: float) -> None:
        super().__init__(rows, learner, _WorkingResponse(count_outputs(n_classes)), rate)

    def step(self, seed: int) -> Round:
        """A round's error is Σ w(z - f)² / Σ wz²: the share that its learners leave unexplained."""
        self._unexplained = self._total = np.float64(0)
        members, weight, _, log_z, reason = super().step(seed)
        return Round(members, weight, max(0.0, self._unexplained / self._total), log_z, reason)

    def _fit_member(self, output: int, seed: int) -> Any:
        if isinstance(self._learner, ForeignLearner):
            return self._fit_foreign(output, seed)
        member = super()._fit_member(output, seed)
        self._add_squares(*_leaf_squares(member.sums))
        return member

    def _add_squares(self, unexplained: float, total: float) -> None:
        self._unexplained += unexplained
        self._total += total

    def _fit_foreign(self, output: int, seed: int) -> ForeignVoter:
        voter, weight = self._learner.train(seed), self._step_size
        predicted = revisit(self._rows, voter)[1][:, 0]
        self._add_squares(*self._rows.total(_row_squares, predicted))
        self._rows.each(add_steps, output, weight * predicted)
        return voter._replace(weight=weight, column=output)


@kernel
def _leaf_squares(sums: np.ndarray) -> tuple[float, float]:
    unexplained = total = 0.0
    for leaf in range(len(sums)):
        total += sums[leaf, 2]
        unexplained += sums[leaf, 2] - sums[leaf, 1] * (sums[leaf, 1] / sums[leaf, 0])
    return unexplained, total


def _row_squares(rows: MemoryRows, predicted: np.ndarray) -> np.ndarray:
    weights, responses = rows.sample.weights, rows.sample.targets
    return np.array([weights @ (responses - predicted) ** 2, weights @ responses**2])
