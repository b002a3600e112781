"""What bagging, forests and iterated bagging share: members that were fitted to resamples."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from upweight.averaging.bagging import MemberFitter
from upweight.averaging.foreign import ForeignFitter
from upweight.averaging.sampling import Sampler, narrowed
from upweight.averaging.trees import TreeMembers, renumbered, undivided
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.estimators.base import EnsembleEstimator
from upweight.estimators.members import Indexable, Members
from upweight.estimators.tree_parameters import refuse_tree_parameters, tree_limits
from upweight.model.ensemble import Ensemble
from upweight.model.foreign import ForeignMembers
from upweight.model.forest import LEAF, Forest


class BaggedMembers(Members):
    """Each member as it was fitted: at full strength, and on its own columns."""

    def __init__(self, ensemble: Ensemble, n_averaged: int, sampler: Sampler | None) -> None:
        super().__init__(ensemble, ensemble.classes)
        self._n_averaged, self._sampler = n_averaged, sampler

    def _build(self, index: int) -> Any:
        ensemble, schema = self._ensemble, self._ensemble.schema
        if isinstance(ensemble.members, ForeignMembers):
            return super()._build(index)
        member = undivided(ensemble.members[index], self._n_averaged, classify=ensemble.classes is not None)
        columns = None if self._sampler is None else self._sampler.columns(index)
        # A damaged file's tree may use columns that it never drew, and must not be given fewer.
        if columns is not None and np.isin(member.tree.nodes["feature"], np.append(columns, LEAF)).all():
            member, schema = renumbered(member, columns, np.arange(len(columns))), narrowed(schema, columns)
        alone = replace(ensemble, schema=schema, members=Forest.of([member]), round_weights=np.ones(1))
        return Members(alone, ensemble.classes)[0]


class Bagged(Indexable, EnsembleEstimator):
    """The members are clones of `estimator`, or else unpruned trees."""

    n_estimators: int
    max_bins: int | None
    categorical_features: Any
    n_jobs: int | None
    verbose: int

    def __len__(self) -> int:
        return len(self._ensemble.members)

    @property
    def estimators_(self) -> Sequence[Any]:
        return BaggedMembers(self._ensemble, self._ensemble.members_a_round, None)

    @property
    def estimator_(self) -> Any:
        check_is_fitted(self)
        return self._learner()

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._ensemble.members.gains(self.n_features_in_, np.ones(len(self)))

    def _learner(self) -> Any:
        given = getattr(self, "estimator", None)
        return self._tree() if given is None else given

    def _tree(self, **parameters: Any) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        return (DecisionTreeClassifier if self._classifies else DecisionTreeRegressor)(**parameters)

    def _fitter(self, data: Training, n_columns: int, team: Team) -> MemberFitter:
        learner = self._learner()
        if not data.as_given:
            return TreeMembers(
                data, tree_limits(learner, (len(data.y), n_columns), None), self.max_bins, team
            )
        # Bagging's own max_features applies to any learner.
        own = SimpleNamespace(max_bins=self.max_bins, categorical_features=self.categorical_features)
        refuse_tree_parameters(own, on_engine=False)
        return ForeignFitter(data, learner, self.n_jobs)
