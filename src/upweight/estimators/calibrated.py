"""The `calibration` parameter: which rows the temperature of `predict_proba` is fitted to."""

from typing import Any

from upweight.boosting.calibration import fit_temperature, temperature_from_training
from upweight.boosting.fitting import Fitting
from upweight.boosting.loop import Booster
from upweight.boosting.validation import Judging
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.estimators.boosting_base import BoostingEstimator
from upweight.rows.protocol import Rows


class CalibratedBoosting(BoostingEstimator):
    calibration: Any

    def _judging(self, held: Training, booster: Booster) -> Judging:
        return super()._judging(held, booster)._replace(calibrated=True)

    def _plain_temperature(self) -> float | None:
        return None if self.calibration is None else 1.0

    def _temperature(self, fitting: Fitting, data: Training, n_rounds: int, team: Team) -> float | None:
        if self.calibration is None:
            return None
        unseen = [fitting.validation.rows] if fitting.validation else []
        if self.calibration != "auto":
            unseen = self._scored_folds(data, n_rounds, fitting.seed, team) or unseen
        if unseen:
            return fit_temperature(unseen, data.n_outcomes)
        return temperature_from_training(fitting.rows, data.n_outcomes)

    def _scored_folds(self, data: Training, n_rounds: int, seed: int, team: Team) -> list[Rows]:
        """Each fold's rows, scored by a fit to the rest, unless that learned nothing."""
        scored = []
        for rest, fold in data.folds(self.calibration, seed):
            fitting = self._start(rest, fold, seed, team)
            if fitting.advance_unjudged(n_rounds):
                scored.append(fitting.held_rows)
        return scored
