"""AdaBoost for classification."""

from typing import Any, ClassVar

from upweight.boosting.discrete import Discrete
from upweight.boosting.loop import Booster
from upweight.data.training import Training
from upweight.estimators.base import StagedClassifier
from upweight.estimators.boosted import AdaBoostAttributes
from upweight.estimators.boosting_base import BoostingEstimator
from upweight.estimators.parameters import SHARE, Allowed, one_of
from upweight.model.ensemble import VOTES
from upweight.rows.protocol import Rows


class AdaBoostClassifier(StagedClassifier, AdaBoostAttributes, BoostingEstimator):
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

    _own_rules: ClassVar[dict[str, Allowed]] = {
        "algorithm": one_of("discrete", "SAMME"),
        "subsample": SHARE | one_of("balanced"),
    }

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
        class_weight: Any = None,
        subsample: float | str = 1.0,
        calibration: str | int | None = "auto",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        scoring: Any = "loss",
        target_error: float | None = None,
        warm_start: bool = False,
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
        self.class_weight = class_weight
        self.subsample = subsample
        self.calibration = calibration
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.scoring = scoring
        self.target_error = target_error
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _booster(self, rows: Rows, learner: Any, data: Training, seed: int) -> Booster:
        return Discrete(rows, learner, max(2, data.n_classes), float(self.learning_rate), self.subsample != 1)

    def _link(self, data: Training) -> str:
        return VOTES
