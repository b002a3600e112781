"""Following a fit on rows that it does not see, and stopping when they no longer gain."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from upweight.boosting.calibration import fit_temperature, log_loss, smoothing_for
from upweight.boosting.loop import EARLY_STOPPING, Round
from upweight.boosting.replay import add_members
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


class Patience(NamedTuple):
    rounds: int  # without a gain, before the fit stops
    tolerance: float = 0.0  # a gain must be larger than this


class Judging(NamedTuple):
    """How validation rows are scored."""

    n_classes: int  # 0 for regression; 2 for a table of labels
    median: bool = False  # the members' weighted median predicts, not their sum
    calibrated: bool = False  # the log loss is taken at the best temperature
    loss: Callable[[Rows], float] | None = None  # the mean loss, in place of log loss or squared error
    scorer: Callable[[Rows, Sequence[Round], float], float] | None = None  # given the temperature too
    by_error: bool = False  # without a scorer, the error decides, and not the loss


class Validation:
    """A watcher. `curves` gains an entry a round: `val_error` (the share wrong, or the mean squared error),
    `val_loss`, and `val_score`, the scorer's or else the negated error or loss. The loss breaks ties."""

    def __init__(self, rows: Rows, baseline: np.ndarray, judging: Judging, patience: Patience | None) -> None:
        self.rows, self._judging, self._patience = rows, judging, patience
        self.curves: dict[str, list[float]] = {"val_error": [], "val_loss": [], "val_score": []}
        self.best_round, self._last_gain, self._to_beat = 0, 0, -math.inf
        self._best = (-math.inf, -math.inf)
        self._total, self._temperature = rows.total(MemoryRows.user_weight), 1.0
        rows.each(MemoryRows.start_scores, baseline)

    def __call__(self, rounds: Sequence[Round]) -> str | None:
        rows, judging, number = self.rows, self._judging, len(rounds)
        self.take_in(rounds[-1:])
        error = rows.total(MemoryRows.wrong_weight if judging.n_classes else squared_error) / self._total
        loss = judging.loss(rows) if judging.loss else self._log_loss() if judging.n_classes else error
        score = -error if judging.by_error else -loss
        score = judging.scorer(rows, rounds, self._temperature) if judging.scorer else score
        for curve, value in zip(self.curves.values(), (error, loss, score), strict=True):
            curve.append(value)
        if self._patience is None:
            return None
        if math.isnan(score):
            raise ValueError("The validation score is NaN, so early stopping cannot choose a round")
        standing = (float(f"{score:.12g}"), -loss)  # equal errors may have been summed in another order
        if standing > self._best or number == 1:
            self.best_round, self._best = number, standing
            rows.each(_note_best)
        if score > self._to_beat if self._patience.tolerance else self.best_round == number:
            self._last_gain, self._to_beat = number, score + self._patience.tolerance
        return EARLY_STOPPING if number - self._last_gain >= self._patience.rounds else None

    def take_in(self, rounds: Sequence[Round]) -> None:
        """Add these rounds to the rows' scores."""
        if self._judging.median:
            for each in rounds:
                self.rows.each(_add_to_median, each.members[0], each.weight)
        else:
            self.rows.each(add_members, [member for each in rounds for member in each.members])

    def settle(self) -> int:
        """The number of rounds to keep. The rows' scores go back to that round, so no more may follow."""
        if self._patience is None:
            return len(self.curves["val_score"])
        self.rows.each(_recall_best)
        return self.best_round

    def _log_loss(self) -> float:
        n_classes, smoothing = self._judging.n_classes, 0.0
        if self._judging.calibrated:
            self._temperature = fit_temperature([self.rows], n_classes, start=self._temperature, within=0.03)
            smoothing = smoothing_for(self._total, n_classes)
        return float(self.rows.total(log_loss, smoothing, 1 / self._temperature) / self._total)


def squared_error(rows: MemoryRows) -> float:
    with np.errstate(over="ignore"):
        return rows.weigh((rows.scores[:, 0] - rows.y) ** 2)


def _add_to_median(rows: MemoryRows, member: Any, weight: float) -> None:
    from upweight.model.median import predictions_of
    from upweight.model.running_median import RunningMedian

    if "median" not in rows.notes:
        rows.notes["median"] = RunningMedian(rows.n_rows)
    rows.scores = rows.notes["median"].add(predictions_of(member, rows.X), weight)


def _note_best(rows: MemoryRows) -> None:
    rows.notes["best_scores"] = rows.scores.copy()


def _recall_best(rows: MemoryRows) -> None:
    rows.scores = rows.notes["best_scores"]
