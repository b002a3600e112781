"""AdaBoost for classification."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from upweight.boosting import loop, watchers
from upweight.boosting.calibration import temperature_from_training
from upweight.boosting.discrete import Discrete
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.estimators.base import StagedClassifier
from upweight.estimators.members import Members
from upweight.estimators.parameters import RULES, Allowed, check_parameters, one_of
from upweight.estimators.stump import DecisionStump
from upweight.estimators.tree_parameters import refuse_tree_parameters, runs_on_engine, tree_limits
from upweight.io.ensemble_codec import checked_array, require
from upweight.learners.protocol import Learner
from upweight.learners.tree import TreeLearner
from upweight.model.ensemble import VOTES, Ensemble
from upweight.model.forest import Forest
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


class AdaBoostClassifier(StagedClassifier):
    """AdaBoost: a weighted vote of learners, each fitted to the rows that the earlier ones got wrong.

    Parameters
    ----------
    estimator : estimator or None
        The base learner. None is the built-in tree.
    n_estimators : int
        The most rounds to fit.
    learning_rate : float
        Each round's vote is multiplied by this.
    random_state : int, RandomState or None
        Settles ties between features, and any sampling.
    algorithm : "discrete"
        Also called "SAMME".
    max_depth, max_leaf_nodes, min_samples_leaf, max_features
        The built-in tree, as in scikit-learn's. `max_depth="auto"` is 1 unless `max_leaf_nodes` is set.
    max_bins : int or None
        None finds exact splits. An integer splits between that many quantile bins.
    categorical_features : "from_dtype", None, or a list of names, positions or flags
        "from_dtype" takes text and category columns.
    calibration : "auto" or None
        "auto" fits the temperature of `predict_proba`. None gives scikit-learn's values.
    target_error : float or None
        Stop once the training error is at most this.
    n_jobs : int or None
        Threads. None uses every core that the process may use. The model does not depend on it.
    verbose : int
        Above 0, show a progress bar.

    Attributes
    ----------
    n_estimators_ : int
        The rounds fitted.
    stop_reason_ : str
        Why there are no more.
    history_ : dict of arrays
        For each round: the learner's `error` and `weight`, and the ensemble's `train_error` and `train_loss`.

    The other attributes are scikit-learn's.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = {"algorithm": one_of("discrete", "SAMME")}

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
        algorithm: str = "discrete",
        max_depth: int | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        calibration: str | None = "auto",
        target_error: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.algorithm = algorithm
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.calibration = calibration
        self.target_error = target_error
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = self._read_training(X, y, sample_weight)
        n_classes, run = max(2, data.n_classes), loop.Run()
        with Team(self.n_jobs) as team:
            rows, learner = self._learner(data, team)
            booster = Discrete(rows, learner, n_classes, float(self.learning_rate))
            with watchers.progress_bar("Boosting", self.n_estimators, bool(self.verbose)) as advance:
                watching = [] if advance is None else [watchers.show_progress(advance)]
                if self.target_error is not None:
                    watching.append(watchers.stop_at_error(rows, self.target_error))
                loop.boost(booster, run, self.n_estimators, self._draw_seed(), watching)
            history = self._history(run, rows)
            temperature = temperature_from_training(rows, n_classes) if self.calibration else None
        forest = Forest.of([member for each in run.rounds for member in each.members])
        self._fitted = Ensemble(
            data.schema, data.classes, forest, history["weight"], booster.baseline, VOTES, temperature
        )
        self._facts = {"history": history, "stop_reason": run.stop_reason, "n_estimators": self.n_estimators}
        return self

    def _learner(self, data: Training, team: Team) -> tuple[Rows, Learner]:
        holder = self if self.estimator is None else self.estimator
        on_engine = self.estimator is None or runs_on_engine(self.estimator, classify=True)
        if self.estimator is not None:
            refuse_tree_parameters(self, on_engine=on_engine)
        if isinstance(holder, DecisionStump):
            check_parameters(holder, {})
            return holder._learner(data, team)
        if not on_engine:
            raise ValueError(
                f"estimator={self.estimator!r} is not a DecisionStump, or a tree that the engine covers"
            )
        limits = tree_limits(holder, data.X.shape, auto_depth=1)
        table = data.binned(self.max_bins, team, for_stumps=limits.max_depth == 1)
        rows = MemoryRows(data.X, table, data.y, max(2, data.n_classes), data.weights, team)
        return rows, TreeLearner(rows, limits)

    def _history(self, run: loop.Run, rows: Rows) -> dict[str, np.ndarray]:
        if not run.rounds:
            raise ValueError(
                "The first learner is no better than chance (worse than random), so nothing can be boosted"
            )
        if run.stop_reason == loop.NO_BETTER_THAN_CHANCE:
            message = f"Stopped after {len(run.rounds)} rounds: the next learner was no better than chance"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        log_loss = run.column("log_z").cumsum()
        if log_loss[-1] > 1:
            message = (
                "Boosting diverges: the training loss grows. Lower learning_rate to stop the divergence."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return {
            "error": run.column("error"),
            "weight": run.column("weight"),
            "train_error": rows.total(MemoryRows.wrong_weights) / rows.total(MemoryRows.user_weight),
            "train_loss": np.exp(np.minimum(log_loss, 700)),
        }

    def _check_facts(self) -> None:
        for name in {"error", "weight", *self.history_}:
            require(
                len(checked_array(self.history_[name], name, "f8", 1)) == len(self),
                f"{name} has the wrong length",
            )
        require(isinstance(self.stop_reason_, str), "bad stop_reason")
        asked = self._fact("n_estimators")
        require(RULES["n_estimators"].accepts(asked) and asked >= len(self), "bad n_estimators")

    def __len__(self) -> int:
        return self.n_estimators_

    def __bool__(self) -> bool:
        return True  # else Python would ask `len`, which needs a fit

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    @property
    def n_estimators_(self) -> int:
        return self._ensemble.n_rounds

    @property
    def stop_reason_(self) -> str:
        return self._fact("stop_reason")

    @property
    def history_(self) -> dict[str, np.ndarray]:
        return self._fact("history")

    @property
    def estimator_(self) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        if self._ensemble and self.estimator is not None:
            return self.estimator
        depth = (None if self.max_leaf_nodes else 1) if self.max_depth == "auto" else self.max_depth
        shared = {
            name: getattr(self, name) for name in ("max_leaf_nodes", "min_samples_leaf", "max_features")
        }
        return DecisionTreeClassifier(max_depth=depth, **shared)

    @property
    def estimators_(self) -> Members:
        return Members(self._ensemble, self.classes_)

    @property
    def estimator_weights_(self) -> np.ndarray:
        return self._padded("weight", 0.0)

    @property
    def estimator_errors_(self) -> np.ndarray:
        return self._padded("error", 1.0)

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._ensemble.members.gains(self.n_features_in_, self._ensemble.round_weights)

    def _padded(self, name: str, filler: float) -> np.ndarray:
        return np.pad(
            self.history_[name], (0, self._fact("n_estimators") - len(self)), constant_values=filler
        )
