"""Answers that must come out exactly: scikit-learn's own, and the numbers of wrong rows behind table 7.1 of
Harrington's Machine Learning in Action. Each finding is a distance from them."""

import numpy as np
from sklearn.ensemble import AdaBoostClassifier

import upweight as uw
from benchmarks.harness import real
from benchmarks.published import Finding, load

# The wrong training and test rows, after so many rounds.
HORSE_COLIC = {1: (85, 18), 10: (69, 16), 50: (56, 14), 100: (57, 15), 500: (47, 17), 1000: (42, 21)}


def run(folder):
    for name in "magic", "phoneme", "satimage":
        X, y = load(folder, name)
        ours, theirs = (
            kind(n_estimators=200).fit(X, y) for kind in (uw.AdaBoostClassifier, AdaBoostClassifier)
        )
        gap = np.abs(ours.estimator_weights_ - theirs.estimator_weights_).max()
        yield Finding(f"{name}, 200 stumps, largest gap from scikit-learn's estimator_weights_", 0, gap, 1e-9)
    if data := real(folder, "horse_colic"):
        X, y = data
        model = uw.AdaBoostClassifier(uw.DecisionStump(steps=10), n_estimators=1000).fit(X[:299], y[:299])
        wrong = np.array(list(model.staged_predict(X))) != y
        for rounds, (n_train, n_test) in HORSE_COLIC.items():
            gap = abs(wrong[rounds - 1, :299].sum() - n_train) + abs(wrong[rounds - 1, 299:].sum() - n_test)
            yield Finding(
                f"horse colic, {rounds:,} rounds, gap from {n_train} and {n_test} wrong rows", 0, gap, 0
            )
