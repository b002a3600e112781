"""Rounds that see a random part of the rows: a share of them, or as many of each class (RUSBoost)."""

import numpy as np

from upweight.boosting.loop import Booster, Round
from upweight.boosting.seeds import seed_of_attempt
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

_MOST_DRAWS = 10


def bag_shares(rows: Rows, subsample: float | str, n_classes: int) -> np.ndarray:
    """The one share of the rows that a bag takes; or, for "balanced", the share of each class."""
    if not isinstance(subsample, str):
        return np.array([subsample], float)
    counts = rows.total(_class_counts, n_classes)
    rarest = counts[counts > 0].min()
    return rarest / np.maximum(counts, rarest)


class Sampling:
    """Chooses a bag before each round. A dropped round is drawn again, and at last tried on all rows.

    A share of 1 only tries again, which suits a learner that draws its own resample.
    """

    def __init__(self, booster: Booster, rows: Rows, subsample: float | str, n_classes: int) -> None:
        self._booster, self._rows, self.baseline = booster, rows, booster.baseline
        self._shares = bag_shares(rows, subsample, n_classes)

    def step(self, seed: int) -> Round:
        for attempt in range(_MOST_DRAWS + 1):
            own_seed = seed_of_attempt(seed, attempt)
            if attempt == _MOST_DRAWS:
                self._rows.each(MemoryRows.choose_bag, None)
            elif self._shares.min() < 1:
                self._rows.each(_draw_bag, own_seed, self._shares)
            latest = self._booster.step(own_seed)
            if latest.members:
                break
        return latest

    def replay(self, finished: Round) -> str | None:
        return self._booster.replay(finished)


def _class_counts(rows: MemoryRows, n_classes: int) -> np.ndarray:
    return np.bincount(rows.y, minlength=n_classes)


def _draw_bag(rows: MemoryRows, seed: int, shares: np.ndarray) -> None:
    """Draw without replacement: one share of all the rows, or a share of each class."""
    random, chosen = rows.random(seed), np.zeros(rows.n_rows, bool)
    for k, share in enumerate(shares):
        stratum = np.flatnonzero(rows.y == k) if len(shares) > 1 else np.arange(rows.n_rows)
        size = min(len(stratum), max(1, round(share * len(stratum))))
        chosen[random.choice(stratum, size, replace=False, shuffle=False)] = True
    rows.choose_bag(np.flatnonzero(chosen))
