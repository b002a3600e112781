"""Iterated bagging and MultiBoosting in plain NumPy, over scikit-learn's learners."""

import numpy as np
from sklearn.base import clone


def iterated_bagging(learner, X, y, counts, stage_size):
    """`counts` has a row for each member. Returns the training predictions, and each kept stage's error."""
    residuals, fits, errors = y, [], []
    for stage in counts.reshape(-1, stage_size, len(y)):
        said = np.array([clone(learner).fit(X, residuals, sample_weight=each).predict(X) for each in stage])
        residuals = residuals - (said * (stage == 0)).sum(axis=0) / (stage == 0).sum(axis=0)
        fits.append(said.mean(axis=0))
        errors.append(np.mean(residuals**2))
        if errors[-1] > 1.1 * min(errors):
            break
    n_kept = np.argmin(errors) + 1
    return np.sum(fits[:n_kept], axis=0), errors[:n_kept]


def multiboost(learner, X, y, starts, sizes):
    """The votes of SAMME sub-committees of these sizes, each from its own starting weights."""
    votes, n_classes = [], len(set(y))
    for weights, size in zip(starts, sizes, strict=True):
        for _ in range(size):
            wrong = clone(learner).fit(X, y, sample_weight=weights).predict(X) != y
            error = weights[wrong].sum() / weights.sum()
            votes.append(np.log((1 - error) / error) + np.log(n_classes - 1))
            weights = weights * np.exp(votes[-1] * wrong)
    return np.array(votes)
