"""Published results for bagging, forests and the hybrids: python -m benchmarks.ensembles [FOLDER]

Without a folder of real data sets, only Friedman 1 is run.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit
from sklearn.tree import DecisionTreeClassifier

import upweight as uw
from benchmarks.harness import real

CLASSIFICATION = (
    "adult",
    "credit",
    "horse_colic",
    "letter",
    "magic",
    "mammography",
    "phoneme",
    "satimage",
    "sonar",
    "soybean",
)


def summary(values):
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.2f}"


def friedman():
    errors = []
    for seed in range(100):
        X, y = make_friedman1(2200, noise=1, random_state=seed)
        models = (
            uw.BaggingRegressor(n_estimators=50, random_state=seed),
            uw.IteratedBaggingRegressor(random_state=seed),
        )
        errors.append(
            [np.mean((model.fit(X[:200], y[:200]).predict(X[200:]) - y[200:]) ** 2) for model in models]
        )
    for name, published, found in zip(
        ("bagging", "iterated bagging"), (6.3, 4.1), np.transpose(errors), strict=True
    ):
        print(f"Friedman 1, {name}: MSE {summary(found)}; published {published}")


def forests(folder):
    for name, published in ("satimage", 8.6), ("sonar", 15.9):
        X, y = real(folder, name)
        X = X.to_numpy()
        splits = [np.split(np.arange(len(y)), [4435])] * 10
        if name == "sonar":
            splits = list(ShuffleSplit(100, test_size=0.1, random_state=0).split(X))
        for title, kind in ("upweight", uw.RandomForestClassifier), ("scikit-learn", RandomForestClassifier):
            errors = [
                100 * (1 - kind(random_state=seed).fit(X[train], y[train]).score(X[test], y[test]))
                for seed, (train, test) in enumerate(splits)
            ]
            print(f"{name}, {title}'s forest: {summary(errors)}% wrong; published {published}")


def multiboosting(folder):
    """Leaves of two rows or more stand in for the pruned trees of Webb's study, which are seldom flawless."""
    tree = DecisionTreeClassifier(min_samples_leaf=2)
    models = {
        "AdaBoost": uw.AdaBoostClassifier(tree, n_estimators=100, random_state=0),
        "MultiBoosting": uw.MultiBoostClassifier(tree, n_estimators=100, random_state=0),
        "wagging": uw.BaggingClassifier(tree, 100, sampling="wagging", random_state=0),
    }
    print(f"\n| % wrong | {' | '.join(models)} |\n|---|---|---|---|")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in CLASSIFICATION:
        X, y = real(folder, name)
        folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=10 if len(y) < 1000 else 1, random_state=0)
        result = uw.compare(X, y, cv=folds, models=models)
        print(
            f"| {name} | " + " | ".join(f"{100 * (1 - result[model].score):.2f}" for model in models) + " |",
            flush=True,
        )


if __name__ == "__main__":
    friedman()
    if len(sys.argv) > 1:
        forests(Path(sys.argv[1]))
        multiboosting(Path(sys.argv[1]))
