"""Cross-validating every ensemble that suits a task, on the same folds."""

import functools
import math
import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags, indexable
from sklearn.utils.validation import has_fit_parameter

from upweight.boosting.watchers import progress_bar
from upweight.data.columns import is_position
from upweight.data.targets import read_weights
from upweight.data.task import are_class_codes
from upweight.data.training import Training
from upweight.data.user_table import take_columns, take_rows
from upweight.estimators.adaboost import AdaBoostClassifier
from upweight.estimators.adaboost_regressor import AdaBoostRegressor
from upweight.estimators.bagging import BaggingClassifier, BaggingRegressor
from upweight.estimators.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from upweight.estimators.iterated_bagging import IteratedBaggingRegressor
from upweight.estimators.multiboost import MultiBoostClassifier
from upweight.estimators.parameters import NONE, Allowed, check_values, integer, one_of
from upweight.estimators.random_forest import RandomForestClassifier, RandomForestRegressor
from upweight.explain.display import Result, Table

_RULES = {
    "task": one_of("auto", "classification", "regression"),
    "cv": integer(2)
    | Allowed("a splitter or a list of folds", lambda value: hasattr(value, "split") or np.iterable(value)),
    "scoring": NONE
    | Allowed("one scorer or its name", lambda value: isinstance(value, str) or callable(value)),
    "models": NONE
    | Allowed("a dict of estimators", lambda value: isinstance(value, Mapping) and bool(value)),
}
_CLASSIFIERS: dict[str, tuple[type, dict[str, Any]]] = {
    "AdaBoost, stumps": (AdaBoostClassifier, {}),
    "AdaBoost, depth 6": (AdaBoostClassifier, {"max_depth": 6}),
    "Real AdaBoost": (AdaBoostClassifier, {"algorithm": "real"}),
    "Gentle AdaBoost": (AdaBoostClassifier, {"algorithm": "gentle"}),
    "LogitBoost": (AdaBoostClassifier, {"algorithm": "logit"}),
    "Gradient boosting": (GradientBoostingClassifier, {}),
    "MultiBoosting, depth 6": (MultiBoostClassifier, {"max_depth": 6}),
    "Bagging": (BaggingClassifier, {}),
    "Wagging": (BaggingClassifier, {"sampling": "wagging"}),
    "Random forest": (RandomForestClassifier, {}),
}
_REGRESSORS: dict[str, tuple[type, dict[str, Any]]] = {
    "AdaBoost.R2, depth 3": (AdaBoostRegressor, {}),
    "AdaBoost.R2, depth 10": (AdaBoostRegressor, {"max_depth": 10}),
    "Gradient boosting": (GradientBoostingRegressor, {}),
    "Iterated bagging": (IteratedBaggingRegressor, {}),
    "Bagging": (BaggingRegressor, {}),
    "Wagging": (BaggingRegressor, {"sampling": "wagging"}),
    # With its default of all the features, a forest would only repeat bagging.
    "Random forest, 1/3 of features": (RandomForestRegressor, {"max_features": 1 / 3}),
}


