"""What all our estimators share: they hold an Ensemble, and read every result from it."""

import os
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state, get_tags

from upweight.compiled.team import Team
from upweight.data.lazy import is_dask
from upweight.data.matrix import Matrix
from upweight.data.training import Training
from upweight.estimators.lazy_results import lazily
from upweight.estimators.parameters import Allowed, check_parameters
from upweight.estimators.tree_parameters import runs_on_engine
from upweight.model.ensemble import Ensemble


class EnsembleEstimator(BaseEstimator):
    """A fit sets `_fitted` and `_facts` together, at its end, so one that fails changes nothing.

    `_facts` holds whatever else the fit learned, as JSON values and arrays of numbers; it is saved as it is.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = {}
    _classifies: ClassVar[bool] = False
    _fitted: Ensemble
    _facts: dict[str, Any]
    random_state: Any

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        if hasattr(getattr(self, "estimator", None), "__sklearn_tags__"):
            theirs = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = theirs.allow_nan, theirs.sparse
        return tags

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `upweight.load` opens. A failure leaves any old file whole."""
        from upweight.estimators.saving import save

        save(self, path)

    @property
    def n_features_in_(self) -> int:
        return len(self._ensemble.schema.kinds)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self._ensemble.schema.names is None:
            raise AttributeError("feature_names_in_ is absent: the training columns had no names")
        return np.array(self._ensemble.schema.names, object)

    @property
    def _ensemble(self) -> Ensemble:
        try:
            return self._fitted
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _fact(self, name: str) -> Any:
        if self._ensemble and name not in self._facts:
            raise AttributeError(f"This {type(self).__name__} was fitted without {name}")
        return self._facts[name]

    def _check_facts(self) -> None:
        """Raise ValueError unless `_facts`, just read from a file, suit the ensemble."""

    def _has_foreign_learner(self) -> bool:
        """Whether `estimator` is one that the engine cannot run, and which gets the user's own table."""
        estimator = getattr(self, "estimator", None)
        return estimator is not None and not runs_on_engine(estimator, classify=self._classifies)

    def _read_training(self, X: Any, y: Any, sample_weight: Any, *, multilabel: bool = False) -> Training:
        check_parameters(self, self._own_rules)
        categorical = getattr(self, "categorical_features", None)
        return Training.read(
            X,
            y,
            sample_weight,
            categorical,
            classify=self._classifies,
            as_given=self._has_foreign_learner(),
            multilabel=multilabel,
        )

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _encode(self, X: Any) -> Matrix:
        return self._ensemble.read(X, type(self).__name__)

    def _scores(self, X: Any) -> np.ndarray:
        with Team(getattr(self, "n_jobs", 1)) as team:
            return self._ensemble.scores(self._encode(X), team)

    def _staged_scores(self, X: Any) -> Iterator[tuple[int, np.ndarray]]:
        return enumerate(self._ensemble.staged_scores(self._encode(X)), 1)

    def predict(self, X: Any) -> np.ndarray:
        """The label, or the target, of each row."""
        if is_dask(X):
            return lazily(self, "predict", X)
        return self._ensemble.predictions(self._scores(X))


class EnsembleClassifier(ClassifierMixin, EnsembleEstimator):
    _classifies = True

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(self._ensemble.classes)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        if is_dask(X):
            return lazily(self, "predict_proba", X)
        return self._ensemble.probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        if is_dask(X):
            return lazily(self, "predict_log_proba", X)
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class StagedClassifier(EnsembleClassifier):
    """A classifier built in rounds. Each `staged_` method yields its result after every round."""

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class; with two classes, one score that is positive for the second."""
        if is_dask(X):
            return lazily(self, "decision_function", X)
        return self._ensemble.decision(self._scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        return (self._ensemble.decision(scores, n_rounds) for n_rounds, scores in self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return (self._ensemble.predictions(scores) for _, scores in self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        return (self._ensemble.probabilities(scores, n_rounds) for n_rounds, scores in self._staged_scores(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        from sklearn.metrics import accuracy_score  # slow to import, and a fit needs none of it

        return (
            accuracy_score(y, predicted, sample_weight=sample_weight) for predicted in self.staged_predict(X)
        )


class StagedRegressor(RegressorMixin, EnsembleEstimator):
    """A regressor built in rounds or stages. Each `staged_` method yields its result after every one."""

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return (self._ensemble.predictions(scores) for _, scores in self._staged_scores(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        from sklearn.metrics import r2_score

        return (r2_score(y, predicted, sample_weight=sample_weight) for predicted in self.staged_predict(X))
