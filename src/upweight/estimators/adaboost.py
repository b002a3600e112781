"""AdaBoost for classification."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils import Tags

from upweight.boosting.discrete import Discrete
from upweight.boosting.loop import Booster
from upweight.boosting.sampling import bag_shares
from upweight.data.targets import is_label_table
from upweight.data.training import Training
from upweight.estimators.base import StagedClassifier
from upweight.estimators.boosted import AdaBoostAttributes
from upweight.estimators.calibrated import CalibratedBoosting
from upweight.estimators.parameters import SHARE, Allowed, one_of
from upweight.estimators.stump import DecisionStump
from upweight.estimators.tree_parameters import runs_on_engine
from upweight.model.ensemble import LOG_ODDS, MULTILABEL, VOTES
from upweight.rows.protocol import Rows

_ALIASES = {"SAMME": "discrete", "SAMME.R": "real"}


class AdaBoostClassifier(StagedClassifier, AdaBoostAttributes, CalibratedBoosting):
    """AdaBoost: a weighted vote of learners, each fitted to the rows that the earlier ones got wrong.

    Parameters
    ----------
    estimator : estimator or None
        The base learner. None is the built-in tree. Another library's learner gets X as it was given.
    n_estimators : int
        The most rounds to fit.
    learning_rate : float
        Each round's vote is multiplied by this.
    random_state : int, RandomState or None
        Settles ties between features, and any sampling.
    algorithm : "discrete", "real", "gentle" or "logit"
        "SAMME" and "SAMME.R" name the first two. "gentle" also takes a y with a 0/1 column for each label.
    max_depth, max_leaf_nodes, min_samples_leaf, max_features
        The built-in tree, as in scikit-learn's. `max_depth="auto"` is 1 unless `max_leaf_nodes` is set.
    max_bins : int or None
        None finds exact splits. An integer splits between that many quantile bins.
    categorical_features : "from_dtype", None, or a list of names, positions or flags
        "from_dtype" takes text and category columns.
    class_weight : dict, "balanced" or None
        Multiplies the starting weights, and those of the validation rows.
    subsample : float or "balanced"
        The share of the rows that each learner sees. "balanced" draws as many of each class (RUSBoost).
    calibration : "auto", int or None
        "auto" fits the temperature of `predict_proba` on validation rows, or else on the training rows. An
        integer cross-fits it on that many folds. None gives scikit-learn's values.
    early_stopping : bool
        Keep the round that is best on `X_val`, or else on a held-out `validation_fraction` of the rows, and
        stop after `n_iter_no_change` rounds without a better one.
    scoring : "error", "loss", or a scorer or its name
        What early stopping follows. "loss" is the log loss at the best temperature; it also breaks ties.
    target_error : float or None
        Stop once the training error is at most this.
    warm_start : bool
        `fit` adds rounds to the fitted model, up to `n_estimators`.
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
        With validation rows, also `val_error`, `val_loss` and `val_score`.

    The other attributes are scikit-learn's.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = {
        "algorithm": one_of("discrete", "real", "gentle", "logit", *_ALIASES),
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
        n_iter_no_change: int = 100,
        scoring: Any = "error",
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._rule() == "gentle"
        return tags

    def _rule(self) -> str:
        return _ALIASES.get(str(self.algorithm), str(self.algorithm))

    def _read_training(self, X: Any, y: Any, sample_weight: Any, *, multilabel: bool = False) -> Training:
        if self._rule() != "gentle" and is_label_table(y):
            raise ValueError("y should be a 1d array; a column for each label needs algorithm='gentle'")
        data = super()._read_training(X, y, sample_weight, multilabel=True)
        if data.y.ndim == 2 and (self.class_weight is not None or self.subsample == "balanced"):
            raise ValueError("class_weight and subsample='balanced' need one class a row, not several labels")
        if isinstance(self.class_weight, Mapping) and 0 in self.class_weight.values():
            raise ValueError(
                "class_weight must be above 0; to leave out a class, give its rows sample_weight 0"
            )
        self._check_learner(data)
        return data

    def _has_foreign_learner(self) -> bool:
        fits_numbers = self._rule() in ("gentle", "logit")
        return super()._has_foreign_learner() and not (
            fits_numbers and runs_on_engine(self.estimator, classify=False)
        )

    def _check_learner(self, data: Training) -> None:
        estimator, rule = self.estimator, self._rule()
        if not (data.as_given or (rule == "logit" and isinstance(estimator, DecisionStump))):
            return
        regresses = hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
        rates = hasattr(estimator, "predict_proba")
        suits, wanted = {
            "discrete": (not regresses, "a classifier"),
            "real": (rates, "a classifier with predict_proba"),
            "gentle": (regresses or rates, "a regressor, or a classifier with predict_proba"),
            "logit": (regresses, "a regressor"),
        }[rule]
        if not suits:
            raise ValueError(
                f"algorithm={self.algorithm!r} needs {wanted} as estimator=, not {type(estimator).__name__}"
            )

    def _booster(self, rows: Rows, learner: Any, data: Training, seed: int) -> Booster:
        # The other rules are imported when they are used, to keep the default quick to start.
        rule, subsampled = self._rule(), self.subsample != 1
        common = rows, learner, data.n_class_slots, float(self.learning_rate)
        shares = bag_shares(rows, self.subsample, data.n_classes) if subsampled else None
        if rule == "real":
            from upweight.boosting.real import Real

            return Real(*common, shares)
        if rule == "gentle":
            from upweight.boosting.gentle import Gentle, GentleAgainstRest

            against_rest = data.y.ndim == 2 or data.n_classes > 2
            return (GentleAgainstRest if against_rest else Gentle)(*common, subsampled)
        if rule == "logit":
            from upweight.boosting.logit import Logit

            return Logit(*common)
        return Discrete(*common, shares)

    def _link(self, data: Training) -> str:
        return VOTES if self._rule() == "discrete" else MULTILABEL if data.y.ndim == 2 else LOG_ODDS

    def _tree_classes(self, data: Training) -> int:
        return {"logit": 0, "gentle": 2}.get(self._rule(), data.n_class_slots)

    def _member_classes(self) -> np.ndarray | None:
        if self._facts.get("rule") == "logit":
            return None
        return np.arange(2) if self._ensemble.members_a_round > 1 else self.classes_
