"""Successive halving over rounds: all candidates start, and only the promising ones go far."""

import math
import threading
import time
from collections.abc import Callable

from upweight.compiled.team import Team
from upweight.estimators.search.trial import Mark, Trial

_CHECKPOINTS = (1, 4, 12, 25, 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)
_PLACES = {50: 4, 100: 3, 200: 2, 400: 1}  # the candidates that go on from each of these rounds
_LEAST_ROUNDS = 50  # before a flat curve counts as finished
_LEAST_GAIN = 0.002  # of the loss, for a doubling of the rounds to be worth it


def checkpoints(n_rounds: int | None) -> list[int]:
    """The round counts at which candidates are scored."""
    if n_rounds is None:
        return list(_CHECKPOINTS)
    return [*(rounds for rounds in _CHECKPOINTS if rounds < n_rounds), n_rounds]


class Race:
    """`n_rounds` is None if the rounds are to be tuned. `team` advances fits side by side.

    The clock is read only to meet `deadline`, the `perf_counter` time at which a refit to `n_rows` is due.
    """

    def __init__(
        self, trials: list[Trial], n_rounds: int | None, team: Team, deadline: float, n_rows: int
    ) -> None:
        self._trials, self._n_rounds, self._team = trials, n_rounds, team
        self._deadline, self._n_rows = deadline, n_rows
        self._interrupted = threading.Event()

    def run(self, show: Callable[[int], None] | None) -> list[tuple[Trial, Mark]]:
        """Each trial and the mark that stands for it, best first."""
        running, done = self._trials, 0
        for step, rounds in enumerate(checkpoints(self._n_rounds), 1):
            if done:
                running = self._affordable(self._survivors(running, done), done, rounds)
            for trial in self._trials:
                if trial not in running:
                    trial.retire()
            if not running:
                break
            self._advance(running, rounds)
            done = rounds
            if show:
                show(step)
        if self._n_rounds is None:
            return sorted(((t, t.best) for t in self._trials), key=lambda pair: pair[1].merit, reverse=True)
        # A score from fewer rounds than were asked for says little, unless the fit ended there by itself.
        order = sorted(self._trials, key=lambda t: (t in running or t.ended, t.marks[-1].merit), reverse=True)
        for trial in running:
            trial.retire()
        return [(trial, trial.marks[-1]) for trial in order]

    def _advance(self, trials: list[Trial], rounds: int) -> None:
        def onlooker(_: object) -> str | None:
            return "interrupted" if self._interrupted.is_set() else None

        try:
            self._team.map(lambda fit: fit.advance(rounds, onlooker), [f for t in trials for f in t.fits])
        except BaseException:
            self._interrupted.set()  # so that Ctrl-C does not wait for the other threads
            raise
        for trial in trials:
            trial.mark()

    def _survivors(self, running: list[Trial], done: int) -> list[Trial]:
        """Those that go on, the most promising first."""
        going = [trial for trial in running if not trial.ended]
        if self._n_rounds is not None:
            return sorted(going, key=_promise, reverse=True)[: _PLACES.get(done)]
        if done >= _LEAST_ROUNDS:
            to_beat = max(trial.best.merit for trial in self._trials)
            going = [trial for trial in going if _is_gaining(trial) and _promise(trial, 3) >= to_beat]
        return sorted(going, key=_promise, reverse=True)[: _PLACES.get(done)]

    def _affordable(self, trials: list[Trial], done: int, rounds: int) -> list[Trial]:
        """As time runs out the field shrinks, so that the leader can still go far."""
        if self._deadline == math.inf:
            return trials
        left = self._deadline - time.perf_counter()
        chosen: list[Trial] = []
        spare = left - max(
            (t.pace * self._n_rows * (self._n_rounds or rounds) for t in trials[:1]), default=0
        )
        for trial in trials:
            cost = trial.pace * (rounds - done) * sum(fit.n_rows for fit in trial.fits)
            refit = trial.pace * self._n_rows * (self._n_rounds or rounds)
            if cost + refit <= left and (not chosen or cost <= spare / 4):
                chosen.append(trial)
                left, spare = left - cost, spare - 4 * cost
        return chosen


def _halfway(trial: Trial) -> Mark:
    """The best mark from at most half of the rounds so far."""
    early = [mark for mark in trial.marks if 2 * mark.rounds <= trial.marks[-1].rounds]
    return max(early or trial.marks[:1], key=lambda mark: mark.merit)


def _is_gaining(trial: Trial) -> bool:
    before, best = _halfway(trial), trial.best
    beats_score = best.score > before.score and best.score != -best.loss  # the loss has a bar of its own
    return beats_score or trial.marks[-1].loss < before.loss * (1 - _LEAST_GAIN)


def _promise(trial: Trial, doublings: float = 1) -> tuple[float, float]:
    """The best merit so far, plus the gain of the last doubling of rounds, for some doublings more."""
    before, best = _halfway(trial), trial.best
    gain = best.score - before.score if math.isfinite(before.score) else 0.0
    return best.score + doublings * gain, -best.loss + doublings * (before.loss - best.loss)
