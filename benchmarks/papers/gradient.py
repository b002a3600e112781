"""Gradient boosting on California housing, from The Elements of Statistical Learning (section 10.14): Huber's
loss, 6 leaves, a rate of 0.1 and 800 rounds, tested on a random fifth of the rows."""

import numpy as np
from sklearn.datasets import fetch_california_housing
from sklearn.model_selection import ShuffleSplit, cross_validate

import upweight as uw
from benchmarks.harness import real
from benchmarks.published import Finding


def run(folder):
    X, y = real(folder, "california") or fetch_california_housing(return_X_y=True)
    model = uw.GradientBoostingRegressor(
        loss="huber", n_estimators=800, max_depth=None, max_leaf_nodes=6, random_state=0
    )
    splits = ShuffleSplit(5, test_size=0.2, random_state=0)
    results = cross_validate(model, X, y, cv=splits, scoring=["neg_mean_absolute_error", "r2"])
    for title, published, name in (("MAE", 0.31, "neg_mean_absolute_error"), ("R²", 0.84, "r2")):
        yield Finding(f"California housing, {title}, 5 splits", published, np.abs(results[f"test_{name}"]))
