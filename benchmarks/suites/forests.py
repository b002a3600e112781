"""Fitting forests and bagged trees, with the same parameters and cores as scikit-learn's."""

from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.model_selection import train_test_split

import upweight as uw
from benchmarks.harness import CORES, Result, best_time, our_time, real, synthetic


def beside_sklearn(title, kind, X, y, n_trees):
    """The title also gets both test scores, since speed must not cost accuracy."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    ours, theirs = (
        getattr(library, kind)(n_estimators=n_trees, n_jobs=CORES, random_state=0)
        for library in (uw, ensemble)
    )
    seconds, peer_seconds = our_time(lambda: ours.fit(X, y)), best_time(lambda: theirs.fit(X, y))
    scores = f"scores {ours.score(X_test, y_test):.3f} and {theirs.score(X_test, y_test):.3f}"
    return Result(f"{kind}, {title}, {n_trees} trees ({scores})", seconds, "scikit-learn", peer_seconds, 3)


def run(folder):
    X, y = synthetic(50_000, 30)
    yield beside_sklearn("40,000 x 30", "RandomForestClassifier", X, y, 30)
    yield beside_sklearn("40,000 x 30", "BaggingClassifier", X, y, 6)
    yield beside_sklearn(
        "16,000 x 10", "RandomForestRegressor", *make_friedman1(20_000, noise=1, random_state=0), 30
    )
    for name, kind, n_trees in (
        ("sonar", "RandomForestClassifier", 100),
        ("satimage", "RandomForestClassifier", 100),
        ("letter", "RandomForestClassifier", 100),
        ("magic", "RandomForestClassifier", 50),
        ("satimage", "BaggingClassifier", 50),
        ("california", "RandomForestRegressor", 30),
        ("california", "BaggingRegressor", 30),
    ):
        if data := real(folder, name):
            yield beside_sklearn(name, kind, *data, n_trees)
