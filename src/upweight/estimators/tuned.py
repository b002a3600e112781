"""AdaBoost that chooses its own settings by cross-validation."""

import math
import time
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from upweight.boosting import loop, watchers
from upweight.boosting.fitting import Fitting
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.estimators.adaboost import AdaBoostClassifier
from upweight.estimators.adaboost_regressor import AdaBoostRegressor
from upweight.estimators.base import StagedClassifier, StagedRegressor
from upweight.estimators.boosted import BoostedEstimator
from upweight.estimators.boosting_base import BoostingEstimator
from upweight.estimators.parameters import NONE, RULES, Allowed, check_parameters, integer, number, one_of
from upweight.estimators.search import candidates
from upweight.estimators.search.candidates import Settings
from upweight.estimators.search.folds import Fold, make_folds
from upweight.estimators.search.race import Race
from upweight.estimators.search.results import as_record, as_table, check_record
from upweight.estimators.search.trial import FoldFit, Mark, Trial

AUTO = "auto"
_TUNED = ("n_estimators", "learning_rate", *candidates.TREE)
_PASSED_ON = ("max_bins", "categorical_features", "class_weight", "n_jobs")
# Smaller fits spend their time in Python, and larger ones can use all threads by themselves.
_CELLS_FOR_SIDE_BY_SIDE = range(4000, 1_000_000)


def _rules(plain: type[BoostingEstimator], rule: str) -> dict[str, Allowed]:
    tuned = {name: one_of(AUTO) | (RULES | plain._own_rules)[name] for name in (rule, *_TUNED)}
    splits = Allowed(
        "a splitter, or a list of splits",
        lambda cv: hasattr(cv, "get_n_splits") or (np.iterable(cv) and not isinstance(cv, str)),
    )
    return tuned | {
        "max_depth": RULES["max_depth"],
        "cv": NONE | integer(2) | splits,
        "time_limit": NONE | number("a number of seconds above 0", lambda value: value > 0),
    }


def _is_as_scored(run: loop.Run, n_rounds: int) -> bool:
    """Not if the fit ended far sooner, or on a flawless tree that outvotes all the others."""
    weights = run.column("weight")
    if 2 * len(weights) < n_rounds:
        return False
    return n_rounds == 1 or run.stop_reason != loop.PERFECT_FIT or weights[-1] <= weights[:-1].sum()


