"""LogitBoost (Friedman, Hastie and Tibshirani 2000, algorithms 3 and 6): Newton's method on the log loss.

    p = softmax(F), and y* = 1 for the row's own class, else 0
    w = p(1 - p), and z = (y* - p) / w; as the paper advises, w ≥ 2ε and |z| ≤ 4
    f = the weighted least-squares fit to z, for each class
    F += rate · (K - 1)/K · f

Two classes have one score, the log-odds, which gets rate · f: twice the paper's F, and the same model.
The paper also subtracts the classes' mean f, which changes no probability.
"""

from dataclasses import dataclass

import numpy as np

from upweight.boosting.loop import Round
from upweight.boosting.newton import Loss, Stagewise, newton_steps
from upweight.boosting.slopes import WORKING_RESPONSE, Slopes, class_slopes
from upweight.learners.protocol import Learner
from upweight.model.ensemble import count_outputs
from upweight.rows.protocol import Rows


@dataclass(frozen=True)
class _WorkingResponse(Loss):
    n_outputs: int
    weighs_rows = True

    def baseline(self, rows: Rows) -> np.ndarray:
        return np.zeros(self.n_outputs)

    def fill(self, seat: int, scores: np.ndarray, y: np.ndarray, cover: np.ndarray, slopes: Slopes) -> None:
        class_slopes(seat, WORKING_RESPONSE, scores, scores.ravel(), y, cover, slopes)

    def steps(self, rows: Rows, output: int, sums: np.ndarray) -> np.ndarray:
        return newton_steps(sums[:, 1], sums[:, 0], self.n_outputs)


class Logit(Stagewise):
    """`rows` hold the labels, with `n_classes=0`: the learner is a regressor."""

    def __init__(self, rows: Rows, learner: Learner, n_classes: int, rate: float) -> None:
        super().__init__(rows, learner, _WorkingResponse(count_outputs(n_classes)), rate)

    def step(self, seed: int) -> Round:
        """A round's error is the share of Σ wz² that its trees leave unexplained."""
        latest, explained, total = super().step(seed), 0.0, 0.0
        for member in latest.members:
            weights, firsts, seconds = member.sums.T
            explained, total = explained + firsts @ (firsts / weights), total + seconds.sum()
        return latest._replace(error=max(0.0, 1 - explained / total))
