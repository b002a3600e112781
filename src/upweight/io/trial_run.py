"""Trying another library's learner on made-up rows, so that a damaged one is refused when it is loaded."""

import re
import warnings
from typing import Any

import numpy as np

from upweight.io.checks import require
from upweight.model.foreign import VALUE, ForeignVoter

# A sound one of these answers for any small positive numbers. Other learners may refuse made-up rows: an
# encoder knows only some categories, a radius may hold no neighbour, and a GLM's exponential may overflow.
_TAKES_ANY_NUMBERS = re.compile(
    r"sklearn\.(linear_model\.(?!_glm|_ransac).*|(discriminant_analysis|svm|tree)\..*"
    r"|.*\.(GaussianNB|KNeighbors(Classifier|Regressor)|MLPClassifier|PCA|SimpleImputer"
    r"|(Standard|MinMax|MaxAbs|Robust)Scaler))"
)


def try_out(voter: ForeignVoter, n_features: int) -> None:
    """Raise ValueError if the member is of a kind that must answer, and does not."""
    from joblib import effective_n_jobs, parallel_config

    if not _takes_any_numbers(voter.estimator):
        return
    rows = np.linspace(0.1, 0.9, 2 * n_features).reshape(2, -1)
    try:
        # The rows have no column names, and the file must not choose how many threads start.
        with warnings.catch_warnings(action="ignore"), parallel_config("sequential"):
            require(all(len(voter.votes(rows[:n])) == n for n in (1, 2)), "it answers for other rows")
        effective_n_jobs(getattr(voter.estimator, "n_jobs", None))  # which that trial did not look at
        if voter.reading != VALUE:
            labels = voter.estimator.classes_
            require(
                labels.ndim == 1 and np.isin(labels, np.asarray(voter.classes)).all(), "it has other classes"
            )
    except Exception as error:  # a damaged learner may raise anything
        raise ValueError(f"its {type(voter.estimator).__name__} cannot predict: {error}") from error


def _takes_any_numbers(estimator: Any) -> bool:
    name = f"{type(estimator).__module__}.{type(estimator).__name__}"
    if name == "sklearn.pipeline.Pipeline":
        return all(_takes_any_numbers(step) for _, step in estimator.steps)
    return bool(_TAKES_ANY_NUMBERS.fullmatch(name))
