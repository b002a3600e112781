"""Gradient boosting on California housing: python -m benchmarks.california [--data FOLDER]

The Elements of Statistical Learning, section 10.14, reports a mean absolute error of 0.31 and an R² of 0.84
for Huber's loss, 6 leaves, a rate of 0.1 and 800 rounds, on one random 80/20 split.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import fetch_california_housing
from sklearn.model_selection import ShuffleSplit, cross_validate

import upweight as uw
from benchmarks.harness import real

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with california.parquet; by default, download it")
    X, y = real(parser.parse_args().data, "california") or fetch_california_housing(return_X_y=True)
    model = uw.GradientBoostingRegressor(
        loss="huber", n_estimators=800, max_depth=None, max_leaf_nodes=6, random_state=0
    )
    splits = ShuffleSplit(5, test_size=0.2, random_state=0)
    results = cross_validate(model, X, y, cv=splits, scoring=["neg_mean_absolute_error", "r2"])
    print("| measure | published | mean of 5 splits | range |\n|---|---|---|---|")
    for title, published, name in (("MAE", 0.31, "neg_mean_absolute_error"), ("R²", 0.84, "r2")):
        values = np.abs(results[f"test_{name}"])
        print(f"| {title} | {published} | {values.mean():.3f} | {values.min():.3f} to {values.max():.3f} |")
