"""From flags to an estimator."""

import importlib
from dataclasses import dataclass, field
from typing import Any

import upweight
from upweight.cli.dataset import Dataset
from upweight.cli.reading.columns import CATEGORY, DATE
from upweight.cli.reading.names import listing
from upweight.cli.roles import CLASSIFICATION

# A classifier and a regressor for each choice.
_ENSEMBLES = {
    "adaboost": ("AdaBoostClassifier", "AdaBoostRegressor"),
    "gradient-boosting": ("GradientBoostingClassifier", "GradientBoostingRegressor"),
    "random-forest": ("RandomForestClassifier", "RandomForestRegressor"),
    "bagging": ("BaggingClassifier", "BaggingRegressor"),
    "multiboost": ("MultiBoostClassifier", None),
    "iterated-bagging": (None, "IteratedBaggingRegressor"),
}
_LEARNERS = {
    "linear": ("linear_model.LogisticRegression", "linear_model.Ridge"),
    "knn": ("neighbors.KNeighborsClassifier", "neighbors.KNeighborsRegressor"),
    "svm": ("svm.SVC", "svm.SVR"),
    "naive-bayes": ("naive_bayes.GaussianNB", None),
}


@dataclass(frozen=True)
class ModelChoices:
    ensemble: str = "adaboost"
    estimator: str = "tree"
    steps: int | None = None
    tune: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)  # only those that the user gave


def flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def build(choices: ModelChoices, data: Dataset, notes: list[str]) -> Any:
    task = data.task
    name = _for_task(_ENSEMBLES[choices.ensemble], task, f"--ensemble {choices.ensemble}")
    parameters = dict(choices.parameters)
    if choices.estimator != "tree" or choices.steps is not None:
        parameters["estimator"] = _learner(choices, task, data.summary["features"])
    model = getattr(upweight, name)()
    if choices.tune and choices.ensemble == "adaboost" and "estimator" not in parameters:
        tuned = getattr(upweight, f"{name}CV")()
        if not (unknown := _unknown(tuned, parameters)):
            model = tuned
        else:
            notes.append(f"Not tuned, since the search does not cover {unknown}")
    if unknown := _unknown(model, parameters):
        raise ValueError(f"{unknown} does not apply to {name}")
    return model.set_params(**parameters)


def is_tuned(model: Any) -> bool:
    return type(model).__name__.endswith("CV")


def _unknown(model: Any, parameters: dict[str, Any]) -> str:
    return ", ".join(flag(name) for name in parameters if name not in model.get_params(deep=False))


def _for_task(pair: tuple[str | None, str | None], task: str, choice: str) -> str:
    if (name := pair[task != CLASSIFICATION]) is None:
        raise ValueError(f"{choice} cannot do {task}. If that is not the task, give --task")
    return name


def _learner(choices: ModelChoices, task: str, kinds: dict[str, str]) -> Any:
    if choices.estimator == "stump":
        _for_task(("stump", None), task, "--estimator stump")
        return upweight.DecisionStump(steps=choices.steps)
    if choices.steps is not None:
        raise ValueError("--steps applies only to --estimator stump")
    path = _for_task(_LEARNERS[choices.estimator], task, f"--estimator {choices.estimator}")
    module, name = path.split(".")
    return _with_encoding(getattr(importlib.import_module(f"sklearn.{module}"), name)(), kinds)


def _with_encoding(learner: Any, kinds: dict[str, str]) -> Any:
    """scikit-learn's learners need scaled numbers with no gaps. A LIBSVM matrix has no kinds."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
    from sklearn.utils import get_tags

    if not kinds:
        if not get_tags(learner).input_tags.sparse:
            raise ValueError("This --estimator cannot use the sparse rows of a LIBSVM file")
        return make_pipeline(MaxAbsScaler(), learner)
    if dates := [name for name, kind in kinds.items() if kind == DATE]:
        raise ValueError(f"This --estimator cannot use dates: leave {listing(dates)} out with --drop")
    categorical = [name for name, kind in kinds.items() if kind == CATEGORY]
    scaled = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    numeric = [name for name in kinds if name not in categorical]
    return make_pipeline(make_column_transformer((scaled, numeric), (one_hot, categorical)), learner)
