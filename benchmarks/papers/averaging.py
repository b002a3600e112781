"""Breiman's test errors for bagging (1996), iterated bagging (2001) and random forests (2001)."""

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ShuffleSplit

import upweight as uw
from benchmarks.published import Finding, load


def squared_error(kind, seed):
    X, y = make_friedman1(2200, noise=1, random_state=seed)
    model = kind(n_estimators=50, random_state=seed).fit(X[:200], y[:200])
    return np.mean((model.predict(X[200:]) - y[200:]) ** 2)


def run(folder):
    for title, kind, published in (
        ("bagging", uw.BaggingRegressor, 6.3),
        ("iterated bagging", uw.IteratedBaggingRegressor, 4.1),
    ):
        errors = [squared_error(kind, seed) for seed in range(100)]
        yield Finding(f"Friedman 1, {title}, MSE, 100 samples", published, errors)
    for name, published in ("satimage", 8.6), ("sonar", 15.9):
        X, y = load(folder, name)
        X = X.to_numpy()
        splits = [np.split(np.arange(len(y)), [4435])] * 10
        if name == "sonar":
            splits = list(ShuffleSplit(100, test_size=0.1, random_state=0).split(X))
        for title, kind in (
            ("forest", uw.RandomForestClassifier),
            ("scikit-learn's forest", RandomForestClassifier),
        ):
            errors = [
                100 * (1 - kind(random_state=seed).fit(X[train], y[train]).score(X[test], y[test]))
                for seed, (train, test) in enumerate(splits)
            ]
            yield Finding(f"{name}, {title}, % wrong, {len(splits)} runs", published, errors)
