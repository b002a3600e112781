"""Real AdaBoost (Friedman, Hastie and Tibshirani 2000, algorithm 2), and SAMME.R (Zhu et al. 2006).

    p = the weighted share of each class in the leaf
    h = rate · (ln p - the classes' mean of ln p)

With two classes h is the log-odds, twice the paper's f. Each class in a leaf gets ε = 1 / (K·n) more weight,
as Schapire and Singer advise, so that a pure leaf's vote is finite.
"""

import math
from typing import Any

import numpy as np

from upweight.boosting.rated import Rated
from upweight.compiled.jit import kernel
from upweight.model.foreign import LOG_PROBABILITIES, ForeignVoter
from upweight.rows.protocol import Rows


@kernel
def log_shares(masses: np.ndarray, smoothing: float, rate: float, votes: np.ndarray) -> None:
    n_classes = masses.shape[1]
    for leaf in range(len(masses)):
        if n_classes == 2:
            votes[leaf, 0] = rate * math.log((masses[leaf, 1] + smoothing) / (masses[leaf, 0] + smoothing))
            continue
        mean = 0.0
        for k in range(n_classes):
            votes[leaf, k] = rate * math.log(masses[leaf, k] + smoothing)
            mean += votes[leaf, k] / n_classes
        for k in range(n_classes):
            votes[leaf, k] -= mean


class Real(Rated):
    """`shares` are those of the rows, or of each class, that a bag takes; None if there are no bags.

    A leaf that is pure in the bag may hold heavy rows outside it, which a loud vote would wreck. So the bag
    shapes the tree, and the votes come from the masses that a bag has on average.
    """

    def __init__(
        self, rows: Rows, learner: Any, n_classes: int, rate: float, shares: np.ndarray | None = None
    ) -> None:
        super().__init__(rows, learner, n_classes, rate, shares is not None)
        self._smoothing, self._shares = 1 / (n_classes * self._total), shares

    def evidence(self, seen: np.ndarray, masses: np.ndarray) -> np.ndarray:
        return seen if self._shares is None else masses * self._shares / (masses * self._shares).sum()

    def leaf_votes(self, masses: np.ndarray) -> np.ndarray:
        votes = np.empty((len(masses), len(self.baseline)))
        log_shares(masses, self._smoothing, self._rate, votes)
        return votes

    def foreign_vote(self, voter: ForeignVoter) -> ForeignVoter:
        return voter._replace(reading=LOG_PROBABILITIES, weight=self._rate, smoothing=self._smoothing)
