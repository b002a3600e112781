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
from sklearn.base import is_regressor

from upweight.boosting.leaves import add_steps
from upweight.boosting.loop import Round
from upweight.boosting.newton import Loss, Stagewise, newton_steps, share_of_step
from upweight.boosting.replay import revisit
from upweight.boosting.slopes import WORKING_RESPONSE, Slopes, class_slopes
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
        scores, sample = rows.scores, rows.sample
        class_slopes(seat, WORKING_RESPONSE, scores, scores.ravel(), sample.labels, sample.cover, slopes)

    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        return newton_steps(sums[:, 1], sums[:, 0], self.n_outputs)


class Logit(Stagewise):
    """`rows` hold the labels, with `n_classes=0`: the learner is a regressor."""

    def __init__(self, rows: Rows, learner: Any, n_classes: int, rate: float) -> None:
        if isinstance(learner, ForeignLearner) and not is_regressor(learner.estimator):
            raise ValueError(f"LogitBoost fits a regressor each round, and {learner.estimator!r} is not one")
        super().__init__(rows, learner, _WorkingResponse(count_outputs(n_classes)), rate)

    def step(self, seed: int) -> Round:
        """A round's error is Σ w(z - f)² / Σ wz²: the share that its learners leave unexplained."""
        self._squares = np.zeros(2)
        return super().step(seed)._replace(error=max(0.0, self._squares[0] / self._squares[1]))

    def _fit_member(self, output: int, seed: int) -> Any:
        if isinstance(self._learner, ForeignLearner):
            return self._fit_foreign(output, seed)
        member = super()._fit_member(output, seed)
        weights, firsts, seconds = member.sums.T
        total = seconds.sum()
        self._squares += total - firsts @ (firsts / weights), total
        return member

    def _fit_foreign(self, output: int, seed: int) -> ForeignVoter:
        voter, weight = self._learner.train(seed), self._rate * share_of_step(len(self.baseline))
        predicted = revisit(self._rows, voter)[1][:, 0]
        self._squares += self._rows.total(_squares, predicted)
        self._rows.each(add_steps, output, weight * predicted)
        return voter._replace(weight=weight, column=output)


def _squares(rows: MemoryRows, predicted: np.ndarray) -> np.ndarray:
    weights, responses = rows.sample.weights, rows.sample.targets
    return np.array([weights @ (responses - predicted) ** 2, weights @ responses**2])
