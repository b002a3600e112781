"""Bagging and wagging, with any learner."""

from typing import Any, ClassVar, cast

import numpy as np
from sklearn.utils.metaestimators import available_if

from upweight.averaging.sampling import BOOTSTRAP, PASTING, WAGGING, Sampler
from upweight.data.columns import is_position
from upweight.data.training import Training
from upweight.data.user_table import take_columns
from upweight.estimators.averaged import Averaged, AveragedClassifier, AveragedRegressor
from upweight.estimators.parameters import FLAG, SHARE, Allowed, integer, one_of
from upweight.model.foreign import ForeignMembers


class _Bagging(Averaged):
    _own_rules: ClassVar[dict[str, Allowed]] = Averaged._own_rules | {
        "max_features": integer(1) | SHARE,
        "bootstrap_features": FLAG,
        "sampling": one_of(BOOTSTRAP, WAGGING),
    }

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        sampling: str = "bootstrap",
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.sampling = sampling
        self.max_bins = max_bins
        self.categorical_features = categorical_features

    @property
    def estimators_features_(self) -> list[np.ndarray]:
        """The columns that each member takes."""
        drawn = map(self._replayed_sampler().columns, range(len(self)))
        return [np.arange(self.n_features_in_) if columns is None else columns for columns in drawn]

    def _sampler(self, data: Training, seed: int) -> Sampler:
        if self.sampling == WAGGING and (self.max_samples is not None or not self.bootstrap):
            raise ValueError(
                "Wagging gives every member every row, so max_samples and bootstrap cannot be set"
            )
        method = self.sampling if self.bootstrap else PASTING
        n_rows, n_features, asked = len(data.y), len(data.schema.kinds), self.max_features
        n_columns = int(asked) if is_position(asked) else max(1, int(asked * n_features))
        if n_columns > n_features:
            raise ValueError(f"max_features={asked} is more than the {n_features} feature(s) of X")
        n_draws, repeats = self._count_draws(data, method), bool(self.bootstrap_features)
        return Sampler(method, seed, n_rows, n_draws, data.weights, n_features, n_columns, repeats)


class BaggingClassifier(_Bagging, AveragedClassifier):
    """The average of learners that were each fitted to a random resample of the rows.

    Parameters
    ----------
    estimator : estimator or None
        The learner. None is an unpruned tree.
    n_estimators : int
        The number of members.
    max_samples : int, float or None
        The rows that a member draws: a number, or a share. None is as many as there are.
    max_features : int or float
        The columns that a member draws.
    bootstrap, bootstrap_features : bool
        Whether rows, and columns, are drawn with replacement.
    oob_score : bool or callable
        Score each row by the members that did not see it; a callable is the metric.
    warm_start : bool
        Keep the members of the last fit, and add to them.
    sampling : "bootstrap" or "wagging"
        Wagging gives each member all the rows, with random Exponential(1) weights.
    max_bins, categorical_features, n_jobs, random_state, verbose
        As in AdaBoostClassifier.

    The attributes are scikit-learn's, and `feature_importances_` for trees.
    """

    def _members_have_margins(self) -> bool:
        if not self.__sklearn_is_fitted__():
            return hasattr(self.estimator, "decision_function")
        members = self._ensemble.members
        return isinstance(members, ForeignMembers) and all(
            hasattr(voter.estimator, "decision_function") and len(voter.estimator.classes_) == self.n_classes_
            for voter in members
        )

    @available_if(_members_have_margins)
    def decision_function(self, X: Any) -> np.ndarray:
        """The mean of the members' own. It exists if they have one, and each of them saw every class."""
        X, voters = self._encode(X), cast(ForeignMembers, self._ensemble.members)
        margins = (voter.estimator.decision_function(take_columns(X, voter.features)) for voter in voters)
        return np.asarray(sum(margins)) / len(voters)


class BaggingRegressor(_Bagging, AveragedRegressor):
    """The mean prediction of learners that were each fitted to a random resample of the rows.

    The parameters are those of BaggingClassifier.
    """
