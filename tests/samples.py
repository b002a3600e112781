"""Small data sets that several tests share."""

import numpy as np

SIX = np.arange(1.0, 7).reshape(-1, 1), np.array([0, 0, 1, 1, 0, 1])


def awkward(seed, n_rows=300, n_classes=2, gaps=True):
    """Smooth, skewed, tied, mostly zero and constant columns, then codes 0 to 4; and noisy labels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    X[:, 1], X[:, 2], X[:, 4] = np.exp(3 * X[:, 1]), np.round(2 * X[:, 2]), 7
    X[:, 3] *= rng.random(n_rows) < 0.3
    X[:, 5] = rng.integers(5, size=n_rows)
    signal = X[:, 0] + np.log(X[:, 1]) / 3 + X[:, 2] * X[:, 3] + X[:, 5] % 2 + rng.normal(size=n_rows)
    if gaps:
        X[(rng.random(X.shape) < 0.1) & [True, False, True, True, False, True]] = np.nan
    return X, (signal.argsort().argsort() * n_classes // n_rows)
