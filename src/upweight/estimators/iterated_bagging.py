"""Iterated bagging, which lowers bias as well as variance."""

from typing import Any, ClassVar, Self

import numpy as np

from upweight.averaging.iterated import STOP_REASONS, bag_in_stages
from upweight.averaging.sampling import BOOTSTRAP, Sampler
from upweight.boosting.watchers import progress_bar
from upweight.compiled.team import Team
from upweight.estimators.bagged import Bagged
from upweight.estimators.base import StagedRegressor
from upweight.estimators.members import check_leaves
from upweight.estimators.parameters import Allowed, integer
from upweight.io.checks import checked_array, require
from upweight.model.ensemble import IDENTITY, Ensemble


class IteratedBaggingRegressor(StagedRegressor, Bagged):
    """A sum of bagged stages, each fitted to the out-of-bag residuals of those before it.

    Parameters
    ----------
    estimator : estimator or None
        The learner. None is an unpruned tree.
    n_estimators : int
        The members in each stage. With few, the out-of-bag residuals are noisy and the stages end early.
    max_stages : int
        The most stages to fit. They usually end sooner, when the out-of-bag error rises.
    max_bins, categorical_features, n_jobs, random_state, verbose
        As in AdaBoostClassifier.

    Attributes
    ----------
    n_stages_, n_estimators_ : int
        The stages kept, and the members in all of them.
    history_ : dict of arrays
        `oob_rmse`: the root mean squared out-of-bag residual after each stage.
    stop_reason_ : "oob_error_rose", "perfect_fit" or "max_stages"
    estimators_ : sequence
        The members, stage after stage.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = {"max_stages": integer(1, 10_000)}

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        max_stages: int = 10,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_stages = max_stages
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data, size = self._read_training(X, y, sample_weight), self.n_estimators
        n_rows, n_features = len(data.y), len(data.schema.kinds)
        sampler = Sampler(BOOTSTRAP, self._draw_seed(), n_rows, n_rows, data.weights, n_features, n_features)
        bar = progress_bar("Bagging", size * self.max_stages, bool(self.verbose))
        with Team(self.n_jobs) as team, bar as advance:
            fitter = self._fitter(data, n_features, team)
            members, errors, reason = bag_in_stages(fitter, data.y, sampler, size, self.max_stages, advance)
        joined = fitter.join(members, size)
        self._fitted = Ensemble(data.schema, None, joined, np.ones(len(errors)), np.zeros(1), IDENTITY)
        self._facts = {"history": {"oob_rmse": errors}, "stop_reason": reason}
        return self

    def _check_facts(self) -> None:
        errors = checked_array(self.history_["oob_rmse"], "oob_rmse", "f8", 1)
        require(
            len(self.history_) == 1 and len(errors) == self.n_stages_, "the history does not suit the stages"
        )
        require(
            self._ensemble.link == IDENTITY and self.stop_reason_ in STOP_REASONS, "bad link or stop_reason"
        )
        check_leaves(self._ensemble, None)

    @property
    def n_stages_(self) -> int:
        return self._ensemble.n_rounds

    @property
    def n_estimators_(self) -> int:
        return len(self)

    @property
    def history_(self) -> dict[str, np.ndarray]:
        return self._fact("history")

    @property
    def stop_reason_(self) -> str:
        return self._fact("stop_reason")
