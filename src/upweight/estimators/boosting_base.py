"""How every boosting estimator fits. A subclass names its rule; a parameter that it lacks is switched off.

fit = read the tables, `_start` a Fitting, advance it, `_finish` it
"""

import contextlib
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from upweight.boosting import loop, watchers
from upweight.boosting.calibration import fit_temperature, temperature_from_training
from upweight.boosting.class_weights import class_factors, weigh_classes
from upweight.boosting.fitting import Fitting
from upweight.boosting.sampling import Sampling
from upweight.boosting.validation import Judging, Patience, Validation
from upweight.compiled.team import Team
from upweight.data.lazy import is_dask, refuse_dask
from upweight.data.training import Training
from upweight.estimators import cluster
from upweight.estimators.boosted import BoostedEstimator
from upweight.estimators.parameters import check_parameters
from upweight.estimators.stump import DecisionStump
from upweight.estimators.tree_parameters import refuse_tree_parameters, tree_limits
from upweight.estimators.warm_start import check_continuation, finished_rounds, reread
from upweight.learners.foreign import ForeignLearner, takes_weights
from upweight.learners.stump import StumpLearner
from upweight.learners.tree import TreeLearner
from upweight.model.ensemble import MEDIAN, Ensemble, gather_members
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows, RowsLost
from upweight.trees.workspace import TreeLimits


