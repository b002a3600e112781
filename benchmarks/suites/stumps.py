"""Fitting discrete AdaBoost with stumps."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier

import upweight as uw
from benchmarks.harness import Result, fastest, gbms, our_time, real, scaled_fit, synthetic


def fit_time(X, y, rounds, **parameters):
    return our_time(lambda: uw.AdaBoostClassifier(n_estimators=rounds, **parameters).fit(X, y))


def beside_peers(title, X, y, rounds, targets=(None, None, None), timed_rounds=4):
    exact, gbm = fit_time(X, y, rounds), fastest(gbms(rounds, 1), lambda peer: peer.fit(X, y))
    if timed_rounds:
        yield Result(
            f"{title}, exact",
            exact,
            *scaled_fit(AdaBoostClassifier(), X, y, rounds, timed_rounds),
            targets[0],
        )
    yield Result(f"{title}, exact", exact, *gbm, targets[1])
    yield Result(f"{title}, 255 bins", fit_time(X, y, rounds, max_bins=255), *gbm, targets[2])


def run(folder):
    X, y = synthetic(100_000, 50)
    yield from beside_peers("100,000 x 50, 500 rounds", X, y, 500, (1000, 3, 8))
    X[:, ::3], X[:, 1::3], X[:, 2::6] = np.exp(X[:, ::3]), X[:, 1::3].round(), np.maximum(X[:, 2::6] - 2, 0)
    yield from beside_peers("the same, skewed and tied", X, y, 500)
    yield from beside_peers(
        "1,000,000 x 28, 200 rounds", *synthetic(1_000_000, 28), 200, (None, 2, 6), timed_rounds=0
    )
    X, y = load_breast_cancer(return_X_y=True)
    yield Result(
        "breast cancer, 200 rounds",
        fit_time(X, y, 200),
        *scaled_fit(AdaBoostClassifier(), X, y, 200, 200),
        50,
    )
    if data := real(folder, "magic"):
        yield from beside_peers(
            "magic, 200 rounds", data[0], np.unique(data[1], return_inverse=True)[1], 200, timed_rounds=40
        )
    if data := real(folder, "adult"):
        X, y = data[0], np.unique(data[1], return_inverse=True)[1]
        coded = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        peers = gbms(200, 1)
        peers["XGBoost"].set_params(enable_categorical=True)
        del peers["CatBoost"]  # it refuses missing categories
        yield Result(
            "adult (text, gaps), 200 rounds",
            fit_time(X, y, 200),
            *fastest(peers, lambda peer: peer.fit(coded, y)),
        )
