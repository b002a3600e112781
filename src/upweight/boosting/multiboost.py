"""MultiBoosting (Webb 2000): AdaBoost in floor(sqrt(T)) sub-committees, which all join in one vote.

The first starts from the user's weights. Each later one starts from wagging weights: the user's, multiplied
by Exponential(1) draws. A learner that is flawless, or no better than chance, also forces such a restart.
"""

import math

import numpy as np

from upweight.boosting.discrete import Discrete
from upweight.boosting.loop import Round
from upweight.boosting.seeds import seed_of_attempt
from upweight.learners.protocol import Learner
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows
from upweight.rows.updates import LIGHTEST

_MOST_RETRIES = 25


def committee_starts(n_members: int) -> set[int]:
    """The first member of each sub-committee after the first."""
    n_committees = math.isqrt(n_members)
    return {math.ceil(k * n_members / n_committees) for k in range(1, n_committees)}


class MultiBoost(Discrete):
    def __init__(self, rows: Rows, learner: Learner, n_classes: int, rate: float, n_members: int) -> None:
        super().__init__(rows, learner, n_classes, rate)
        self._starts, self._n_fitted, self._was_flawless = committee_starts(n_members), 0, False

    def step(self, seed: int) -> Round:
        for attempt in range(_MOST_RETRIES + 1):
            own_seed = seed_of_attempt(seed, attempt)
            if attempt or self._was_flawless or self._n_fitted in self._starts:
                self._rows.each(_wag, own_seed, self._rows.total(_wagged_total, own_seed))
            latest = super().step(own_seed)
            if latest.members:
                self._n_fitted, self._was_flawless = self._n_fitted + 1, latest.error == 0
                return latest._replace(log_z=0.0, stop_reason=None)  # across restarts, no one loss is falling
        return latest

    def _flawless_vote(self) -> float:
        return self._rate * math.log(1e10)


def _wagged(rows: MemoryRows, seed: int) -> np.ndarray:
    # A stream of its own, since a learner may draw a resample from the same seed.
    draws = rows.random(seed).spawn(1)[0].standard_exponential(rows.n_rows)
    return draws * rows.sample.cover if rows.sample.cover.size else draws


def _wagged_total(rows: MemoryRows, seed: int) -> float:
    return float(_wagged(rows, seed).sum())


def _wag(rows: MemoryRows, seed: int, total: float) -> None:
    np.maximum(_wagged(rows, seed) / total, LIGHTEST, out=rows.sample.weights)
    rows.refresh()