class BoostingEstimator(BoostedEstimator):
    _auto_depth: ClassVar[int] = 1

    # What a subclass supplies.

    def _booster(self, rows: Rows, learner: Any, data: Training, seed: int) -> loop.Booster:
        raise NotImplementedError

    def _link(self, data: Training) -> str:
        raise NotImplementedError

    def _tree_classes(self, data: Training) -> int:
        """The number of classes that the trees split; 0 if they fit a numeric target."""
        return max(2, data.n_classes) if data.n_classes else 0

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
        return Patience(self._option("n_iter_no_change")) if self._option("early_stopping") else None

    def _judging(self, held: Training, booster: loop.Booster) -> Judging:
        link, scoring, scorer = self._link(held), self._option("scoring"), None
        if scoring not in (None, "error", "loss"):
            from upweight.estimators.scoring import round_scorer

            if held.is_sharded:
                raise ValueError(
                    f"scoring={scoring!r} needs every validation row's score in one place. On Dask, use "
                    "scoring='loss' or 'error', or pass X_val and y_val that are in memory."
                )
            scorer = round_scorer(scoring, held, link, booster.baseline)
        calibrated = hasattr(self, "calibration")
        return Judging(_count_cases(held), link == MEDIAN, calibrated, None, scorer, scoring == "error")

    def _sampled(self, booster: loop.Booster, rows: Rows, data: Training) -> loop.Booster:
        subsample = self._option("subsample", 1)
        if subsample == 1 and not (data.as_given and not takes_weights(self._option("estimator"))):
            return booster
        return Sampling(booster, rows, subsample, data.n_classes)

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
        with contextlib.closing(self._read_training(X, y, sample_weight)) as data:
            return self._fit(data, (X, y, sample_weight), X_val, y_val, sample_weight_val)

    def _read_training(self, X: Any, y: Any, sample_weight: Any, *, multilabel: bool = False) -> Training:
        if is_dask(X):
            return cluster.read_on_cluster(self, X, y, sample_weight, multilabel)
        return super()._read_training(X, y, sample_weight, multilabel=multilabel)

    def _fit(
        self, data: Training, given: tuple[Any, Any, Any], X_val: Any, y_val: Any, sample_weight_val: Any
    ) -> Self:
        is_warm = self._is_warm()
        if is_warm:
            check_continuation(self, data)
            data = reread(data, self._ensemble, *given, type(self).__name__)
        seed = self._fact("seed") if is_warm else self._draw_seed()
        data, held = self._set_aside(data, seed, X_val, y_val, sample_weight_val)
        with Team(self._option("n_jobs")) as team:
            fitting = self._start(data, held, seed, team)
            try:
                self._advance(fitting, is_warm)
                self._finish(fitting, data, team)
            except RowsLost as error:
                if len(fitting.run.rounds) <= (len(self) if is_warm else 0):
                    raise
                self._salvage(fitting, data, team)
                raise RowsLost(f"{error}. The estimator keeps its {len(self)} rounds so far.") from error
        if held and X_val is None:
            self._facts["held_out"] = float(self._option("validation_fraction"))
        return self

    def _advance(self, fitting: Fitting, is_warm: bool) -> None:
        with watchers.progress_bar("Boosting", self.n_estimators, bool(self._option("verbose"))) as bar:
            if is_warm:
                fitting.resume(finished_rounds(self._ensemble, self._facts))
            fitting.advance(self.n_estimators, [watchers.show_progress(bar)] if bar else [])

    def _start(self, data: Training, held: Training | None, seed: int, team: Team) -> Fitting:
        """A fit of no rounds yet. It leaves the estimator as it is."""
        rows, held_rows = self._rows(data, team), self._rows(held, team, growing=False) if held else None
        if self._option("class_weight") is not None:
            factors = class_factors(rows, self._option("class_weight"), np.asarray(data.classes))
            for part in filter(None, (rows, held_rows)):
                part.each(weigh_classes, factors)
        booster = self._booster(rows, self._learner(rows, data), data, seed)
        if self._is_warm() and (booster.baseline != self._ensemble.baseline).any():
            booster.baseline = self._ensemble.baseline  # other rows would start elsewhere
            rows.each(MemoryRows.start_scores, booster.baseline)
        validation = None
        if held and held_rows:
            validation = Validation(
                held_rows, booster.baseline, self._judging(held, booster), self._patience()
            )
        watching: list[loop.Watcher] = [validation] if validation else []
        if self._option("target_error") is not None:
            watching.append(watchers.stop_at_error(rows, self._option("target_error")))
        return Fitting(rows, self._sampled(booster, rows, data), seed, validation, watching)

    def _finish(self, fitting: Fitting, data: Training, team: Team) -> Self:
        """Become the model that the fit has reached."""
        run, validation = fitting.run, fitting.validation
        if not run.rounds:
            raise ValueError(
                "The first learner is no better than chance (worse than random), so nothing can be boosted"
            )
        curves = {"error": run.column("error"), "weight": run.column("weight")}
        curves |= self._training_curves(fitting, data)
        curves |= {name: np.array(curve) for name, curve in validation.curves.items()} if validation else {}
        n_kept = validation.settle() if validation else len(run.rounds)
        return self._become(fitting, data, curves, n_kept, self._temperature(fitting, data, n_kept, team))

    def _salvage(self, fitting: Fitting, data: Training, team: Team) -> None:
        """Become the rounds so far, without the curves and the calibration that need the rows."""
        run, n_rounds = fitting.run, len(fitting.run.rounds)
        run.stop_reason = loop.ROWS_LOST
        temperature = 1.0 if self._option("calibration") else self._temperature(fitting, data, n_rounds, team)
        curves = {name: run.column(name) for name in ("error", "weight")}
        self._become(fitting, data, curves, n_rounds, temperature)

    def _become(
        self,
        fitting: Fitting,
        data: Training,
        curves: dict[str, np.ndarray],
        n_kept: int,
        temperature: float | None,
    ) -> Self:
        run = fitting.run
        history = {name: curve[:n_kept] for name, curve in curves.items()}
        if n_kept < len(run.rounds):
            run = loop.Run(run.rounds[:n_kept], loop.EARLY_STOPPING)
        _warn_of_failure(run, lowers_loss=self._option("subsample") != "balanced")
        members = gather_members([member for each in run.rounds for member in each.members])
        self._fitted, self._facts = (
            Ensemble(
                data.schema,
                data.classes,
                members,
                history["weight"],
                fitting.booster.baseline,
                self._link(data),
                temperature,
            ),
            {
                "history": history,
                "stop_reason": run.stop_reason,
                "n_estimators": self.n_estimators,
                "max_bins": cluster.bins_for(self, data),
                "seed": fitting.seed,
                "rule": self._rule(),
                "log_z": run.column("log_z").astype(float),
            },
        )
        return self

    def _boosted_rows(self, X: Any, y: Any, sample_weight: Any = None) -> Training:
        """The training table as the fit boosted it: less the rows held out, and weighted by class."""
        refuse_dask(X)
        ensemble = self._ensemble
        data = self._read_training(X, y, sample_weight)
        data = reread(replace(data, classes=ensemble.classes), ensemble, X, y, sample_weight, "the model")
        if self._facts.get("held_out"):
            data = data.hold_out(self._fact("held_out"), self._fact("seed"))[0]
        if self._option("class_weight") is None:
            return data
        rows = MemoryRows.unbinned(data.X, data.y, 0, data.weights, Team())
        weigh_classes(rows, class_factors(rows, self._option("class_weight"), np.asarray(data.classes)))
        return replace(data, weights=rows.sample.cover)

    def _rows(self, data: Training, team: Team, *, growing: bool = True) -> Rows:
        """The one place where a Training becomes Rows. No tree is grown on validation rows."""
        if data.is_sharded:
            return cluster.rows_on_cluster(self, data, team, growing=growing)
        n_classes = self._tree_classes(data)
        if data.as_given or not growing:
            return MemoryRows.unbinned(data.X, data.y, n_classes, data.weights, team)
        if isinstance(self._option("estimator"), DecisionStump):
            table = data.binned(2, team)
        else:
            table = data.binned(self._option("max_bins"), team, for_stumps=self._limits(data).max_depth == 1)
        return MemoryRows(data.X, table, data.y, n_classes, data.weights, team)

    def _limits(self, data: Training) -> TreeLimits:
        estimator = self._option("estimator")
        return tree_limits(self if estimator is None else estimator, data.X.shape, self._auto_depth)

    def _learner(self, rows: Any, data: Training) -> Any:
        estimator = self._option("estimator")
        if estimator is not None:
            refuse_tree_parameters(
                self, on_engine=not (data.as_given or isinstance(estimator, DecisionStump))
            )
        if data.as_given:
            against_rest = rows.n_classes < data.n_classes or data.y.ndim == 2
            return ForeignLearner(rows, estimator, np.arange(2) if against_rest else data.classes)
        if isinstance(estimator, DecisionStump):
            check_parameters(estimator, {})
            return StumpLearner(rows, estimator.steps)
        return TreeLearner(rows, self._limits(data))

    def _has_foreign_learner(self) -> bool:
        is_stump = is_classifier(self) and isinstance(self._option("estimator"), DecisionStump)
        return not is_stump and super()._has_foreign_learner()

    def _is_warm(self) -> bool:
        return bool(self._option("warm_start")) and self.__sklearn_is_fitted__()

    def _set_aside(
        self, data: Training, seed: int, X_val: Any, y_val: Any, weights: Any
    ) -> tuple[Training, Training | None]:
        """The rows to train on, and any to validate on."""
        if X_val is None and y_val is None and weights is None:
            return (
                data.hold_out(self._option("validation_fraction"), seed) if self._patience() else (data, None)
            )
        if X_val is None or y_val is None:
            raise ValueError("Validation needs both X_val and y_val")
        try:
            return data, data.read_more(X_val, y_val, weights, type(self).__name__)
        except ValueError as error:
            raise ValueError(f"In the validation rows: {error}") from error

    def _temperature(self, fitting: Fitting, data: Training, n_rounds: int, team: Team) -> float | None:
        if not hasattr(self, "calibration"):
            return 1.0
        if self.calibration is None:
            return None
        unseen = [fitting.validation.rows] if fitting.validation else []
        if not isinstance(self.calibration, str):
            unseen = [
                rows
                for fold in data.folds(self.calibration, fitting.seed)
                if (rows := self._scored_fold(*fold, n_rounds, fitting.seed, team))
            ] or unseen
        if unseen:
            return fit_temperature(unseen, _count_cases(data))
        return temperature_from_training(fitting.rows, _count_cases(data))

    def _scored_fold(
        self, rest: Training, fold: Training, n_rounds: int, seed: int, team: Team
    ) -> Rows | None:
        """A fold's rows, scored by a fit to the rest; None if that learned nothing."""
        fitting = self._start(rest, fold, seed, team)
        validation = fitting.watchers.pop(0)
        assert isinstance(validation, Validation)
        fitting.advance(n_rounds)
        for each in fitting.run.rounds:
            validation.take_in(each)
        return validation.rows if fitting.run.rounds else None


def _count_cases(data: Training) -> int:
    """The classes that one probability is shared between; 0 for regression."""
    return 2 if data.y.ndim == 2 or data.n_classes == 1 else data.n_classes


def _warn_of_failure(run: loop.Run, *, lowers_loss: bool) -> None:
    if run.stop_reason == loop.NO_BETTER_THAN_CHANCE:
        message = f"Stopped after {len(run.rounds)} rounds: the last learner tried was no better than chance"
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
    if lowers_loss and run.column("log_z").sum() > 1:
        message = "Boosting diverges: the training loss grows. Lower learning_rate to stop the divergence."
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
