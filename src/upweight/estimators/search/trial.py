"""One candidate, boosted on every fold in instalments and scored between them."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from upweight.boosting.calibration import fit_temperature, log_loss
from upweight.boosting.loop import ALL_ROUNDS, Round, Watcher
from upweight.boosting.validation import squared_error
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.estimators.boosting_base import BoostingEstimator
from upweight.estimators.scoring import round_scorer
from upweight.estimators.search.folds import Fold
from upweight.learners.protocol import Fitted, Learner
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

_SETTLED = 20  # rounds; fewer random trees than this beat more of them mostly by luck
_INSTALMENT = 50  # rounds whose trees are kept, to be scored together
_WIDE = 200  # features times classes, from which the histograms of all waiting fits would be a burden


class Mark(NamedTuple):
    """How a candidate did after some rounds."""

    rounds: int
    score: float  # the higher the better; -inf if it is undefined
    loss: float  # log loss at `temperature`, or mean squared error
    temperature: float
    fold_scores: np.ndarray

    @property
    def merit(self) -> tuple[float, float]:
        return self.score, -self.loss  # scores such as accuracy often tie


class _RestingLearner:
    """A learner that can give its workspace back while the fit waits its turn."""

    def __init__(self, rows: Rows, make: Callable[[], Learner]) -> None:
        self._rows, self._make = rows, make
        self._learner: Learner | None = None

    def fit(self, seed: int) -> Fitted:
        self._learner = self._learner or self._make()
        return self._learner.fit(seed)

    def rest(self) -> None:
        self._learner = None
        self._rows.each(MemoryRows.refresh)


class FoldFit:
    """A fit to one fold. Its trees are scored on the held-out rows and then forgotten."""

    def __init__(self, model: BoostingEstimator, fold: Fold, scoring: Any, seed: int, team: Team) -> None:
        def resting(rows: Rows, data: Training) -> Learner:
            self._learner = _RestingLearner(rows, lambda: model._learner(rows, data))
            return self._learner

        rest, held = fold
        self.fitting = model._start(rest, held, seed, team, learner=resting)
        self.held, self.n_rows, self.seconds = self.fitting.held_rows, len(rest.y), 0.0
        self.weight = self.held.total(MemoryRows.user_weight)
        self.size = 0  # the numbers in the leaves of all its trees
        self._is_wide = rest.X.shape[1] * (rest.n_class_slots or 2) >= _WIDE
        self.scorer = None
        if scoring not in (None, "loss"):
            self.scorer = round_scorer(scoring, held, model._link(held), self.fitting.booster.baseline)

    def advance(self, n_rounds: int, onlooker: Watcher) -> None:
        started, rounds = time.perf_counter(), self.fitting.run.rounds
        while added := self.fitting.advance_unjudged(min(n_rounds, len(rounds) + _INSTALMENT), [onlooker]):
            self.size += sum(tree.sums.size + tree.values.size for each in added for tree in each.members)
            rounds[-len(added) :] = [Round((), *each[1:]) for each in added]
        if self._is_wide:
            self._learner.rest()
        self.seconds += time.perf_counter() - started


class Trial:
    """`stride` is the number of its rounds that count as one step of the race."""

    def __init__(self, settings: dict[str, Any], stride: float, fits: list[FoldFit], n_classes: int) -> None:
        self.settings, self.stride, self.fits, self._n_classes = settings, stride, fits, n_classes
        self.marks: list[Mark] = []
        self.pace = 0.0  # seconds for each round and training row
        self.ended = False  # every fold's fit has stopped by itself

    @property
    def best(self) -> Mark:
        settled = [mark for mark in self.marks if mark.rounds >= _SETTLED] or self.marks
        return max(settled, key=lambda mark: mark.merit)

    def mark(self) -> None:
        """Score the rounds so far. One temperature serves all folds, as it will serve the final model."""
        fits, temperature = self.fits, 1.0
        lengths = [len(fit.fitting.run.rounds) for fit in fits]
        if self._n_classes:
            start = self.marks[-1].temperature if self.marks else 1.0
            temperature = fit_temperature(
                [fit.held for fit in fits], self._n_classes, start=start, within=0.01
            )
            sums = np.array([fit.held.total(log_loss, 0.0, 1 / temperature) for fit in fits])
        else:
            sums = np.array([fit.held.total(squared_error) for fit in fits])
        weights = np.array([fit.weight for fit in fits])
        loss = float(sums.sum() / weights.sum())
        scores, score = -sums / weights, -loss
        if fits[0].scorer:
            scores = np.array([_scored(fit, temperature) for fit in fits])
            defined = scores[~np.isnan(scores)]
            score = float(defined.mean()) if len(defined) else -math.inf
        self.marks.append(Mark(max(1, *lengths), score, loss, temperature, scores))
        work = sum(fit.n_rows * max(1, length) for fit, length in zip(fits, lengths, strict=True))
        self.pace = sum(fit.seconds for fit in fits) / work
        self.ended = all(fit.fitting.run.stop_reason != ALL_ROUNDS for fit in fits)

    def retire(self) -> None:
        """Free the folds' rows."""
        self.fits = []


def _scored(fit: FoldFit, temperature: float) -> float:
    rounds = fit.fitting.run.rounds
    return fit.scorer(fit.held, rounds, temperature) if fit.scorer and rounds else math.nan
