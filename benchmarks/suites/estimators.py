"""Every estimator on every kind and shape of table, beside scikit-learn's nearest class, with 10 members."""

import warnings

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier

import upweight as uw
from benchmarks.harness import CORES, Result, best_time
from benchmarks.tables import kinds, shapes, word_counts

NAMESAKES = [
    f"{family}{task}"
    for family in ("AdaBoost", "GradientBoosting", "RandomForest", "Bagging")
    for task in ("Classifier", "Regressor")
]


def pairs():
    for name in NAMESAKES:
        yield name, getattr(uw, name)(), getattr(ensemble, name)()
    yield (
        "MultiBoostClassifier",
        uw.MultiBoostClassifier(),
        ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=6)),
    )
    yield (
        "IteratedBaggingRegressor, one stage",
        uw.IteratedBaggingRegressor(max_stages=1),
        ensemble.BaggingRegressor(),
    )


def tables():
    yield from kinds(5000, 20)
    yield from shapes(
        tall=(50_000, 4), wide=(200, 2000), many_classes=(2000, 20), mostly_zeros=(3000, 1000, 0.01)
    )
    yield word_counts(2000, 20_000, 40)


def race(title, call, ours, theirs):
    call(ours)
    seconds, peer_seconds = (
        best_time(lambda model=model: call(model), budget=0.1, least=1) for model in (ours, theirs)
    )
    return Result(title, seconds, "scikit-learn", peer_seconds * len(ours) / len(theirs), 1)


def compare(title, X, labels):
    for name, ours, theirs in pairs():
        y = (
            labels
            if is_classifier(ours)
            else labels + np.random.default_rng(0).normal(scale=0.2, size=len(labels))
        )
        for model in ours, theirs:
            model.set_params(
                n_estimators=10, random_state=0, **({"n_jobs": CORES} if "Forest" in name else {})
            )
        yield race(f"fit {name}: {title}", lambda model, y=y: model.fit(X, y), ours, theirs)
        yield race(f"predict {name}: {title}", lambda model: model.predict(X), ours, theirs)


def run(folder):
    warnings.simplefilter("ignore")
    yield from sorted(
        (result for table in tables() for result in compare(*table)), key=lambda result: result.ratio
    )
