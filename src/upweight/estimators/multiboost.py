"""MultiBoosting, which joins AdaBoost's lower bias to wagging's lower variance."""

from typing import Any, ClassVar

import numpy as np

from upweight.boosting.fitting import Fitting
from upweight.boosting.loop import Booster
from upweight.boosting.multiboost import MultiBoost
from upweight.data.training import Training
from upweight.estimators.base import StagedClassifier
from upweight.estimators.boosted import AdaBoostAttributes
from upweight.estimators.calibrated import CalibratedBoosting
from upweight.model.ensemble import VOTES
from upweight.rows.protocol import Rows


class MultiBoostClassifier(StagedClassifier, AdaBoostAttributes, CalibratedBoosting):
    """One weighted vote of several short runs of AdaBoost, each started from random weights.

    `n_estimators` counts all the members, which form floor(sqrt(n_estimators)) runs. Runs so short need a
    stronger learner than a stump, so `max_depth="auto"` is 6 unless `max_leaf_nodes` is set.

    Its other parameters and its attributes are as in AdaBoostClassifier; `history_` has no `train_loss`.
    """

    _auto_depth: ClassVar[int] = 6

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 100,
        learning_rate: float = 1.0,
        random_state: Any = None,
        max_depth: int | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        calibration: str | int | None = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.calibration = calibration
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _booster(self, rows: Rows, learner: Any, data: Training, seed: int) -> Booster:
        return MultiBoost(rows, learner, data.n_class_slots, float(self.learning_rate), self.n_estimators)

    def _link(self, data: Training) -> str:
        return VOTES

    def _rule(self) -> str:
        return "multiboost"

    def _sampled(self, booster: Booster, rows: Rows, data: Training) -> Booster:
        return booster  # the rule retries by itself

    def _training_curves(self, fitting: Fitting, data: Training) -> dict[str, np.ndarray]:
        return {"train_error": super()._training_curves(fitting, data)["train_error"]}
