"""Random forests (Breiman 2001): bagged trees that choose each split among a few random features."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from upweight.averaging.sampling import BOOTSTRAP, PASTING, Sampler
from upweight.boosting.class_weights import with_class_weights
from upweight.data.training import Training
from upweight.estimators.averaged import Averaged, AveragedClassifier, AveragedRegressor
from upweight.estimators.members import end_nodes
from upweight.estimators.parameters import NONE, Allowed, integer, one_of

_TREE_PARAMETERS = ("max_depth", "min_samples_split", "min_samples_leaf", "max_features", "max_leaf_nodes")
_RULES = Averaged._own_rules | {"max_depth": NONE | integer(1)}


class _Forest(Averaged):
    bootstrap: bool

    @property
    def n_outputs_(self) -> int:
        check_is_fitted(self)
        return 1

    def apply(self, X: Any) -> np.ndarray:
        """(rows, trees): the node at which each row ends, numbered as in `estimators_`."""
        return end_nodes(self._ensemble.forest, self._encode(X), self.n_jobs)

    def _learner(self) -> Any:
        return self._tree(**{name: getattr(self, name) for name in _TREE_PARAMETERS})

    def _sampler(self, data: Training, seed: int) -> Sampler:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError("max_samples cannot be set if bootstrap=False: every tree then gets every row")
        method, (n_rows, n_features) = BOOTSTRAP if self.bootstrap else PASTING, data.X.shape
        return Sampler(
            method, seed, n_rows, self._count_draws(data, method), data.weights, n_features, n_features
        )


class RandomForestClassifier(_Forest, AveragedClassifier):
    """The average class shares of trees that were each grown on a bootstrap sample.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    criterion : "gini"
    max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes
        The limits of a tree, as in scikit-learn.
    max_features : "sqrt", "log2", int, float or None
        The features drawn for each split.
    bootstrap : bool
        False gives every tree every row.
    class_weight : dict, "balanced", "balanced_subsample" or None
        Multiplies the rows' weights. "balanced_subsample" balances the classes within each tree's sample.
    max_samples, oob_score, warm_start
        As in BaggingClassifier.
    max_bins, categorical_features, n_jobs, random_state, verbose
        As in AdaBoostClassifier.

    The attributes are scikit-learn's.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = _RULES | {
        "criterion": one_of("gini"),
        "class_weight": one_of(None, "balanced", "balanced_subsample")
        | Allowed("a dict", lambda value: isinstance(value, dict)),
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        max_samples: float | None = None,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.max_samples = max_samples
        self.max_bins = max_bins
        self.categorical_features = categorical_features

    def _weighed(self, data: Training) -> Training:
        if self.class_weight in (None, "balanced_subsample"):
            return data
        return with_class_weights(data, self.class_weight)

    def _sampler(self, data: Training, seed: int) -> Sampler:
        sampler = super()._sampler(data, seed)
        return (
            replace(sampler, balanced_labels=data.y) if self.class_weight == "balanced_subsample" else sampler
        )


class RandomForestRegressor(_Forest, AveragedRegressor):
    """The mean prediction of trees that were each grown on a bootstrap sample.

    The parameters are those of RandomForestClassifier, without `class_weight`.
    """

    _own_rules: ClassVar[dict[str, Allowed]] = _RULES | {"criterion": one_of("squared_error")}

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        max_samples: float | None = None,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.max_samples = max_samples
        self.max_bins = max_bins
        self.categorical_features = categorical_features
