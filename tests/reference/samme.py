"""SAMME, as in Zhu, Zou, Rosset and Hastie (2009)."""

import numpy as np


def samme(predict_round, y, n_classes, n_rounds, rate=1.0, weights=None):
    """`predict_round(t, weights)` gives round t's predictions. Returns the alphas and each row's votes."""
    weights = np.ones(len(y)) if weights is None else weights.astype(float)
    alphas, votes = [], np.zeros((len(y), n_classes))
    for t in range(n_rounds):
        weights = np.maximum(weights / weights.sum(), np.finfo(float).eps)
        predicted = predict_round(t, weights)
        error = weights @ (predicted != y) / weights.sum()
        alphas.append(rate * (np.log((1 - error) / error) + np.log(n_classes - 1)))
        votes[np.arange(len(y)), predicted] += alphas[-1]
        weights = weights * np.exp(alphas[-1] * (predicted != y))
    return np.array(alphas), votes
