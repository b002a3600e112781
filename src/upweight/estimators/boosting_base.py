"""How every boosting estimator fits. A subclass names its rule.

fit = read the tables, `_start` a Fitting, advance it, `_finish` it
"""

import contextlib
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from upweight.boosting import loop, watchers
from upweight.boosting.class_weights import class_factors, weigh_classes, with_class_weights
from upweight.boosting.fitting import Fitting
from upweight.boosting.sampling import Sampling
from upweight.boosting.validation import Judging, Patience, Validation
from upweight.compiled.team import Team
from upweight.data.lazy import refuse_dask
from upweight.data.training import Training
from upweight.estimators import cluster
from upweight.estimators.base_learner import WithBaseLearner
from upweight.estimators.warm_start import check_continuation, finished_rounds, reread
from upweight.learners.foreign import takes_weights
from upweight.learners.protocol import Learner
from upweight.model.ensemble import MEDIAN, Ensemble, gather_members
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows, RowsLost


class BoostingEstimator(WithBaseLearner):
    n_jobs: int | None
    verbose: int
    validation_fraction: float
    n_iter_no_change: Any

    # A parameter that a subclass lacks is switched off.
    class_weight: Any = None
    subsample: Any = 1.0
    early_stopping: bool = False
    scoring: Any = None
    target_error: float | None = None
    warm_start: bool = False

    # What a subclass supplies.

    def _booster(self, rows: Rows, learner: Any, data: Training, seed: int) -> loop.Booster:
        raise NotImplementedError

    def _link(self, data: Training) -> str:
        raise NotImplementedError

    def _training_curves(self, fitting: Fitting, data: Training) -> dict[str, np.ndarray]:
        """Entries of `history_` beside `error` and `weight`, for every round of the run."""
        rows, run = fitting.rows, fitting.run
        curves = {"train_loss": np.exp(np.minimum(run.column("log_z").cumsum(), 700))}
        if data.n_classes:
            wrong = rows.total(MemoryRows.wrong_weights).reshape(len(run.rounds), -1)[:, -1]
            curves["train_error"] = wrong / rows.total(MemoryRows.user_weight)
        return curves

    def _patience(self) -> Patience | None:
        """None is no early stopping."""
        return Patience(self.n_iter_no_change) if self.early_stopping else None

    def _judging(self, held: Training, booster: loop.Booster) -> Judging:
        link, scorer = self._link(held), None
        if self.scoring not in (None, "error", "loss"):
            from upweight.estimators.scoring import round_scorer

            scorer = round_scorer(self.scoring, held, link, booster.baseline)
        return Judging(held.n_outcomes, link == MEDIAN, scorer=scorer, by_error=self.scoring == "error")

    def _sampled(self, booster: loop.Booster, rows: Rows, data: Training) -> loop.Booster:
        if self.subsample == 1 and not (data.as_given and not takes_weights(self.estimator)):
            return booster
        return Sampling(booster, rows, self.subsample, data.n_classes)

    def _plain_temperature(self) -> float | None:
        """The one that needs no rows."""
        return 1.0

    def _temperature(self, fitting: Fitting, data: Training, n_rounds: int, team: Team) -> float | None:
        return self._plain_temperature()

    # The fit.

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Validation rows give `history_` its curves, and serve early stopping and calibration."""
        with contextlib.closing(self._read_training(X, y, sample_weight)) as data, Team(self.n_jobs) as team:
            earlier = []
            if self._is_warm():
                check_continuation(self, data)
                data = reread(data, self._ensemble, X, y, sample_weight, type(self).__name__)
                earlier = finished_rounds(self._ensemble, self._facts)
            seed = self._fact("seed") if earlier else self._draw_seed()
            data, held = self._set_aside(data, seed, X_val, y_val, sample_weight_val)
            fitting = self._start(data, held, seed, team)
            try:
                with watchers.round_counter("Boosting", self.n_estimators, bool(self.verbose)) as onlookers:
                    fitting.resume(earlier)
                    fitting.advance(self.n_estimators, onlookers)
                self._finish(fitting, data, team)
            except RowsLost as error:
                if len(fitting.run.rounds) <= len(earlier):
                    raise
                fitting.run.stop_reason = loop.ROWS_LOST
                self._become(fitting, data, fitting.run, {}, self._plain_temperature())
                raise RowsLost(f"{error}. The estimator keeps its {len(self)} rounds so far.") from error
        if held and X_val is None:
            self._facts["held_out"] = float(self.validation_fraction)
        return self

    def _is_warm(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _set_aside(
        self, data: Training, seed: int, X_val: Any, y_val: Any, weights: Any
    ) -> tuple[Training, Training | None]:
        """The rows to train on, and any to validate on."""
        if X_val is None and y_val is None and weights is None:
            return data.hold_out(self.validation_fraction, seed) if self._patience() else (data, None)
        if X_val is None or y_val is None:
            raise ValueError("Validation needs both X_val and y_val")
        try:
            return data, data.read_more(X_val, y_val, weights, type(self).__name__)
        except ValueError as error:
            raise ValueError(f"In the validation rows: {error}") from error

    def _start(
        self,
        data: Training,
        held: Training | None,
        seed: int,
        team: Team,
        learner: Callable[[Rows, Training], Learner] | None = None,
    ) -> Fitting:
        """A fit of no rounds yet. It leaves the estimator as it is. `learner` stands in for `_learner`."""
        rows, held_rows = self._rows(data, team), self._rows(held, team, growing=False) if held else None
        if self.class_weight is not None:
            factors = class_factors(rows, self.class_weight, np.asarray(data.classes))
            for part in filter(None, (rows, held_rows)):
                part.each(weigh_classes, factors)
        booster = self._booster(rows, (learner or self._learner)(rows, data), data, seed)
        if self._is_warm() and (booster.baseline != self._ensemble.baseline).any():
            booster.baseline = self._ensemble.baseline  # other rows would start elsewhere
            rows.each(MemoryRows.start_scores, booster.baseline)
        validation = None
        if held and held_rows:
            judging = self._judging(held, booster)
            validation = Validation(held_rows, booster.baseline, judging, self._patience())
        watching = [] if self.target_error is None else [watchers.stop_at_error(rows, self.target_error)]
        return Fitting(rows, self._sampled(booster, rows, data), seed, validation, watching)

    def _finish(self, fitting: Fitting, data: Training, team: Team) -> Self:
        """Become the model that the fit has reached."""
        run, validation = fitting.run, fitting.validation
        if not run.rounds:
            raise ValueError(
                "The first learner is no better than chance (worse than random), so nothing can be boosted"
            )
        curves = self._training_curves(fitting, data)
        if validation:
            curves |= {name: np.array(curve) for name, curve in validation.curves.items()}
            if (n_kept := validation.settle()) < len(run.rounds):
                run = loop.Run(run.rounds[:n_kept], loop.EARLY_STOPPING)
        temperature = self._temperature(fitting, data, len(run.rounds), team)
        _warn_of_failure(run, lowers_loss=self.subsample != "balanced")
        self._become(fitting, data, run, curves, temperature)
        return self

    def _become(
        self,
        fitting: Fitting,
        data: Training,
        kept: loop.Run,
        curves: dict[str, np.ndarray],
        temperature: float | None,
    ) -> None:
        history = {name: kept.column(name) for name in ("error", "weight")}
        history |= {name: curve[: len(kept.rounds)] for name, curve in curves.items()}
        members = gather_members([member for each in kept.rounds for member in each.members])
        baseline, link = fitting.booster.baseline, self._link(data)
        ensemble = Ensemble(
            data.schema, data.classes, members, history["weight"], baseline, link, temperature
        )
        facts = {
            "history": history,
            "stop_reason": kept.stop_reason,
            "n_estimators": self.n_estimators,
            "max_bins": cluster.bins_for(self, data),
            "seed": fitting.seed,
            "rule": self._rule(),
            "log_z": kept.column("log_z").astype(float),
        }
        self._fitted, self._facts = ensemble, facts

    def _boosted_rows(self, X: Any, y: Any, sample_weight: Any = None) -> Training:
        """The training table as the fit boosted it: less the rows held out, and weighted by class."""
        refuse_dask(X)
        ensemble = self._ensemble
        data = self._read_training(X, y, sample_weight)
        data = reread(replace(data, classes=ensemble.classes), ensemble, X, y, sample_weight, "the model")
        if self._facts.get("held_out"):
            data = data.hold_out(self._fact("held_out"), self._fact("seed"))[0]
        return data if self.class_weight is None else with_class_weights(data, self.class_weight)


def _warn_of_failure(run: loop.Run, *, lowers_loss: bool) -> None:
    if run.stop_reason == loop.NO_BETTER_THAN_CHANCE:
        message = f"Stopped after {len(run.rounds)} rounds: the last learner tried was no better than chance"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    if lowers_loss and run.column("log_z").sum() > 1:
        message = "Boosting diverges: the training loss grows. Lower learning_rate to stop the divergence."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
