"""AdaBoost.R2 (Drucker 1997).

    fit the learner to a bootstrap drawn by the weights
    L = |residual| / the largest |residual|; or L², or 1 - exp(-L)
    e = Σ w·L, which must stay below 1/2
    alpha = rate · ln((1 - e) / e), and w *= exp(alpha · L)

The model predicts the members' median, weighted by alpha.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from upweight.boosting.bootstrap import bootstrap_for
from upweight.boosting.loop import NO_BETTER_THAN_CHANCE, PERFECT_FIT, Round
from upweight.boosting.questions import farthest_target
from upweight.boosting.replay import revisit
from upweight.compiled.jit import kernel
from upweight.learners.foreign import ForeignLearner
from upweight.model.forest import VotingTree
from upweight.model.running_median import RunningMedian
from upweight.rows.answers import Largest
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows
from upweight.rows.updates import LIGHTEST

LOSSES: dict[str, Callable[[Any], Any]] = {
    "linear": lambda share: share,
    "square": np.square,
    "exponential": lambda share: 1 - np.exp(-share),
}
_LARGEST_TARGET = 1e140  # sums of squares must stay finite
_WATCHED_ROWS = 1000  # a running median keeps each member's prediction for each row


class R2:
    """`rows` hold numeric targets. Each bootstrap has `share` times as many draws as there are rows."""

    def __init__(
        self, rows: Rows, learner: Any, loss: str, rate: float, seed: int, share: float = 1.0
    ) -> None:
        self._rows, self._learner, self._loss, self._rate = rows, learner, loss, rate
        self._worst_loss = float(LOSSES[loss](1.0))
        self.baseline, self._votes_cast, total = np.zeros(1), 0.0, rows.total(MemoryRows.user_weight)
        size = rows.total(farthest_target, 0.0)
        if size > _LARGEST_TARGET:
            raise ValueError(f"y holds a value of size {size:.3g}, and the limit is {_LARGEST_TARGET:g}")
        mean = rows.total(_target_sum) / total
        spread = rows.total(farthest_target, mean)
        self._offset = (
            float(mean) if abs(mean) > 8 * spread else 0.0
        )  # rounding would drown the splits' gains
        self._unit = float(spread) if 0 < spread < 1 / _LARGEST_TARGET else 1.0  # or its squares would vanish
        self._rounding = 1e-13 * spread + 4 * LIGHTEST * size
        n_seeds = len(learner.template.seed_names) if isinstance(learner, ForeignLearner) else 1
        self._bootstrap = bootstrap_for(rows, share, seed, n_seeds)
        rows.each(
            _start, total, self._offset, self._unit, min(1.0, _WATCHED_ROWS / rows.total(MemoryRows.count))
        )

    def step(self, seed: int) -> Round:
        member, predictions = self._learn(seed)
        error = self._judge(predictions)
        if error >= 0.5 and self._votes_cast:
            return Round((), 0.0, error, 0.0, NO_BETTER_THAN_CHANCE)
        # A flawless learner outvotes all others, and a poor first one is all that there is.
        alpha = self._rate * math.log((1 - error) / error) if 0 < error < 0.5 else 1 + self._votes_cast
        return Round((member,), alpha, error, 0.0, self._update(error, alpha))

    def replay(self, finished: Round) -> str | None:
        self._bootstrap.skip()
        reason = self._update(self._judge(revisit(self._rows, finished.members[0])[1][:, 0]), finished.weight)
        return reason if reason == PERFECT_FIT or finished.error >= 0.5 else None

    def _learn(self, seed: int) -> tuple[Any, np.ndarray]:
        """A member, and each leaf's prediction."""
        if isinstance(self._learner, ForeignLearner):
            voter = self._learner.train_on(*self._bootstrap.draw(seed))
            return voter, revisit(self._rows, voter)[1][:, 0]
        self._bootstrap.draw(seed)
        tree, sums, _ = self._learner.fit(seed)
        means = np.empty(len(sums))
        _restore_units(sums, self._offset, self._unit, means)
        return VotingTree(tree, np.zeros(len(means), np.int32), means[:, None], sums), means

    def _judge(self, predictions: np.ndarray) -> float:
        self._rows.each(_find_residuals, predictions)
        largest = self._rows.total(_largest_residual)
        exact = largest <= self._rounding
        self._rows.each(_find_losses, self._loss, math.inf if exact else float(largest))
        return float(self._rows.total(_mean_loss))

    def _update(self, error: float, alpha: float) -> str | None:
        self._votes_cast += alpha
        self._rows.each(_watch, alpha)
        if error == 0:
            return PERFECT_FIT
        self._rows.each(_reweight, alpha, self._worst_loss)
        self._rows.each(_share_out, self._rows.total(_total_weight))
        return NO_BETTER_THAN_CHANCE if error >= 0.5 else None


