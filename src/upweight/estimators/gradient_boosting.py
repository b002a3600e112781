"""Gradient boosting, with scikit-learn's parameters."""

from typing import Any, ClassVar

import numpy as np

from upweight.boosting import losses
from upweight.boosting.fitting import Fitting
from upweight.boosting.gradient import Gradient, out_of_bag_losses
from upweight.boosting.loop import Booster
from upweight.boosting.newton import Loss
from upweight.boosting.validation import Judging, Patience
from upweight.data.training import Training
from upweight.estimators.base import StagedClassifier, StagedRegressor
from upweight.estimators.boosting_base import BoostingEstimator
from upweight.estimators.members import end_nodes
from upweight.estimators.parameters import NONE, PROPER_SHARE, Allowed, integer, number, one_of
from upweight.estimators.stages import Stages
from upweight.model.ensemble import IDENTITY, LOG_ODDS
from upweight.rows.protocol import Rows

_SHARED_RULES = {
    "n_iter_no_change": NONE | integer(1),
    "tol": number("a number of at least 0", lambda value: 0 <= value < np.inf),
}


class _GradientBoosting(BoostingEstimator):
    _auto_depth = 3
    loss: str
    learning_rate: float
    tol: float

    def _loss(self, rows: Rows, data: Training) -> Loss:
        raise NotImplementedError

    def _loss_factor(self, data: Training) -> int:
        """scikit-learn reports the squared error and the binomial deviance, not their halves."""
        return 2 if self.loss == "squared_error" or (self.loss == "log_loss" and data.n_classes == 2) else 1

    def _booster(self, rows: Rows, learner: Any, data: Training, seed: int) -> Booster:
        return Gradient(rows, learner, self._loss(rows, data), float(self.learning_rate))

    def _tree_classes(self, data: Training) -> int:
        return 0

    def _patience(self) -> Patience | None:
        return Patience(self.n_iter_no_change, self.tol) if self.n_iter_no_change else None

    def _judging(self, held: Training, booster: Any) -> Judging:
        factor = self._loss_factor(held)
        return Judging(held.n_classes, loss=lambda rows: factor * booster.mean_loss(rows))

    def _training_curves(self, fitting: Fitting, data: Training) -> dict[str, np.ndarray]:
        factor = self._loss_factor(data)
        curves = super()._training_curves(fitting, data) | {
            "train_loss": factor * fitting.run.column("error")
        }
        if self.subsample < 1:
            before, after = factor * out_of_bag_losses(fitting.rows).T
            curves |= {"oob_loss": after, "oob_improvement": before - after}
            for name in ("oob_loss", "oob_improvement"):
                if self._is_warm() and name in self.history_:  # a replayed round has no bag
                    curves[name][: len(self)] = self.history_[name]
        return curves

    def _member_classes(self) -> None:
        return None

    def apply(self, X: Any) -> np.ndarray:
        """The node that each row ends in: (rows, rounds), or for a classifier (rows, rounds, trees)."""
        nodes = end_nodes(self._ensemble.forest, self._encode(X), self.n_jobs)
        return nodes if self._ensemble.classes is None else nodes.reshape(len(nodes), *self.estimators_.shape)

    @property
    def estimators_(self) -> Stages:
        return Stages(self._ensemble)

    @property
    def n_trees_per_iteration_(self) -> int:
        return self._ensemble.members_a_round

    @property
    def train_score_(self) -> np.ndarray:
        return self._curve("train_loss")

    @property
    def oob_improvement_(self) -> np.ndarray:
        return self._curve("oob_improvement")

    @property
    def oob_scores_(self) -> np.ndarray:
        return self._curve("oob_loss")

    @property
    def oob_score_(self) -> float:
        return float(self.oob_scores_[-1])

    def _curve(self, name: str) -> np.ndarray:
        if name not in self.history_:
            raise AttributeError(f"This fit has no {name}; out-of-bag figures need subsample below 1")
        return self.history_[name]


