"""LogitBoost (Friedman, Hastie and Tibshirani 2000) and gradient boosting (Friedman 2001), as published.

`leaves_of(t, k, targets, weights)` fits round t's regression tree for score k, and gives each row's leaf.
"""

import numpy as np
from scipy.special import expit, softmax


def by_leaf(leaves, value_of):
    values = np.empty(len(leaves))
    for leaf in np.unique(leaves):
        values[leaves == leaf] = value_of(leaves == leaf)
    return values


def logitboost(leaves_of, y, n_classes, n_rounds, weights, rate=1.0):
    """Algorithms 3 and 6, with w raised where |z| would pass 4. Returns the probabilities."""

    def fit(t, k, truth, p):
        w = np.maximum(p * (1 - p), np.abs(truth - p) / 4).clip(min=2 * np.finfo(float).eps)
        z, w = (truth - p) / w, weights * w
        return by_leaf(leaves_of(t, k, z, w), lambda rows: np.average(z[rows], weights=w[rows]))

    if n_classes == 2:
        F = np.zeros(len(y))
        for t in range(n_rounds):
            F += rate * fit(t, 0, y == 1, expit(2 * F)) / 2
        return expit(2 * np.column_stack([-F, F]))
    F = np.zeros((len(y), n_classes))
    for t in range(n_rounds):
        p = softmax(F, axis=1)
        f = np.column_stack([fit(t, k, y == k, p[:, k]) for k in range(n_classes)])
        F += rate * (n_classes - 1) / n_classes * (f - f.mean(axis=1, keepdims=True))
    return softmax(F, axis=1)


def quantile(values, weights, share):
    return np.quantile(values, share, weights=weights, method="inverted_cdf")


def regression_round(loss, r, w, alpha):
    """Algorithms 2 to 4: the pseudo-responses, and the step for a leaf's rows."""
    if loss == "squared_error":
        return r, lambda rows: np.average(r[rows], weights=w[rows])
    if loss != "huber":
        share = alpha if loss == "quantile" else 0.5
        return np.where(r >= 0, share, share - 1), lambda rows: quantile(r[rows], w[rows], share)
    delta = quantile(np.abs(r), w, alpha)

    def step(rows):
        median = quantile(r[rows], w[rows], 0.5)
        return median + np.average(np.clip(r[rows] - median, -delta, delta), weights=w[rows])

    return np.clip(r, -delta, delta), step


def boost_regression(leaves_of, loss, y, n_rounds, w, rate, alpha=0.9):
    start = quantile(y, w, alpha if loss == "quantile" else 0.5)
    F = np.full(len(y), np.average(y, weights=w) if loss == "squared_error" else start)
    for t in range(n_rounds):
        responses, step = regression_round(loss, y - F, w, alpha)
        F += rate * by_leaf(leaves_of(t, 0, responses, w), step)
    return F[:, None]


def boost_classes(leaves_of, loss, y, n_rounds, w, rate):
    """Algorithms 5 and 6, from the prior. Two classes have the log-odds, or half of them for exp(-yF)."""
    logs = np.log(np.bincount(y, w))
    n_classes, truth = len(logs), y[:, None] == np.arange(len(logs))
    start = logs - logs.mean() if n_classes > 2 else np.diff(logs) / (2 if loss == "exponential" else 1)
    F, damping = np.tile(start, (len(y), 1)), (n_classes - 1) / n_classes if n_classes > 2 else 1

    def newton(t, k, g, h):
        return by_leaf(leaves_of(t, k, g, w), lambda rows: (w[rows] @ g[rows]) / (w[rows] @ h[rows]))

    for t in range(n_rounds):
        if loss == "exponential":
            h = np.exp(-(2.0 * truth[:, 1:] - 1) * F)
            g = (2.0 * truth[:, 1:] - 1) * h
        else:
            g = truth - softmax(F, axis=1) if n_classes > 2 else truth[:, 1:] - expit(F)
            h = np.abs(g) * (1 - np.abs(g))
        F += rate * damping * np.column_stack([newton(t, k, g[:, k], h[:, k]) for k in range(F.shape[1])])
    return F
