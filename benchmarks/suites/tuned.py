"""The self-tuning estimators and DecisionStump, through each kind of table and on each shape of data.

GridSearchCV would take hours here, so its time is an estimate: a few rounds of scikit-learn's AdaBoost over
each candidate's trees, on one fold, scaled to the folds and rounds that our search tried, and the refit.
It assumes that the cores are used perfectly, and that one fit serves every smaller number of rounds.
"""

import time
import warnings

import catboost
import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import upweight as uw
from benchmarks import tables
from benchmarks.harness import CORES, Result, best_time

TREE = ("max_depth", "min_samples_leaf", "max_features")


def once(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def grid_search_time(model, X, y):
    results, classify = model.cv_results_, is_classifier(model)
    n_folds, n_rows = sum(name.startswith("split") for name in results), X.shape[0]
    share = max(1 - 1 / n_folds, 2 / 3)  # no fold of ours trains on less
    part, rounds = slice(int(share * n_rows)), 5 if n_rows * X.shape[1] < 20_000 else 1
    boosting = ensemble.AdaBoostClassifier if classify else ensemble.AdaBoostRegressor
    tree = DecisionTreeClassifier if classify else DecisionTreeRegressor
    a_round = []
    for settings in results["params"]:
        peer = boosting(tree(**{name: settings[name] for name in TREE}), n_estimators=rounds, random_state=0)
        a_round.append(once(lambda peer=peer: peer.fit(X[part], y[part])) / len(peer))
    return n_folds * np.dot(a_round, results["rounds_tried"]) / CORES + a_round[0] * len(model) / share


def searches(title, X, labels):
    targets = labels + np.random.default_rng(0).normal(scale=0.1, size=len(labels))
    rounds = "auto"
    if isinstance(X, np.ndarray) and X.size > 1_000_000:  # a whole search takes minutes
        rounds, title = 3, f"{title}, 3 rounds only"
    for task, model, y in (
        ("classifier", uw.AdaBoostClassifierCV(random_state=0), labels),
        ("regressor", uw.AdaBoostRegressorCV(random_state=0), targets),
    ):
        model.set_params(n_estimators=2, cv=2).fit(X, y)  # so that no compiling is timed
        model.set_params(n_estimators=rounds, cv=None)
        seconds = once(lambda model=model, y=y: model.fit(X, y))
        yield Result(f"{task}: {title}", seconds, "grid search (scaled)", grid_search_time(model, X, y), 1)
        if task == "classifier" and X.shape[0] <= 1000 and X.shape[1] <= 10:
            peer = catboost.CatBoostClassifier(thread_count=CORES, verbose=0, allow_writing_files=False)
            yield Result(
                f"{task}: {title}", seconds, "CatBoost", once(lambda peer=peer: peer.fit(X, labels)), 1
            )


def stumps(title, X, y):
    ours, peer = uw.DecisionStump(), DecisionTreeClassifier(max_depth=1)
    for work, use in ("fit", lambda model: model.fit(X, y)), ("predict", lambda model: model.predict(X)):
        use(ours)
        seconds, peer_seconds = (best_time(lambda m=m, use=use: use(m), budget=0.2) for m in (ours, peer))
        yield Result(f"stump, {work}: {title}", seconds, "scikit-learn", peer_seconds, 1)


def run(folder):
    warnings.simplefilter("ignore", ConvergenceWarning)
    for table in (
        *tables.kinds(1000, 10),
        *tables.shapes(tall=(50_000, 6), many_classes=(2000, 20), mostly_zeros=(2000, 1000, 0.01)),
    ):
        yield from searches(*table)
    for table in (
        *tables.kinds(50_000, 30),
        *tables.shapes(tall=(1_000_000, 6), many_classes=(20_000, 30), mostly_zeros=(50_000, 5000, 0.005)),
    ):
        yield from stumps(*table)