class GradientBoostingClassifier(StagedClassifier, _GradientBoosting):
    """Gradient boosting: a sum of regression trees, each fitted to the slope of the loss so far.

    Parameters
    ----------
    loss : "log_loss" or "exponential"
        The second is AdaBoost's, and takes two classes only.

    The other parameters, and the attributes, are those of `GradientBoostingRegressor`.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = _SHARED_RULES | {"loss": one_of("log_loss", "exponential")}

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_depth: int | None = 3,
        random_state: Any = None,
        max_features: float | str | None = None,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.random_state = random_state
        self.max_features = max_features
        self.verbose = verbose
        self.max_leaf_nodes = max_leaf_nodes
        self.warm_start = warm_start
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def _loss(self, rows: Rows, data: Training) -> Loss:
        if data.n_classes < 2:
            raise ValueError("y has only one class with any weight, and gradient boosting needs at least two")
        if self.loss == "log_loss":
            return losses.LogLoss(data.n_classes)
        if data.n_classes > 2:
            raise ValueError(
                f"Only binary classification is supported by loss='exponential', and y has {data.n_classes} "
                "classes. Use loss='log_loss'."
            )
        return losses.ExponentialLoss(2)

    def _link(self, data: Training) -> str:
        return LOG_ODDS

    def _plain_temperature(self) -> float:
        return 0.5 if self.loss == "exponential" else 1.0


class GradientBoostingRegressor(StagedRegressor, _GradientBoosting):
    """Gradient boosting: a sum of regression trees, each fitted to the slope of the loss so far.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "huber" or "quantile"
    learning_rate : float
        Each tree's steps are multiplied by this.
    n_estimators : int
        The most rounds to fit.
    subsample : float
        The share of the rows that each round draws, without replacement.
    max_depth, max_leaf_nodes, min_samples_leaf, min_samples_split, max_features
        The trees, as in scikit-learn's.
    random_state : int, RandomState or None
        Settles ties between features, and any sampling.
    alpha : float
        The quantile to predict; or, for Huber's loss, the share of the residuals that count as squares.
    verbose : int
        Above 0, show a progress bar.
    warm_start : bool
        Keep the rounds already fitted, and add more.
    validation_fraction, n_iter_no_change, tol
        Stop once the loss on this share of the rows, or on `X_val`, has not fallen by `tol` in that many
        rounds, and keep the best round. `n_iter_no_change=None` never stops.
    max_bins : int or None
        None finds exact splits. An integer splits between that many quantile bins.
    categorical_features : "from_dtype", None, or a list of names, positions or flags
        "from_dtype" takes text and category columns.
    n_jobs : int or None
        Threads. None uses every core that the process may use. The model does not depend on it.

    Attributes
    ----------
    stop_reason_ : str
        Why there are no more rounds.
    history_ : dict of arrays
        For each round: `train_loss`, and where there are such rows, `val_loss` and `oob_loss`.

    The other attributes are scikit-learn's.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = _SHARED_RULES | {
        "loss": one_of("squared_error", "absolute_error", "huber", "quantile"),
        "alpha": PROPER_SHARE,
    }

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_depth: int | None = 3,
        random_state: Any = None,
        max_features: float | str | None = None,
        alpha: float = 0.9,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.random_state = random_state
        self.max_features = max_features
        self.alpha = alpha
        self.verbose = verbose
        self.max_leaf_nodes = max_leaf_nodes
        self.warm_start = warm_start
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def _loss(self, rows: Rows, data: Training) -> Loss:
        unit = losses.unit_of_targets(rows)
        return {
            "squared_error": losses.SquaredError(unit),
            "absolute_error": losses.Pinball(unit, 0.5, slope=2.0),
            "huber": losses.Huber(unit, float(self.alpha)),
            "quantile": losses.Pinball(unit, float(self.alpha)),
        }[self.loss]

    def _link(self, data: Training) -> str:
        return IDENTITY
