"""Ten times the rows should take at most twelve times as long. The peer is ten fits of the smaller table.

Every size gets the best of at least three fits: a virtual machine is slow to hand over fresh memory.
"""

import numpy as np

import upweight as uw
from benchmarks.harness import Result, best_time


def fit_time(X, y, **parameters):
    model = uw.AdaBoostClassifier(n_estimators=100, **parameters)
    return min(best_time(lambda: model.fit(X, y), budget=0.3, least=1) for _ in range(3))


def run(folder):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((10_000_000, 28), np.float32)
    y = (
        X[:, :14] @ rng.standard_normal(14, np.float32)
        + X[:, 14] * X[:, 15]
        + rng.standard_normal(len(X), np.float32)
        > 0
    )
    for title, parameters in (
        ("exact stumps", {}),
        ("255 bins, stumps", {"max_bins": 255}),
        ("255 bins, depth 3", {"max_bins": 255, "max_depth": 3}),
    ):
        times = {
            n_rows: fit_time(X[:n_rows], y[:n_rows], **parameters)
            for n_rows in (100_000, 1_000_000, 10_000_000)
        }
        for n_rows in 1_000_000, 10_000_000:
            yield Result(
                f"{n_rows:,} x 28, 100 rounds, {title}",
                times[n_rows],
                "ten tenths",
                10 * times[n_rows // 10],
                10 / 12,
            )
