"""Gentle AdaBoost (Friedman, Hastie and Tibshirani 2000, algorithm 4): Newton steps on the exponential loss.

    f = the weighted mean of y = ±1 in the leaf
    h = rate · 2f, a log-odds

With more classes, or with several labels a row, each is boosted against the rest, as in AdaBoost.MH.
"""

from typing import Any

import numpy as np

from upweight.boosting.loop import NO_BETTER_THAN_CHANCE, Round
from upweight.boosting.rated import SILENT, Outcome, Rated
from upweight.boosting.replay import revisit
from upweight.boosting.seeds import seed_of_output
from upweight.compiled.jit import kernel
from upweight.model.foreign import PROBABILITIES, VALUE, ForeignVoter
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


@kernel
def mean_signs(masses: np.ndarray, scale: float, votes: np.ndarray) -> None:
    for leaf in range(len(masses)):
        total = masses[leaf, 0] + masses[leaf, 1]
        votes[leaf, 0] = scale * (masses[leaf, 1] - masses[leaf, 0]) / total if total > 0 else 0.0


class Gentle(Rated):
    def leaf_votes(self, masses: np.ndarray) -> np.ndarray:
        votes = np.empty((len(masses), 1))
        mean_signs(masses, 2 * self._rate, votes)
        return votes

    def foreign_vote(self, voter: ForeignVoter) -> ForeignVoter:
        return voter._replace(
            reading=VALUE if voter.reading == VALUE else PROBABILITIES, weight=2 * self._rate
        )


class GentleAgainstRest(Gentle):
    """A learner for each label, each round. `rows` have two classes, and turn to one label after another."""

    def __init__(
        self, rows: Rows, learner: Any, n_labels: int, rate: float, subsampled: bool = False
    ) -> None:
        super().__init__(rows, learner, 2, rate, subsampled)
        self.baseline, self._log_losses = np.zeros(n_labels), np.zeros(n_labels)
        rows.each(_start_labels, self.baseline)

    def step(self, seed: int) -> Round:
        members, outcomes = [], []
        for label in range(len(self.baseline)):
            self._rows.each(_turn_to, label)
            member, _, votes, masses = self._learn(seed_of_output(seed, label), label)
            members.append(member)
            outcomes.append(self._cast(label, votes, masses))
        if max(outcome.loudest for outcome in outcomes) <= SILENT * self._rate:
            return Round((), 0.0, 0.5, 0.0, NO_BETTER_THAN_CHANCE)
        return self._close(members, outcomes)

    def replay(self, finished: Round) -> str | None:
        outcomes = []
        for label, member in enumerate(finished.members):
            self._rows.each(_turn_to, label)
            votes = revisit(self._rows, member)[1]
            outcomes.append(self._cast(label, votes, self._rows.total(MemoryRows.leaf_masses, len(votes))))
        return self._close(finished.members, outcomes).stop_reason

    def _cast(self, label: int, votes: np.ndarray, masses: np.ndarray) -> Outcome:
        self._rows.each(_add_votes, label, votes[:, 0])
        return self._reweight(votes, masses)

    def _close(self, members: Any, outcomes: list[Outcome]) -> Round:
        """The round's error and loss are means over the labels."""
        self._rows.each(MemoryRows.note_wrong)
        log_zs, errors, _ = np.array(outcomes).T
        before = np.logaddexp.reduce(self._log_losses)
        self._log_losses += log_zs
        log_z, error = float(np.logaddexp.reduce(self._log_losses) - before), float(errors.mean())
        return Round(members, 1.0, error, log_z, self._reason(error))


def _start_labels(rows: MemoryRows, baseline: np.ndarray) -> None:
    rows.start_scores(baseline)
    flags = rows.y.T if rows.y.ndim == 2 else rows.y == np.arange(len(baseline))[:, None]
    rows.notes["flags"] = np.ascontiguousarray(flags, np.uint16)
    rows.notes["label_weights"] = np.tile(rows.sample.weights, (len(baseline), 1))


def _turn_to(rows: MemoryRows, label: int) -> None:
    notes = rows.notes
    rows.sample = rows.sample._replace(labels=notes["flags"][label], weights=notes["label_weights"][label])
    rows.refresh()


def _add_votes(rows: MemoryRows, label: int, votes: np.ndarray) -> None:
    rows.scores[:, label] += rows.by_leaf(votes)
