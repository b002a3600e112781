"""AdaBoost for regression."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

from upweight.boosting.fitting import Fitting
from upweight.boosting.loop import Booster
from upweight.boosting.r2 import LOSSES, R2, training_errors
from upweight.data.training import Training
from upweight.estimators.base import StagedRegressor
from upweight.estimators.boosted import AdaBoostAttributes
from upweight.estimators.boosting_base import BoostingEstimator
from upweight.estimators.parameters import Allowed, one_of
from upweight.model.ensemble import MEDIAN
from upweight.rows.protocol import Rows


class AdaBoostRegressor(StagedRegressor, AdaBoostAttributes, BoostingEstimator):
    """AdaBoost.R2: the weighted median of learners, each fitted to a bootstrap that favours hard rows.

    Parameters
    ----------
    loss : "linear", "square" or "exponential"
        How a row's residual, as a share of the largest, raises its weight.
    max_depth : int, None or "auto"
        "auto" is 3 unless `max_leaf_nodes` is set.
    subsample : float
        The size of each bootstrap, as a share of the rows.
    scoring : "error", or a scorer or its name
        What early stopping follows. "error" is the mean squared error.

    The other parameters are those of `AdaBoostClassifier`.

    Attributes
    ----------
    history_ : dict of arrays
        For each round: the learner's `error` and `weight`, and the ensemble's mean squared error as
        `train_error` (on 1,000 random rows, if there are more) and `val_error`.

    The other attributes are those of `AdaBoostClassifier`.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = {"loss": one_of(*LOSSES)}
    _auto_depth = 3

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
        max_depth: int | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        subsample: float = 1.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 100,
        scoring: Any = "error",
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.loss = loss
        self.random_state = random_state
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.subsample = subsample
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.scoring = scoring
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _booster(self, rows: Rows, learner: Any, data: Training, seed: int) -> Booster:
        if data.as_given and is_classifier(self.estimator):
            raise ValueError(f"estimator= must be a regressor, and {type(self.estimator).__name__} is not")
        return R2(rows, learner, self.loss, float(self.learning_rate), seed, self.subsample)

    def _sampled(self, booster: Booster, rows: Rows, data: Training) -> Booster:
        return booster  # it draws for itself

    def _link(self, data: Training) -> str:
        return MEDIAN

    def _training_curves(self, fitting: Fitting, data: Training) -> dict[str, np.ndarray]:
        errors = training_errors(fitting.rows)
        return {"train_loss": errors, "train_error": errors.copy()}
