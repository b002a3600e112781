"""Fitting LogitBoost and gradient boosting. Each row also gives both sides' scores on held-out rows."""

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.model_selection import train_test_split

import upweight as uw
from benchmarks.harness import Result, fastest, gbms, our_time, real, scaled_fit, synthetic


def split(X, y):
    return train_test_split(np.asarray(X), y, test_size=0.2, random_state=0)


def beside_sklearn(title, model, data, timed_rounds, target=20):
    """The scores are those after `timed_rounds`, which is as far as scikit-learn's fit goes."""
    X, X_test, y, y_test = data
    seconds, peer = our_time(lambda: model.fit(X, y)), getattr(ensemble, type(model).__name__)()
    peer.set_params(**{name: value for name, value in model.get_params().items() if name in vars(peer)})
    timing = scaled_fit(peer, X, y, model.n_estimators, timed_rounds)
    model.set_params(n_estimators=timed_rounds).fit(X, y)
    yield Result(f"{title}, exact ({scores(model, peer, X_test, y_test)})", seconds, *timing, target)


def beside_gbms(title, model, data, target=2):
    X, X_test, y, y_test = data
    peers = gbms(
        model.n_estimators, model.max_depth, classify=is_classifier(model), learning_rate=model.learning_rate
    )
    seconds = our_time(lambda: model.set_params(max_bins=255).fit(X, y))
    name, peer_seconds = fastest(peers, lambda peer: peer.fit(X, y))
    title = f"{title}, 255 bins ({scores(model, peers[name], X_test, y_test)})"
    yield Result(title, seconds, name, peer_seconds, target)


def scores(model, peer, X, y):
    return (
        f"{'accuracy' if is_classifier(model) else 'R²'} {model.score(X, y):.4f}, peer {peer.score(X, y):.4f}"
    )


def run(folder):
    classifier, regressor = uw.GradientBoostingClassifier, uw.GradientBoostingRegressor
    data = split(*synthetic(125_000, 50))
    logit = uw.AdaBoostClassifier(algorithm="logit", n_estimators=300, max_depth=1)
    yield from beside_gbms("LogitBoost, 100,000 x 50, 300 stumps", logit, data)
    title = "log loss, 100,000 x 50, 100 rounds"
    yield from beside_sklearn(f"{title}, depth 3", classifier(), data, 3)
    yield from beside_gbms(f"{title}, depth 3", classifier(), data)
    yield from beside_gbms(f"{title}, depth 6", classifier(max_depth=6), data)
    data = split(*synthetic(37_500, 30, 5))
    yield from beside_gbms("5 classes, 30,000 x 30, 100 rounds", classifier(), data)
    X, y = make_friedman1(125_000, 20, noise=1, random_state=0)
    yield from beside_gbms("squared error, 100,000 x 20, 100 rounds", regressor(), split(X.astype("f4"), y))
    if california := real(folder, "california"):
        data, title = split(*california), "California, 200 rounds"
        yield from beside_sklearn(title, regressor(n_estimators=200), data, 40)
        yield from beside_sklearn(f"{title}, Huber", regressor(n_estimators=200, loss="huber"), data, 40)
        yield from beside_gbms(title, regressor(n_estimators=200), data)
