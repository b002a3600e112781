"""From flags to an estimator."""

import importlib
import re
import sys
import warnings
from typing import Any

import numpy as np

import upweight
from upweight.cli.choices import CLASSIFICATION, ModelChoices, flag
from upweight.cli.reading.columns import CATEGORY, DATE
from upweight.cli.reading.names import gist, listing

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
_CLASS_WEIGHT = re.compile(r"(.+?)[=:] *(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) *(?:,|$)")


def build(choices: ModelChoices, read: dict[str, Any], notes: list[str]) -> Any:
    """The estimator for the data that `read` sums up."""
    task = read["task"]
    name = _for_task(_ENSEMBLES[choices.ensemble], task, f"--ensemble {choices.ensemble}")
    parameters = dict(choices.parameters)
    if choices.estimator != "tree" or choices.steps is not None:
        parameters["estimator"] = _learner(choices, task, read["features"])
    model = getattr(upweight, name)()
    if choices.tune and choices.ensemble == "adaboost" and "estimator" not in parameters:
        tuned = getattr(upweight, f"{name}CV")()
        if not (unknown := _unknown(tuned, parameters)):
            model = tuned
        else:
            notes.append(f"Not tuned, since the search does not cover {unknown}")
    if unknown := _unknown(model, parameters):
        raise ValueError(f"{unknown} does not apply to {name}")
    check_scoring(parameters.get("scoring"), read)
    if parameters.get("class_weight") not in (None, "balanced", "balanced_subsample"):
        parameters["class_weight"] = _class_weights(str(parameters["class_weight"]), list(read["classes"]))
    return model.set_params(**parameters, verbose=int(sys.stderr.isatty()))


def check_scoring(name: Any, read: dict[str, Any]) -> None:
    """Try the scorer on a trivial model, since its own complaint would come late and name no flag."""
    if name in (None, "error", "loss"):
        return
    from sklearn.dummy import DummyClassifier, DummyRegressor
    from sklearn.metrics import get_scorer, get_scorer_names

    if read["task"] == CLASSIFICATION:
        y, trivial = np.array(list(read["classes"])), DummyClassifier()
        suitable = "accuracy, balanced_accuracy, f1_macro, neg_log_loss or roc_auc" + "_ovr" * (len(y) > 2)
    else:
        y, trivial = np.linspace(read["range"][0], read["range"][1], 12), DummyRegressor()
        suitable = "r2, neg_mean_absolute_error or neg_root_mean_squared_error"
    if name not in get_scorer_names():
        raise ValueError(f"--scoring {name} is not one of scikit-learn's scorers. Try {suitable}")
    try:
        with warnings.catch_warnings(action="ignore"):
            get_scorer(name)(trivial.fit(y, y), y, y)
    except (ValueError, AttributeError):
        raise ValueError(
            f"--scoring {name} does not suit this {read['task']} of {read['target']!r}. Try {suitable}"
        ) from None


def _class_weights(text: str, classes: list[Any]) -> dict[Any, float]:
    """From yes=5,no=1. A label may itself hold commas and equals signs, as <=50K does."""
    pairs = list(_CLASS_WEIGHT.finditer(text))
    if not pairs or pairs[-1].end() != len(text):
        raise ValueError(f"--class-weight takes balanced, or weights such as {classes[-1]}=5,{classes[0]}=1")
    weights = {}
    for name, weight in (pair.groups() for pair in pairs):
        alike = [label for label in classes if str(label) == name.strip()]
        alike = alike or [label for label in classes if gist(str(label)) == gist(name.strip())]
        if len(alike) != 1:
            known = listing(list(map(str, classes)))
            raise ValueError(f"--class-weight: there is no class {name.strip()!r}. The classes are {known}")
        weights[alike[0]] = float(weight)
    return weights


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
