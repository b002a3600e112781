"""Successive halving: all candidates start, and only the promising ones go far.

The race is measured in steps of about equal work: one round of large trees, or several of small ones.
"""

import math
import threading
import time
from collections.abc import Callable

from upweight.compiled.team import Team
from upweight.estimators.search.folds import FEW_ROWS
from upweight.estimators.search.trial import Mark, Trial

_CHECKPOINTS = (1, 4, 12, 25, 35, 50, 70, 100, 140, 200, 280, 400)
_PLACES = {50: 3, 100: 2, 200: 1}  # the candidates that go on from each of these steps
_LEAST_STEPS = 50  # before a flat curve counts as finished
_LEAST_GAIN = 0.002  # of the loss, for a doubling of the rounds to be worth it
_FIRST_JUDGED = 12  # the step from which the gain of a doubling says something
_FAR_BEHIND = 1.2  # times a rival's loss
_LARGE_MODEL = 12_000_000  # numbers in leaves, past which a model gets no more rounds


class Race:
    """With `n_rounds` the rounds are fixed, and a step is a round. `team` advances fits side by side.

    The clock matters only for `deadline`, the `perf_counter` time at which a refit to `n_rows` is due.
    """

    def __init__(
        self, trials: list[Trial], n_rounds: int | None, team: Team, deadline: float, n_rows: int
    ) -> None:
        self._trials, self._n_rounds, self._team = trials, n_rounds, team
        self._deadline, self._n_rows = deadline, n_rows
        self._interrupted = threading.Event()
        self.checkpoints = [step for step in _CHECKPOINTS if step < (n_rounds or math.inf)]
        self.checkpoints += [n_rounds] if n_rounds else []

    def run(self, show: Callable[[int], None] | None) -> list[tuple[Trial, Mark]]:
        """Each trial and the mark that stands for it, best first."""
        running, done = self._trials, 0
        for number, step in enumerate(self.checkpoints, 1):
            going = self._affordable(self._survivors(running, done), step) if done else running
            if not going:
                break
            for trial in set(running) - set(going):
                trial.retire()
            running, done = going, step
            self._advance(running, step)
            if show:
                show(number)
        for trial in running:
            trial.retire()
        if show:
            show(len(self.checkpoints))
        if self._n_rounds is None:
            return sorted(((t, t.best) for t in self._trials), key=lambda pair: pair[1].merit, reverse=True)
        # A score from fewer rounds than were asked for says little, unless the fit ended there by itself.
        order = sorted(self._trials, key=lambda t: (t in running or t.ended, t.marks[-1].merit), reverse=True)
        return [(trial, trial.marks[-1]) for trial in order]

    def _rounds(self, trial: Trial, step: int) -> int:
        return step if self._n_rounds or step == 1 else math.ceil(step * trial.stride)

    def _advance(self, trials: list[Trial], step: int) -> None:
        def onlooker(_: object) -> str | None:
            return "interrupted" if self._interrupted.is_set() else None

        jobs = [(fit, self._rounds(trial, step)) for trial in trials for fit in trial.fits]
        try:
            self._team.map(lambda job: job[0].advance(job[1], onlooker), jobs)
        except BaseException:
            self._interrupted.set()  # so that Ctrl-C does not wait for the other threads
            raise
        for trial in trials:
            trial.mark()

    def _survivors(self, running: list[Trial], done: int) -> list[Trial]:
        """Those that go on, the most promising first."""
        going = [trial for trial in running if not trial.ended]
        if self._n_rounds is None and done >= _FIRST_JUDGED and self._n_rows >= FEW_ROWS:
            going = [trial for trial in going if not any(_outclasses(rival, trial) for rival in going)]
        if self._n_rounds is None and done >= _LEAST_STEPS:
            to_beat = max(trial.best.merit for trial in self._trials)
            going = [
                trial
                for trial in going
                if _is_gaining(trial) and _promise(trial, 2) >= to_beat and trial.fits[0].size < _LARGE_MODEL
            ]
        return sorted(going, key=_promise, reverse=True)[: _PLACES.get(done)]

    def _affordable(self, trials: list[Trial], step: int) -> list[Trial]:
        """The leader goes on while there is time left to refit it; the others, while there is ample time."""
        left = self._deadline - time.perf_counter()
        chosen: list[Trial] = []
        for trial in trials:
            rounds = self._rounds(trial, step)
            cost = trial.pace * (rounds - trial.marks[-1].rounds) * sum(fit.n_rows for fit in trial.fits)
            refit = trial.pace * (self._n_rounds or rounds) * self._n_rows
            if (4 if chosen else 1) * (cost + refit) <= left:
                left -= cost if chosen else cost + refit
                chosen.append(trial)
        return chosen


def _halfway(trial: Trial) -> Mark:
    """The best mark from about half of the rounds so far, or fewer."""
    early = [mark for mark in trial.marks if mark.rounds <= 0.55 * trial.marks[-1].rounds]
    return max(early or trial.marks[:1], key=lambda mark: mark.merit)


def _is_gaining(trial: Trial) -> bool:
    before = _halfway(trial)
    if trial.fits[0].scorer and trial.best.score > before.score:
        return True
    return trial.marks[-1].loss < before.loss * (1 - _LEAST_GAIN)


def _outclasses(rival: Trial, trial: Trial) -> bool:
    """Whether the rival is far ahead, and the last doubling of rounds did not narrow the gap."""
    gap, gap_before = trial.best.loss - rival.best.loss, _halfway(trial).loss - _halfway(rival).loss
    is_ahead = rival.best.score >= trial.best.score and _FAR_BEHIND * rival.best.loss < trial.best.loss
    return is_ahead and gap >= gap_before


def _promise(trial: Trial, doublings: float = 1) -> tuple[float, float]:
    """The best merit so far, plus the gain of the last doubling of rounds, for some doublings more."""
    before, best = _halfway(trial), trial.best
    gain = max(0.0, best.score - before.score) if math.isfinite(before.score) else 0.0
    return best.score + doublings * gain, -best.loss + doublings * max(0.0, before.loss - best.loss)
