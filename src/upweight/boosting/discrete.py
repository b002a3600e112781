"""Discrete AdaBoost (Freund and Schapire 1997), and SAMME (Zhu, Zou, Rosset and Hastie 2009).

    e = the weight of the rows that the learner gets wrong
    alpha = rate · (ln((1 - e) / e) + ln(K - 1))
    w *= exp(alpha) for those rows, and the predicted class gets alpha votes

For two classes this alpha is twice the textbook's, and gives the same model.
"""

import math

import numpy as np

from upweight.boosting.loop import NO_BETTER_THAN_CHANCE, PERFECT_FIT, Round
from upweight.boosting.replay import revisit
from upweight.compiled.jit import compact, kernel
from upweight.learners.protocol import Learner
from upweight.model.ensemble import count_outputs
from upweight.model.foreign import ForeignVoter
from upweight.model.forest import VotingTree
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

_ROUNDING = 1e-12


@kernel
@compact
def weighted_error(masses: np.ndarray, verdicts: np.ndarray, choose: bool) -> float:
    """With `choose`, first give each leaf its heaviest class; the lowest wins a tie."""
    wrong = total = 0.0
    for leaf in range(len(masses)):
        heaviest = 0
        for k in range(masses.shape[1]):
            heaviest = k if masses[leaf, k] > masses[leaf, heaviest] * (1 + _ROUNDING) else heaviest
        verdicts[leaf] = heaviest if choose else verdicts[leaf]
        for k in range(masses.shape[1]):
            total += masses[leaf, k]
            wrong += masses[leaf, k] if k != verdicts[leaf] else 0.0
    return wrong / total


@kernel
@compact
def fill_tables(
    verdicts: np.ndarray,
    alpha: float,
    if_right: float,
    if_wrong: float,
    votes: np.ndarray,
    factors: np.ndarray,
) -> None:
    """Write each leaf's vote and factors, and turn `verdicts` into score columns: two classes share one."""
    for leaf in range(len(verdicts)):
        for k in range(factors.shape[1]):
            factors[leaf, k] = if_right if k == verdicts[leaf] else if_wrong
        votes[leaf, 0] = alpha
        if factors.shape[1] == 2:
            votes[leaf, 0], verdicts[leaf] = alpha if verdicts[leaf] else -alpha, 0


class Discrete:
    """`shares` are those of the rows, or of each class, that a bag takes; None if there are no bags.

    A learner sees the bag, and is judged on all rows, each counted by its chance of being drawn. Judged by
    the plain weights, the votes would undo the balance of RUSBoost's bags.
    """

    def __init__(
        self, rows: Rows, learner: Learner, n_classes: int, rate: float, shares: np.ndarray | None = None
    ) -> None:
        self._rows, self._learner, self._n_classes, self._rate = rows, learner, n_classes, rate
        self._votes_cast, self._shares = 0.0, shares
        self.baseline = np.zeros(count_outputs(n_classes))
        rows.each(MemoryRows.share_out, rows.total(MemoryRows.user_weight))
        rows.each(MemoryRows.start_scores, self.baseline)

    def step(self, seed: int) -> Round:
        n_classes = self._n_classes
        tree, seen, given = self._learner.fit(seed)
        verdicts = np.empty(len(seen), np.int32) if given is None else given.astype(np.int32)
        masses, error = seen, weighted_error(seen, verdicts, given is None)
        plain_error = error
        if self._shares is not None:
            masses = self._rows.total(MemoryRows.leaf_masses, len(seen))
            plain_error, error = (weighted_error(masses * by, verdicts, False) for by in (1, self._shares))
        if error >= 1 - 1 / n_classes - _ROUNDING:
            return Round((), 0.0, error, 0.0, NO_BETTER_THAN_CHANCE)
        if error == 0:
            alpha = self._flawless_vote()
        else:
            alpha = self._rate * (math.log((1 - error) / error) + math.log(n_classes - 1))
        votes, log_z = self._update(verdicts, masses, plain_error, alpha)
        member = (
            tree._replace(weight=alpha)
            if isinstance(tree, ForeignVoter)
            else VotingTree(tree, verdicts, votes, seen)
        )
        return Round((member,), alpha, error, log_z, None if error else PERFECT_FIT)

    def replay(self, finished: Round) -> str | None:
        columns, votes = revisit(self._rows, finished.members[0])
        if self._n_classes == 2:
            verdicts = (votes[:, 0] > 0).astype(np.int32)
        else:
            verdicts = columns + votes.argmax(axis=1).astype(np.int32)
        masses = self._rows.total(MemoryRows.leaf_masses, len(verdicts))
        error = weighted_error(masses, verdicts, False)
        self._update(verdicts, masses, error, finished.weight)
        return None if error else PERFECT_FIT

    def _flawless_vote(self) -> float:
        """It is infinite in theory; this much outvotes all others."""
        return 1 + self._votes_cast

    def _update(
        self, verdicts: np.ndarray, masses: np.ndarray, error: float, alpha: float
    ) -> tuple[np.ndarray, float]:
        """Reweight the rows, and cast the votes. Returns the leaves' votes, and ln Z."""
        shrink = math.exp(-alpha) if error else 1.0  # shrinking the right rows instead cannot overflow
        z = error + (1 - error) * shrink
        self._votes_cast += alpha
        votes, factors = np.empty((len(masses), 1)), np.empty(masses.shape)
        fill_tables(verdicts, alpha, shrink / z, 1 / z, votes, factors)
        self._rows.each(MemoryRows.reweight, factors, masses)
        self._rows.each(MemoryRows.vote, verdicts, votes)
        return votes, math.log(z) + alpha / self._n_classes if error else -math.inf
