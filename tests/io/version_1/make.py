"""The script that saved the models beside it: `python -m tests.io.version_1.make`.

They stand for files that users hold, so it never replaces one. It adds the kinds that have no file yet.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import upweight as uw
from tests.samples import awkward

FOLDER = Path(__file__).parent
FEATURES, COMPLETE = ["smooth", "skewed", "tied", "colour", "day"], ["skewed", "rank"]
METHODS = ("predict", "predict_proba", "decision_function")
N_CHECKED = 12  # rows whose predictions are kept
FEW = {"n_estimators": 3, "random_state": 0}

# Each kind's estimator and target.
OWN = {
    "discrete-stumps": (uw.AdaBoostClassifier(**FEW), "two"),
    "discrete-trees": (
        uw.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), class_weight={"low": 2.0}, **FEW),
        "three",
    ),
    "textbook-stumps": (uw.AdaBoostClassifier(uw.DecisionStump(10), **FEW), "two"),
    "real": (uw.AdaBoostClassifier(algorithm="real", max_depth=2, early_stopping=True, **FEW), "three"),
    "gentle": (uw.AdaBoostClassifier(algorithm="gentle", **FEW), "three"),
    "logit": (uw.AdaBoostClassifier(algorithm="logit", max_depth=2, **FEW), "two"),
    "multi-label": (uw.AdaBoostClassifier(algorithm="gentle", max_depth=2, **FEW), ["two", "odd"]),
    "r2": (uw.AdaBoostRegressor(**FEW), "amount"),
    "gradient-classifier": (uw.GradientBoostingClassifier(max_depth=2, subsample=0.8, **FEW), "three"),
    "gradient-regressor": (uw.GradientBoostingRegressor(loss="huber", **FEW), "amount"),
    "forest-classifier": (uw.RandomForestClassifier(max_depth=3, oob_score=True, **FEW), "three"),
    "forest-regressor": (uw.RandomForestRegressor(max_depth=3, oob_score=True, **FEW), "amount"),
    "bagging-classifier": (uw.BaggingClassifier(max_features=0.7, **FEW), "two"),
    "wagging-regressor": (
        uw.BaggingRegressor(DecisionTreeRegressor(max_depth=3), sampling="wagging", **FEW),
        "amount",
    ),
    "multiboost": (uw.MultiBoostClassifier(max_depth=2, **FEW), "two"),
    "iterated-bagging": (uw.IteratedBaggingRegressor(DecisionTreeRegressor(max_depth=2), **FEW), "amount"),
    "tuned-classifier": (uw.AdaBoostClassifierCV(cv=2, max_depth=2, **FEW), "two"),
    "tuned-regressor": (uw.AdaBoostRegressorCV(cv=2, max_depth=2, **FEW), "amount"),
    "stump": (uw.DecisionStump(), "two"),
    "nested": (uw.BaggingClassifier(uw.AdaBoostClassifier(n_estimators=2), **FEW), "three"),
}
CONVERTED = {
    "converted-classifier": (ensemble.AdaBoostClassifier(**FEW), "three"),
    "converted-regressor": (ensemble.AdaBoostRegressor(**FEW), "amount"),
}
FOREIGN = {
    "foreign-linear": (uw.AdaBoostClassifier(LogisticRegression(), **FEW), "two"),
    "foreign-bayes": (
        uw.AdaBoostClassifier(GaussianNB(), algorithm="real", learning_rate=0.3, **FEW),
        "three",
    ),
    "foreign-trees": (
        uw.AdaBoostClassifier(DecisionTreeClassifier(criterion="entropy", max_depth=2), **FEW),
        "two",
    ),
    "foreign-svm": (uw.BaggingClassifier(SVC(), **FEW), "three"),
    "foreign-neighbours": (uw.BaggingClassifier(KNeighborsClassifier(), **FEW), "two"),
    "foreign-r2": (uw.AdaBoostRegressor(Ridge(), **FEW), "amount"),
}
KINDS = (*OWN, *CONVERTED, *FOREIGN, "command-line")
NUMBERS_ONLY = {*CONVERTED, *FOREIGN, "textbook-stumps", "stump"}


def read_table():
    return pd.read_csv(FOLDER / "table.csv", parse_dates=["day"])


def write_table():
    X, order = awkward(1, 60, 60)
    table = pd.DataFrame(X[:, :3].round(3), columns=FEATURES[:3])
    table["colour"] = pd.Series(X[:, 5]).map(dict(enumerate(["red", "green", "blue", "grey", "红"])))
    table["day"] = np.datetime64("2020-01-01") + (order + np.arange(60) * 7 % 40)
    table["rank"] = (order + np.arange(60) * 11 % 30) / 4
    table["two"], table["odd"], table["amount"] = order // 30, order % 2, order / 10
    table["three"] = np.array(["low", "mid", "top"])[order // 20]
    table.to_csv(FOLDER / "table.csv", index=False)


def columns_for(name, table):
    X = table[COMPLETE if name in NUMBERS_ONLY else FEATURES]
    return X.to_numpy() if name in FOREIGN else X


def fit(name, table, path):
    if name == "command-line":
        flags = "--target three --no-tune --no-score --n-estimators 3 --drop two,odd,amount,rank"
        command = [sys.executable, "-c", "from upweight.cli.app import main; main()", "fit", "table.csv"]
        subprocess.run([*command, *flags.split(), "-o", path], cwd=FOLDER, check=True, capture_output=True)
        return uw.load(path)
    model, target = (OWN | CONVERTED | FOREIGN)[name]
    model.fit(columns_for(name, table), table[target].to_numpy())
    model = uw.from_sklearn(model) if name in CONVERTED else model
    model.save(path)
    return model


def main():
    if not (FOLDER / "table.csv").exists():
        write_table()
    table = read_table()
    for name in KINDS:
        if not (path := FOLDER / f"{name}.upweight").exists():
            model = fit(name, table, path)
            X = columns_for(name, table)[:N_CHECKED]
            results = {each: getattr(model, each)(X).tolist() for each in METHODS if hasattr(model, each)}
            record = {"class": type(model).__name__, "scikit-learn": sklearn.__version__, "results": results}
            path.with_suffix(".json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()
