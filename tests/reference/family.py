"""Real and Gentle AdaBoost (Friedman, Hastie and Tibshirani 2000), SAMME.R (Zhu et al. 2006) and AdaBoost.R2
(Drucker 1997). `leaves_of(weights)` fits a tree, and gives each row's leaf."""

import numpy as np


def in_own_leaf(leaves, values):
    """For each row, the sum of `values` over the rows of its leaf."""
    return np.bincount(leaves, values)[leaves]


def real(leaves_of, y, n_rounds, rate, weights):
    """For y = ±1. Returns F, half the log-odds."""
    F, smoothing = np.zeros(len(y)), 1 / (2 * weights.sum())
    for _ in range(n_rounds):
        weights = weights / weights.sum()
        leaves = leaves_of(weights)
        plus, minus = (in_own_leaf(leaves, weights * (y == sign)) + smoothing for sign in (1, -1))
        f = rate * np.log(plus / minus) / 2
        F, weights = F + f, weights * np.exp(-y * f)
    return F


def gentle(leaves_of, y, n_rounds, rate, weights):
    """For y = ±1. Returns F, half the log-odds."""
    F = np.zeros(len(y))
    for _ in range(n_rounds):
        weights = weights / weights.sum()
        leaves = leaves_of(weights)
        f = rate * in_own_leaf(leaves, weights * y) / in_own_leaf(leaves, weights)
        F, weights = F + f, weights * np.exp(-y * f)
    return F


def samme_r(leaves_of, y, K, n_rounds, rate, weights):
    """Returns the sum of the paper's h, which is K - 1 times the log-probabilities."""
    H, smoothing = np.zeros((len(y), K)), 1 / (K * weights.sum())
    coded = np.where(y[:, None] == np.arange(K), 1, -1 / (K - 1))
    for _ in range(n_rounds):
        weights = weights / weights.sum()
        leaves = leaves_of(weights)
        p = np.column_stack([in_own_leaf(leaves, weights * (y == k)) + smoothing for k in range(K)])
        log_p = np.log(p / p.sum(axis=1, keepdims=True))
        H += rate * (K - 1) * (log_p - log_p.mean(axis=1, keepdims=True))
        weights = weights * np.exp(-rate * (K - 1) / K * (coded * log_p).sum(axis=1))
    return H


def r2(predictions, y, loss, rate, weights):
    """Each round's ln(1/β), given what its learner predicted."""
    alphas = []
    for predicted in predictions:
        weights = weights / weights.sum()
        L = np.abs(predicted - y) / np.abs(predicted - y).max()
        L = {"linear": L, "square": L**2, "exponential": 1 - np.exp(-L)}[loss]
        beta = weights @ L / (1 - weights @ L)
        alphas.append(rate * np.log(1 / beta))
        weights = weights * beta ** (rate * (1 - L))
    return np.array(alphas)


def weighted_median(predictions, alphas):
    """The least of a row's predictions that has half of the weight at or below it."""
    below = np.einsum("t,sti->si", alphas, predictions[None] <= predictions[:, None])
    return np.where(below >= alphas.sum() / 2, predictions, np.inf).min(axis=0)