class _SelfTuning(BoostedEstimator):
    """Its facts are the refitted model's, and a record of the search."""

    _plain: ClassVar[Any]
    n_estimators: Any
    cv: Any
    scoring: Any
    time_limit: float | None
    n_jobs: int | None
    verbose: int

    def _candidates(self, data: Training) -> list[Settings]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search, then refit to all rows. Rows of one group are never on both sides of a split."""
        started = time.perf_counter()
        data, seed = self._read_training(X, y, sample_weight), self._draw_seed()
        deadline = started + (self.time_limit or math.inf)
        standings = self._search(data, make_folds(self.cv, data, (X, y, groups), seed), seed, deadline)
        if standings[0][1].score == -math.inf and self.scoring not in (None, "loss"):
            raise ValueError(f"scoring={self.scoring!r} is undefined on every fold")
        with Team(self.n_jobs) as team:
            place, best, fitting = self._refit(standings, data, seed, team)
            if data.n_classes:
                best.calibration = None  # the folds give the temperature
            best._finish(fitting, data, team)
        standings.insert(0, standings.pop(place))
        fitted = best._ensemble
        if data.n_classes:
            fitted = replace(fitted, temperature=standings[0][1].temperature)
        self._fitted, self._facts = fitted, best._facts | {"search": as_record(standings, self._rounds())}
        return self

    def _rounds(self) -> int | None:
        return None if self.n_estimators == AUTO else int(self.n_estimators)

    def _model(self, settings: Settings, seed: int) -> Any:
        passed_on = {name: getattr(self, name) for name in _PASSED_ON if hasattr(self, name)}
        return self._plain(**settings, **passed_on, random_state=seed)

    def _search(
        self, data: Training, folds: list[Fold], seed: int, deadline: float
    ) -> list[tuple[Trial, Mark]]:
        proposed = self._candidates(data)
        fixed = {name: getattr(self, name) for name in proposed[0] if getattr(self, name) != AUTO}
        side_by_side = math.prod(data.X.shape) in _CELLS_FOR_SIDE_BY_SIDE
        n_classes = data.n_class_slots
        with Team(self.n_jobs) as team:
            trials = []
            for settings in candidates.with_fixed(proposed, fixed):
                model = self._model(settings, seed)
                fits = [
                    FoldFit(model, fold, self.scoring, seed, Team() if side_by_side else team)
                    for fold in folds
                ]
                # If all have a tree for each class, none need be held back for it.
                stride = candidates.stride(settings, min(2, n_classes) if "algorithm" in fixed else n_classes)
                trials.append(Trial(settings, stride, fits, n_classes))
            race = Race(trials, self._rounds(), team if side_by_side else Team(), deadline, len(data.y))
            with watchers.progress_bar("Tuning", len(race.checkpoints), bool(self.verbose)) as bar:
                return race.run(bar)

    def _refit(
        self, standings: list[tuple[Trial, Mark]], data: Training, seed: int, team: Team
    ) -> tuple[int, Any, Fitting]:
        """The first candidate that behaves on all rows as it did on the folds: its place, model and fit."""
        fallback = None
        for place, (trial, mark) in enumerate(standings):
            model = self._model(trial.settings | {"n_estimators": self._rounds() or mark.rounds}, seed)
            fitting = model._start(data, None, seed, team)
            with watchers.round_counter("Refitting", model.n_estimators, bool(self.verbose)) as onlookers:
                fitting.advance(model.n_estimators, onlookers)
            if _is_as_scored(fitting.run, mark.rounds):
                return place, model, fitting
            if fallback is None or not fallback[2].run.rounds:
                fallback = place, model, fitting
        assert fallback
        return fallback

    @property
    def best_estimator_(self) -> Any:
        best = self._model(self.best_params_, self._fact("seed"))
        best._fitted, best._facts = self._fitted, self._facts
        return best

    @property
    def best_params_(self) -> Settings:
        return dict(self._fact("search")["params"][0])

    @property
    def best_score_(self) -> float:
        return float(self._fact("search")["scores"][0])

    @property
    def cv_results_(self) -> dict[str, Any]:
        return as_table(self._fact("search"))

    def _member_classes(self) -> np.ndarray | None:
        return self.best_estimator_._member_classes()

    def _check_facts(self) -> None:
        super()._check_facts()
        check_record(self._fact("search"))
        check_parameters(self.best_estimator_, self._plain._own_rules)


class AdaBoostClassifierCV(StagedClassifier, _SelfTuning):
    """An `AdaBoostClassifier` chosen by cross-validation, with probabilities calibrated on the folds.

    Parameters
    ----------
    algorithm, n_estimators, learning_rate, max_depth, max_leaf_nodes
        "auto" leaves the choice to the search. Any other value is held fixed.
    min_samples_leaf, max_features, subsample
        Likewise.
    cv : int, splitter, list of splits or None
        None takes five shuffled, stratified folds, and fewer as the data grows, down to a single
        hold-out. If `fit` is given `groups`, None or an integer keeps each group in one fold.
    scoring : "loss", or a scorer or its name
        What the search follows. "loss" is the log loss, and its score is the negative of that.
    time_limit : float or None
        The seconds that `fit` aims to stay within, refit included. With it, the model depends on the clock.
    max_bins, categorical_features, class_weight, random_state, n_jobs, verbose
        As in `AdaBoostClassifier`.

    Attributes
    ----------
    best_estimator_ : AdaBoostClassifier
        The winner, fitted to all rows.
    best_params_ : dict
        Its settings, chosen or fixed.
    best_score_ : float
        Its score on the held-out rows. Being the best of many, it flatters a little.
    cv_results_ : dict of columns
        A row for each candidate at its best number of rounds, the winner first.
    """

    _plain = AdaBoostClassifier
    _own_rules: ClassVar[dict[str, Allowed]] = _rules(AdaBoostClassifier, "algorithm")

    def __init__(
        self,
        *,
        algorithm: str = AUTO,
        n_estimators: Any = AUTO,
        learning_rate: float | str = AUTO,
        max_depth: int | str | None = AUTO,
        max_leaf_nodes: int | str | None = AUTO,
        min_samples_leaf: float | str = AUTO,
        max_features: float | str | None = AUTO,
        subsample: float | str = AUTO,
        cv: Any = None,
        scoring: Any = "loss",
        time_limit: float | None = None,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.algorithm = algorithm
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.subsample = subsample
        self.cv = cv
        self.scoring = scoring
        self.time_limit = time_limit
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _candidates(self, data: Training) -> list[Settings]:
        return candidates.for_classes(
            len(data.y),
            data.n_classes,
            None if self.algorithm == AUTO else self._plain(algorithm=self.algorithm)._rule(),
        )


class AdaBoostRegressorCV(StagedRegressor, _SelfTuning):
    """An `AdaBoostRegressor` chosen by cross-validation.

    The parameters and attributes are those of `AdaBoostClassifierCV`, with `loss` in place of `algorithm`.
    `scoring="loss"` is the mean squared error, and its score is the negative of that.
    """

    _plain = AdaBoostRegressor
    _own_rules: ClassVar[dict[str, Allowed]] = _rules(AdaBoostRegressor, "loss")

    def __init__(
        self,
        *,
        loss: str = AUTO,
        n_estimators: Any = AUTO,
        learning_rate: float | str = AUTO,
        max_depth: int | str | None = AUTO,
        max_leaf_nodes: int | str | None = AUTO,
        min_samples_leaf: float | str = AUTO,
        max_features: float | str | None = AUTO,
        subsample: float | str = AUTO,
        cv: Any = None,
        scoring: Any = "loss",
        time_limit: float | None = None,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.loss = loss
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.subsample = subsample
        self.cv = cv
        self.scoring = scoring
        self.time_limit = time_limit
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _candidates(self, data: Training) -> list[Settings]:
        return candidates.for_numbers(len(data.y))
