"""The one boosting loop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

# Reasons to stop.
ALL_ROUNDS = "n_estimators"
PERFECT_FIT = "perfect_fit"
EARLY_STOPPING = "early_stopping"
TARGET_ERROR = "target_error"
ROWS_LOST = "rows_lost"
NO_BETTER_THAN_CHANCE = "no_better_than_chance"


class Round(NamedTuple):
    members: Sequence[Any]  # VotingTrees or ForeignVoters; none if the round is dropped
    weight: float
    error: float  # the learner's, on the weighted rows
    log_z: float  # ln of the factor by which the round changed the training loss
    stop_reason: str | None = None


class Booster(Protocol):
    """Making one starts the rows' weights, and their scores from `baseline`."""

    baseline: np.ndarray

    def step(self, seed: int) -> Round:
        """Fit one round, and update the rows. A dropped round leaves them as they were."""

    def replay(self, finished: Round) -> str | None:
        """Update the rows as a round from an earlier fit did. Returns why no round can follow it, or None."""


class Watcher(Protocol):
    def __call__(self, rounds: Sequence[Round]) -> str | None:
        """Look at the rounds so far; return a reason to stop, or None."""


@dataclass
class Run:
    """It belongs to the caller, who keeps the finished rounds if the loop is cut short."""

    rounds: list[Round] = field(default_factory=list)
    stop_reason: str = ALL_ROUNDS

    def column(self, name: str) -> np.ndarray:
        return np.array([getattr(each, name) for each in self.rounds])


def boost(booster: Booster, run: Run, n_rounds: int, seed: int, watchers: Sequence[Watcher] = ()) -> None:
    """Add rounds until there are `n_rounds`. A round's seed depends on its number alone."""
    run.stop_reason = ALL_ROUNDS
    for number in range(len(run.rounds), n_rounds):
        latest = booster.step((seed << 31) + number)
        reason = latest.stop_reason
        if latest.members:
            run.rounds.append(latest)
            for watcher in watchers:
                verdict = watcher(run.rounds)
                reason = reason or verdict
        if reason:
            run.stop_reason = reason
            return
