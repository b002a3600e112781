"""One small fitted model of each kind, shared by the tests of this folder."""

import functools

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB

import upweight as uw
from tests.samples import awkward

N_ROWS = 150


def table(task):
    """Two or three classes, labels, or a number; over a frame with gaps and a text column."""
    X, y = awkward(1, N_ROWS, {"two": 2, "three": 3, "labels": 8, "number": N_ROWS}[task])
    X = pd.DataFrame(X, columns=["smooth", "skewed", "tied", "zeros", "constant", "colour"])
    X["colour"] = X["colour"].map(dict(enumerate(["red", "green", "blue", "grey", "pink"])))
    if task == "labels":
        return X, y[:, None] >> np.arange(3) & 1
    return X, y / 10 if task == "number" else np.array(["low", "mid", "top"])[y]


def _ada(**parameters):
    return lambda: uw.AdaBoostClassifier(n_estimators=12, **parameters)


def _named(name, **parameters):
    return lambda: getattr(uw, name)(**{"n_estimators": 8, **parameters})


# Sums of trees.
ADDITIVE = {
    **{
        f"{algorithm}-{task}-depth{depth}": (_ada(algorithm=algorithm, max_depth=depth), task)
        for algorithm in ("discrete", "real", "gentle", "logit")
        for task, depth in (("two", 1), ("three", 1), ("two", 3), ("three", 2))
    },
    "labels-depth1": (_ada(algorithm="gentle"), "labels"),
    "labels-depth2": (_ada(algorithm="gentle", max_depth=2), "labels"),
    "gradient-two": (_named("GradientBoostingClassifier"), "two"),
    "gradient-three": (_named("GradientBoostingClassifier"), "three"),
    "gradient-number": (_named("GradientBoostingRegressor"), "number"),
    "gradient-number-depth1": (_named("GradientBoostingRegressor", max_depth=1), "number"),
    "forest-two": (_named("RandomForestClassifier"), "two"),
    "forest-two-depth1": (_named("RandomForestClassifier", max_depth=1), "two"),
    "forest-number": (_named("RandomForestRegressor"), "number"),
    "bagging-three": (_named("BaggingClassifier", max_features=0.7), "three"),
    "multiboost-depth1": (_named("MultiBoostClassifier", max_depth=1), "two"),
    "iterated": (_named("IteratedBaggingRegressor"), "number"),
}
OTHERS = {
    **{
        f"r2-{loss}": (_named("AdaBoostRegressor", loss=loss), "number")
        for loss in ("linear", "square", "exponential")
    },
    "foreign-discrete": (_ada(estimator=LogisticRegression()), "two"),
    "foreign-real": (_ada(estimator=GaussianNB(), algorithm="real", learning_rate=0.3), "three"),
    "foreign-r2": (_named("AdaBoostRegressor", estimator=LinearRegression()), "number"),
    "foreign-bagging": (_named("BaggingClassifier", estimator=GaussianNB()), "three"),
}
KINDS = ADDITIVE | OTHERS
STUMPS = [name for name in ADDITIVE if name.endswith("depth1")]
ADABOOST = [name for name, (make, _) in KINDS.items() if type(make()).__name__.startswith("AdaBoost")]


@functools.cache
def fitted(name):
    make, task = KINDS[name]
    X, y = table(task)
    if name.startswith("foreign"):
        X = X[["smooth", "tied"]].fillna(0)
    return make().set_params(random_state=0).fit(X, y), X, y


def output(model, X, method):
    """The result of a method as the explanations name it."""
    return model.predict_proba(X)[:, 1] if method == "predict_proba[:, 1]" else getattr(model, method)(X)