class Entry(NamedTuple):
    """The numbers are NaN if `failure` is set."""

    name: str
    score: float  # the mean over the folds
    spread: float  # their standard deviation
    seconds: float  # the median time of a fit, which leaves out compiling
    scores: tuple[float, ...]
    failure: str | None
    estimator: Any  # unfitted


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """The entries, best first."""

    task: str
    scoring: str
    n_folds: int
    entries: tuple[Entry, ...]

    @property
    def best(self) -> Entry:
        return self.entries[0]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self}[name]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, fit for JSON; `pandas.DataFrame(result.to_dict()["models"])` is the table."""
        models = [
            {"name": entry.name}
            | {
                name: None if entry.failure else getattr(entry, name)
                for name in ("score", "spread", "seconds")
            }
            | {"scores": list(entry.scores), "failure": entry.failure}
            for entry in self
        ]
        return {"task": self.task, "scoring": self.scoring, "n_folds": self.n_folds, "models": models}

    def tables(self) -> list[Table]:
        rows = []
        for entry in self:
            numbers = [f"{entry.score:#.4g}", f"{entry.spread:#.2g}", f"{entry.seconds:.3f} s"]
            rows.append([entry.name, *(["failed", "", ""] if entry.failure else numbers)])
        title = f"{self.task.capitalize()}, {self.n_folds} folds, best first"
        notes = [f"{entry.name} failed: {entry.failure}" for entry in self if entry.failure]
        return [Table(title, ("model", self.scoring, "spread", "fit time"), rows, "<>>>", notes)]


def compare(
    X: Any,
    y: Any,
    *,
    task: str = "auto",
    sample_weight: Any = None,
    cv: Any = 5,
    scoring: Any = None,
    n_estimators: int = 100,
    models: Mapping[str, Any] | None = None,
    categorical_features: Any = "from_dtype",
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Comparison:
    """Cross-validate each ensemble that suits the task, beside a baseline that ignores X.

    Parameters
    ----------
    task : "auto", "classification" or "regression"
        "auto" takes text, flags and up to 20 whole numbers that recur for classes.
    sample_weight : array or None
        Weights the rows both in each fit and in each score.
    cv : int, splitter or list of (train, test)
        An integer makes shuffled folds, stratified for classes.
    scoring : str, callable or None
        As in scikit-learn; higher is better. None is accuracy, or R².
    models : dict of estimators, or None
        Compare these instead, as they are.
    n_estimators, categorical_features, random_state, n_jobs
        Passed to each of the standard ensembles. `random_state` also shuffles the folds.
    """
    shared = {"n_estimators": n_estimators, "categorical_features": categorical_features}
    shared |= {"random_state": random_state, "n_jobs": n_jobs}
    check_values("compare", {"task": task, "cv": cv, "scoring": scoring, "models": models} | shared, _RULES)
    classify = _holds_classes(y) if task == "auto" else task == "classification"
    data = Training.read(X, y, None, categorical_features, classify=classify)  # bad input fails once, here
    y = data.y if data.classes is None else data.classes[data.y]
    weights = read_weights(sample_weight, len(y))
    shuffling = {"shuffle": True, "random_state": random_state} if is_position(cv) else {}
    folds = list(check_cv(cv, y, classifier=classify, **shuffling).split(X, y))
    X = indexable(X)[0]
    scoring = scoring or ("accuracy" if classify else "r2")
    scorer = check_scoring(scoring=scoring)
    are_standard = models is None
    if models is None:
        kinds = _CLASSIFIERS if classify else _REGRESSORS
        models = {name: kind(**own, **shared) for name, (kind, own) in kinds.items()}
        models |= {"Commonest class": DummyClassifier()} if classify else {"Mean target": DummyRegressor()}

    entries = []
    with progress_bar("Comparing", len(models), bool(verbose)) as advance, warnings.catch_warnings():
        if are_standard:  # the user did not choose them, and an early stop shows in the score
            warnings.simplefilter("ignore", ConvergenceWarning)
        for name, model in models.items():
            entries.append(_evaluate(str(name), model, X, y, weights, folds, scorer))
            if advance:
                advance(len(entries))
    entries.sort(key=lambda entry: math.inf if entry.failure else -entry.score)
    if entries[0].failure:
        raise ValueError(f"No model could be scored. {entries[0].name}: {entries[0].failure}")
    title = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
    return Comparison("classification" if classify else "regression", title, len(folds), tuple(entries))


def _holds_classes(y: Any) -> bool:
    values = np.asarray(y)
    if str(getattr(y, "dtype", "")) == "category":
        return True
    if values.dtype.kind == "O" and not any(isinstance(value, str | None) for value in values.flat):
        values = np.array(values.tolist())
    if values.dtype.kind not in "iuf":
        return True
    return are_class_codes(np.unique(values), len(values), str(getattr(y, "name", "")))


def _fit_and_score(
    model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, fold: Any, scorer: Any
) -> tuple[float, float]:
    """The score, and the time of the fit. `cross_validate` weights a score only under metadata routing."""
    if weights is not None and not has_fit_parameter(model, "sample_weight"):
        raise ValueError("its fit takes no sample_weight")
    model, (train, test) = clone(model), map(np.asarray, fold)
    columns = train if get_tags(model).input_tags.pairwise else None  # of a precomputed kernel

    def use(action: Any, rows: np.ndarray) -> Any:
        weighting = {} if weights is None else {"sample_weight": weights[rows]}
        return action(take_columns(take_rows(X, rows), columns), y[rows], **weighting)

    started = time.perf_counter()
    use(model.fit, train)
    seconds = time.perf_counter() - started
    return use(functools.partial(scorer, model), test), seconds


def _evaluate(
    name: str, model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, folds: list[Any], scorer: Any
) -> Entry:
    try:
        scores, times = np.array([_fit_and_score(model, X, y, weights, fold, scorer) for fold in folds]).T
        if not np.isfinite(scores).all():
            raise ValueError("the score is undefined on some fold")
    except ValueError as error:  # such as a learner no better than chance; the others still have results
        return Entry(name, math.nan, math.nan, math.nan, (), str(error), model)
    spread, seconds = scores.std(ddof=len(scores) > 1), np.median(times)
    return Entry(
        name, float(scores.mean()), float(spread), float(seconds), tuple(scores.tolist()), None, model
    )
