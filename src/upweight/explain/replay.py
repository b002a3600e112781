"""A fit's rounds, gone through again from its members alone, with the row weights that each one met."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from upweight.explain.cases import Cases, as_shares
from upweight.explain.description import final_estimator
from upweight.model.ensemble import MEDIAN, VOTES, softmax

_LIGHTEST = float(np.finfo(np.float64).eps)  # as in the fit, no weight sinks below this


class Update(NamedTuple):
    """What a round did to the weights. A figure that its rule does not have is NaN."""

    weights: np.ndarray | None
    error: float = math.nan
    alpha: float = math.nan
    log_z: float = math.nan


class Step(NamedTuple):
    number: int
    weights: np.ndarray | None  # going in
    says: np.ndarray  # what the round alone adds to the scores
    scores: np.ndarray
    update: Update


# From the rows, their weights going in, what the round says, the scores after it, and its own weight.
Rule = Callable[[Cases, np.ndarray, np.ndarray, np.ndarray, float], Update]


def _rescaled(weights: np.ndarray, exponents: np.ndarray) -> tuple[np.ndarray, float]:
    """w · exp(exponents) / Z, and ln Z."""
    live = weights > 0
    top = exponents[live].max()
    raised = weights * np.exp(np.minimum(exponents - top, 0))
    total = raised.sum()
    return np.maximum(raised / total, _LIGHTEST * live), math.log(total) + top


def _discrete(cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float) -> Update:
    wrong = cases.verdicts(says) != cases.y
    after, log_z = _rescaled(weights, np.where(wrong, vote / 2, -vote / 2))
    return Update(after, float(weights[wrong].sum() / weights.sum()), vote / 2, log_z)


def _confident(
    cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float
) -> Update:
    """Real and Gentle AdaBoost: w *= exp(-y·f), where the textbook's f is half of the log-odds."""
    if weights.ndim > 1:
        signs = 2.0 * _flags(cases) - 1
        wrong, exponents = (says > 0) != (signs > 0), -signs * says / 2
    else:
        wrong = cases.verdicts(says) != cases.y
        for_each_class = says if says.shape[1] > 1 else np.hstack([0 * says, says])
        exponents = for_each_class.mean(axis=1) - for_each_class[np.arange(len(cases)), cases.y]
    after, log_z = _rescaled(weights, exponents)
    return Update(after, float(weights[wrong].sum() / weights.sum()), math.nan, log_z)


def _logit(cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float) -> Update:
    """LogitBoost: w = p(1 - p), for each class if there are more than two."""
    p = softmax(scores)
    spread = np.maximum(p * (1 - p), 2 * _LIGHTEST) * cases.weights[:, None]
    return Update(as_shares(spread if weights.ndim > 1 else spread[:, 0]))


def _r2(power: Callable[[np.ndarray], np.ndarray]) -> Rule:
    def rule(cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float) -> Update:
        misses = cases.misses(says)
        losses = power(misses / (misses[weights > 0].max() or 1))
        after, log_z = _rescaled(weights, -vote * (1 - losses))
        return Update(after, float(weights @ losses / weights.sum()), vote, log_z)

    return rule


_R2_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": np.asarray,
    "square": np.square,
    "exponential": lambda misses: 1 - np.exp(-misses),
}


def _flags(cases: Cases) -> np.ndarray:
    return cases.y if cases.y.ndim > 1 else cases.y[:, None] == np.arange(len(cases.ensemble.baseline))


class Replay(NamedTuple):
    cases: Cases
    rule: Rule | None  # None unless the model is AdaBoost
    per_class: bool  # whether a row has a weight for each class or label

    @classmethod
    def of(cls, model: Any, cases: Cases) -> "Replay":
        estimator, ensemble = final_estimator(model), cases.ensemble
        if ensemble.link == MEDIAN:
            return cls(cases, _r2(_R2_LOSSES[estimator.loss]), False)
        algorithm, many = getattr(estimator, "algorithm", None), len(ensemble.baseline) > 1
        if algorithm is None:
            return cls(cases, None, False)
        if algorithm == "logit":
            return cls(cases, _logit, many)
        if ensemble.link == VOTES:
            return cls(cases, _discrete, False)
        return cls(cases, _confident, cases.y.ndim > 1 or (many and algorithm == "gentle"))

    @property
    def has_bound(self) -> bool:
        """Whether a wrong row always has a loss of at least 1, so that the Zs' product bounds the error."""
        one_score = len(self.cases.ensemble.baseline) == 1
        return self.rule is _discrete or (self.rule is _confident and (one_score or self.cases.y.ndim > 1))

    def steps(self) -> Iterator[Step]:
        cases, ensemble = self.cases, self.cases.ensemble
        weights = None if self.rule is None else cases.weights
        if weights is not None and self.per_class:
            weights = as_shares(np.repeat(weights[:, None], len(ensemble.baseline), axis=1))
        for index, (says, scores) in enumerate(_rounds(cases)):
            update = Update(None)
            if self.rule is not None and weights is not None:
                update = self.rule(cases, weights, says, scores, float(ensemble.round_weights[index]))
            yield Step(index + 1, weights, says, scores, update)
            weights = update.weights


def _rounds(cases: Cases) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """What each round says, and the scores after it."""
    before = cases.ensemble.baseline
    for staged in cases.ensemble.staged_scores(cases.X):
        scores = staged.copy()
        yield scores - before, scores
        before = scores


def boosted_cases(model: Any, X: Any, y: Any, sample_weight: Any) -> Cases:
    """The rows as the fit boosted them, if these are the ones that it was given."""
    cases = Cases.read(model, X, y, sample_weight)
    return replace(cases)
