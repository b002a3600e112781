"""Every estimator on every kind and shape of table, beside scikit-learn's nearest class, with 10 members."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier

import upweight as uw
from benchmarks.harness import CORES, Result, best_time, synthetic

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
    X, y = synthetic(5000, 20, seed=2)
    doubles = X + np.random.default_rng(0).normal(scale=1e-9, size=X.shape)
    yield "5,000 x 20 float32", X, y
    yield "float64 by columns", np.asfortranarray(doubles), y
    yield "pandas", pd.DataFrame(doubles).add_prefix("x"), y
    yield "Polars", pl.DataFrame(doubles), y
    yield "100 x 4", *synthetic(100, 4)
    yield "50,000 x 4", *synthetic(50_000, 4)
    yield "200 x 2,000", *synthetic(200, 2000)
    yield "20 classes", *synthetic(2000, 20, 20)
    X = sparse.random_array((3000, 1000), density=0.01, rng=0, format="csr", dtype=np.float32)
    yield (
        "sparse 3,000 x 1,000",
        sparse.csr_matrix(X),
        (X @ np.random.default_rng(0).normal(size=1000) ** 3 > 0).astype(int),
    )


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
