"""What Real and Gentle AdaBoost share: each leaf gives a real-valued vote h (Schapire and Singer 1999).

two classes:  h is a log-odds, and w *= exp(-y·h/2) for y = ±1
more:         h has an entry for each class, summing to 0, and w *= exp(-h[y])
"""

import math
from typing import Any, NamedTuple

import numpy as np

from upweight.boosting.loop import NO_BETTER_THAN_CHANCE, PERFECT_FIT, Round
from upweight.boosting.replay import revisit
from upweight.compiled.jit import inlined, kernel
from upweight.learners.foreign import ForeignLearner
from upweight.model.ensemble import count_outputs
from upweight.model.foreign import ForeignVoter
from upweight.model.forest import VotingTree
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

SILENT = 1e-12  # a vote this small, at a rate of 1, is rounding


class Outcome(NamedTuple):
    log_z: float
    error: float  # the weight of the rows that the votes alone would class wrongly
    loudest: float  # the largest vote


@inlined
def _exponent(votes: np.ndarray, leaf: int, k: int) -> float:
    return -votes[leaf, k] if votes.shape[1] > 1 else (0.5 - k) * votes[leaf, 0]


@kernel
def fill_factors(votes: np.ndarray, masses: np.ndarray, factors: np.ndarray) -> tuple[float, float, float]:
    """Write the factors that keep the total weight at 1, and return an Outcome's fields."""
    shift, wrong, loudest, z = -np.inf, 0.0, 0.0, 0.0
    for leaf in range(len(masses)):
        verdict = 0
        for k in range(masses.shape[1]):
            verdict = k if _exponent(votes, leaf, k) < _exponent(votes, leaf, verdict) else verdict
        for k in range(masses.shape[1]):
            loudest = max(loudest, abs(_exponent(votes, leaf, k)))
            if masses[leaf, k] > 0:
                shift = max(shift, _exponent(votes, leaf, k))  # taken out, so that nothing overflows
                wrong += masses[leaf, k] if k != verdict else 0.0
    for leaf in range(len(masses)):
        for k in range(masses.shape[1]):
            factors[leaf, k] = math.exp(min(0.0, _exponent(votes, leaf, k) - shift))
            z += masses[leaf, k] * factors[leaf, k]
    for leaf in range(len(masses)):
        for k in range(masses.shape[1]):
            factors[leaf, k] /= z
    return math.log(z) + shift, wrong, loudest


class Rated:
    """With `subsampled`, the learner sees a bag of the rows, and all of them are reweighted."""

    def __init__(
        self, rows: Rows, learner: Any, n_classes: int, rate: float, subsampled: bool = False
    ) -> None:
        self._rows, self._learner, self._rate, self._subsampled = rows, learner, rate, subsampled
        self._total = rows.total(MemoryRows.user_weight)
        self.baseline = np.zeros(count_outputs(n_classes))
        rows.each(MemoryRows.share_out, self._total)
        rows.each(MemoryRows.start_scores, self.baseline)

    def evidence(self, seen: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """What the votes rest on, given the mass of each class in each leaf: in the bag, and in all."""
        return seen

    def leaf_votes(self, masses: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def foreign_vote(self, voter: ForeignVoter) -> ForeignVoter:
        """The voter, set to give its vote."""
        raise NotImplementedError

    def step(self, seed: int) -> Round:
        member, columns, votes, masses = self._learn(seed, 0)
        outcome = self._reweight(votes, masses)
        if outcome.loudest <= SILENT * self._rate:  # so no weight has moved
            return Round((), 0.0, outcome.error, 0.0, NO_BETTER_THAN_CHANCE)
        self._rows.each(MemoryRows.vote, columns, votes)
        return Round((member,), 1.0, outcome.error, outcome.log_z, self._reason(outcome.error))

    def replay(self, finished: Round) -> str | None:
        columns, votes = revisit(self._rows, finished.members[0])
        outcome = self._reweight(votes, self._rows.total(MemoryRows.leaf_masses, len(votes)))
        self._rows.each(MemoryRows.vote, columns, votes)
        return self._reason(outcome.error)

    def _learn(self, seed: int, column: int) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
        """A member, and its leaves' columns, votes and masses."""
        rows = self._rows
        if isinstance(self._learner, ForeignLearner):
            voter = self.foreign_vote(self._learner.train(seed))._replace(column=column)
            columns, votes = revisit(rows, voter)
            return voter, columns, votes, rows.total(MemoryRows.leaf_masses, len(votes))
        tree, seen, _ = self._learner.fit(seed)
        masses = rows.total(MemoryRows.leaf_masses, len(seen)) if self._subsampled else seen
        seen = self.evidence(seen, masses)
        columns, votes = np.zeros(len(seen), np.int32), self.leaf_votes(seen)
        if column:
            columns += column
        return VotingTree(tree, columns, votes, seen), columns, votes, masses

    def _reweight(self, votes: np.ndarray, masses: np.ndarray) -> Outcome:
        factors = np.empty(masses.shape)
        outcome = Outcome(*fill_factors(votes, masses, factors))
        self._rows.each(MemoryRows.reweight, factors, masses)
        return outcome

    def _reason(self, error: float) -> str | None:
        """A flawless learner's vote is finite, so the fit ends only once the ensemble is flawless too."""
        return PERFECT_FIT if error == 0 and self._rows.total(MemoryRows.wrong_weights, -1)[0] == 0 else None