def training_errors(rows: Rows) -> np.ndarray:
    """The median's mean squared error after each round, on a random part of the rows if there are many."""
    sums = rows.total(_watched_sums)
    return sums[1:] / sums[0]


@kernel
def _restore_units(sums: np.ndarray, offset: float, unit: float, means: np.ndarray) -> None:
    """From the leaves' sums of w, wz and wz², where y = offset + unit · z, to those of y and its mean."""
    for leaf in range(len(sums)):
        weight, first = sums[leaf, 0], sums[leaf, 1] * unit
        means[leaf] = offset + first / weight
        sums[leaf, 1] = first + offset * weight
        sums[leaf, 2] = sums[leaf, 2] * (unit * unit) + offset * (2 * first + offset * weight)


def _target_sum(rows: MemoryRows) -> float:
    return rows.weigh(rows.y)


def _start(rows: MemoryRows, total: float, offset: float, unit: float, watched_share: float) -> None:
    rows.share_out(total)
    rows.sample.targets[:] = (rows.y - offset) / unit
    weights = rows.sample.weights.copy()
    watched = np.sort(
        rows.random(0).choice(rows.n_rows, math.ceil(watched_share * rows.n_rows), replace=False)
    )
    rows.notes.update(
        weights=weights,
        losses=np.empty(rows.n_rows),
        watched=(watched, rows.y[watched], weights[watched], RunningMedian(len(watched))),
        watched_sums=[weights[watched].sum()],
    )


def _find_residuals(rows: MemoryRows, predictions: np.ndarray) -> None:
    rows.notes["said"] = said = rows.by_leaf(predictions)
    losses = rows.notes["losses"]
    np.abs(np.subtract(said, rows.y, out=losses), out=losses)


def _largest_residual(rows: MemoryRows) -> Largest:
    return Largest(rows.notes["losses"].max(initial=0))


def _find_losses(rows: MemoryRows, loss: str, largest: float) -> None:
    rows.notes["losses"] /= largest
    rows.notes["losses"] = LOSSES[loss](rows.notes["losses"])


def _mean_loss(rows: MemoryRows) -> float:
    return float(np.einsum("i,i", rows.notes["weights"], rows.notes["losses"]))  # BLAS sums vary by threads


def _reweight(rows: MemoryRows, alpha: float, worst: float) -> None:
    """Measured from the worst loss, no factor overflows, and not all of them vanish."""
    losses = rows.notes["losses"]
    losses -= worst
    losses *= alpha
    rows.notes["weights"] *= np.exp(losses, out=losses)


def _total_weight(rows: MemoryRows) -> float:
    return float(rows.notes["weights"].sum())


def _share_out(rows: MemoryRows, total: float) -> None:
    weights = rows.notes["weights"]
    np.maximum(np.multiply(weights, 1 / total, out=weights), LIGHTEST, out=weights)


def _watch(rows: MemoryRows, alpha: float) -> None:
    watched, y, weights, median = rows.notes["watched"]
    residuals = median.add(rows.notes["said"][watched], alpha)[:, 0] - y
    rows.notes["watched_sums"].append(np.einsum("i,i,i", weights, residuals, residuals))


def _watched_sums(rows: MemoryRows) -> np.ndarray:
    return np.array(rows.notes["watched_sums"])
