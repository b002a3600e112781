"""Known answers on real data: python -m benchmarks.agreement FOLDER"""

import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import AdaBoostClassifier

import upweight as uw
from benchmarks.harness import real

# Harrington, Machine Learning in Action, table 7.1, as wrong training and test rows.
HORSE_COLIC = {1: (85, 18), 10: (69, 16), 50: (56, 14), 100: (57, 15), 500: (47, 17), 1000: (42, 21)}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name in "magic", "phoneme", "satimage":
        X, y = real(folder, name)
        ours, theirs = (
            kind(n_estimators=200).fit(X, y) for kind in (uw.AdaBoostClassifier, AdaBoostClassifier)
        )
        gap = np.abs(ours.estimator_weights_ - theirs.estimator_weights_).max()
        print(f"{name}: estimator_weights_ differ by {gap:.1e}")
    X, y = real(folder, "horse_colic")
    model = uw.AdaBoostClassifier(uw.DecisionStump(steps=10), n_estimators=1000).fit(X[:299], y[:299])
    wrong = np.array(list(model.staged_predict(X))) != y
    for rounds, expected in HORSE_COLIC.items():
        found = int(wrong[rounds - 1, :299].sum()), int(wrong[rounds - 1, 299:].sum())
        print(f"horse colic, {rounds} rounds: {found} wrong; expected {expected}")
