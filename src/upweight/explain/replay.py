"""A fit's rounds, gone through again from its members alone, with the row weights that each one met."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from upweight.explain.attributes import final_estimator
from upweight.explain.cases import Cases, as_shares
from upweight.model.ensemble import MEDIAN, softmax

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
    scores: np.ndarray  # the next step may overwrite them
    update: Update

    @property
    def row_weights(self) -> np.ndarray | None:
        """One for each row: the mean over its classes, if each has its own."""
        return self.weights if self.weights is None or self.weights.ndim == 1 else self.weights.mean(axis=1)


# From the rows, their weights going in, what the round says, the scores after it, and its own weight.
Rule = Callable[[Cases, np.ndarray, np.ndarray, np.ndarray, float], Update]


def _rescaled(weights: np.ndarray, exponents: np.ndarray) -> tuple[np.ndarray, Any]:
    """w · exp(exponents) / Z, and ln Z; for each column, if there are several."""
    live = weights > 0
    top = exponents.max(axis=0, where=live, initial=-np.inf)
    raised = weights * np.exp(np.minimum(exponents - top, 0))
    total = raised.sum(axis=0)
    return np.maximum(raised / total, _LIGHTEST * live), np.log(total) + top


def _discrete(cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float) -> Update:
    """w *= exp(±alpha) / Z. Shrinking the right rows alone comes to the same, and cannot overflow."""
    wrong = cases.verdicts(says) != cases.y
    missed, total = float(np.einsum("i,i", weights, wrong)), float(weights.sum())
    shrink = math.exp(-vote) if missed else 1.0
    z = missed + (total - missed) * shrink
    after = weights * np.array([shrink / z, 1 / z]).take(wrong)
    np.maximum(after, _LIGHTEST * (weights > 0), out=after)
    return Update(after, missed / total, vote / 2, math.log(z) + (vote if missed else -vote) / 2)


def _rated(cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float) -> Update:
    """Real and Gentle AdaBoost: w *= exp(-y·f), where the textbook's f is half of the log-odds."""
    exponents = -says[np.arange(len(cases)), cases.y] if says.shape[1] > 1 else (0.5 - cases.y) * says[:, 0]
    after, log_z = _rescaled(weights, exponents)
    return Update(after, float(weights[cases.verdicts(says) != cases.y].sum()), math.nan, log_z)


def _against_rest(
    cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float
) -> Update:
    """Gentle AdaBoost for each class or label. Z is the factor by which their mean loss changes."""
    flags = cases.flags()
    after, log_zs = _rescaled(weights, (0.5 - flags) * says)
    log_losses = logsumexp((0.5 - flags) * scores, axis=0, b=cases.weights[:, None])
    error = weights[(says > 0) != flags].sum() / says.shape[1]
    return Update(after, float(error), math.nan, logsumexp(log_losses) - logsumexp(log_losses - log_zs))


def _logit(cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float) -> Update:
    """LogitBoost: w = p(1 - p), raised until the working response (y - p) / w is at most 4 in size."""
    p = softmax(scores)
    spread = np.maximum(p * (1 - p), np.maximum(np.abs(cases.flags() - p) / 4, 2 * _LIGHTEST))
    spread *= cases.weights[:, None]
    return Update(as_shares(spread if weights.ndim > 1 else spread[:, -1]))


def _r2(power: Callable[[np.ndarray], np.ndarray]) -> Rule:
    def rule(cases: Cases, weights: np.ndarray, says: np.ndarray, scores: np.ndarray, vote: float) -> Update:
        misses = cases.misses(says)
        largest = misses[weights > 0].max()
        rounding = 1e-13 * np.ptp(cases.y) + 4 * _LIGHTEST * np.abs(cases.y).max()
        losses = power(misses / largest if largest > rounding else 0 * misses)
        after, log_z = _rescaled(weights, -vote * (1 - losses))
        return Update(after, float(weights @ losses / weights.sum()), vote, log_z)

    return rule


_R2_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": np.asarray,
    "square": np.square,
    "exponential": lambda misses: 1 - np.exp(-misses),
}


class Replay(NamedTuple):
    cases: Cases
    rule: Rule | None  # None unless the model is AdaBoost
    per_class: bool  # whether a row has a weight for each class or label

    @classmethod
    def of(cls, model: Any, cases: Cases) -> "Replay":
        name, many = rule_name(model), len(cases.ensemble.baseline) > 1
        if name in _R2_LOSSES and cases.is_regression:
            return cls(cases, _r2(_R2_LOSSES[name]), False)
        if name == "gentle" and (many or cases.y.ndim > 1):
            return cls(cases, _against_rest, True)
        rules = {"discrete": _discrete, "real": _rated, "gentle": _rated, "logit": _logit}
        return cls(cases, rules.get(name), name == "logit" and many)

    @property
    def has_bound(self) -> bool:
        """Whether a wrong answer always costs at least 1, so that the Zs' product bounds the error."""
        is_binary = self.rule is _rated and len(self.cases.ensemble.baseline) == 1
        return self.rule is _discrete or is_binary or self.cases.y.ndim > 1

    def steps(self) -> Iterator[Step]:
        cases, ensemble = self.cases, self.cases.ensemble
        weights = None if self.rule is None else cases.weights
        if weights is not None and self.per_class:
            weights = as_shares(np.repeat(weights[:, None], len(ensemble.baseline), axis=1))
        if self.rule is _logit and weights is not None:
            start = np.zeros((len(cases), len(ensemble.baseline)))
            weights = _logit(cases, weights, start, start, 0.0).weights
        for index, (says, scores) in enumerate(_rounds(cases)):
            update = Update(None)
            if self.rule is not None and weights is not None:
                update = self.rule(cases, weights, says, scores, float(ensemble.round_weights[index]))
            yield Step(index + 1, weights, cases.so_far(says, 1), scores, update)
            weights = update.weights


def _rounds(cases: Cases) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """What each round says, and the scores after it."""
    ensemble = cases.ensemble
    if ensemble.link == MEDIAN:
        yield from zip(ensemble.round_outputs(cases.X), cases.staged(), strict=True)
        return
    sums = np.tile(ensemble.baseline, (len(cases), 1))
    for n_rounds, says in enumerate(ensemble.round_outputs(cases.X), 1):
        sums += says
        yield says, cases.so_far(sums, n_rounds)


def rule_name(model: Any) -> str:
    """The algorithm or loss that the fit used, whatever the parameters have been set to since."""
    estimator = final_estimator(model)
    return str(estimator._facts.get("rule") or estimator._rule()) if hasattr(estimator, "_rule") else ""


def as_boosted(cases: Cases, model: Any, X: Any, y: Any, sample_weight: Any) -> Cases:
    """The cases as the fit boosted them: without those held out or weightless, and weighted by class.

    They were read from the other arguments.
    """
    estimator = final_estimator(model)
    is_plain = sample_weight is None and getattr(estimator, "class_weight", None) is None
    if not hasattr(estimator, "_boosted_rows") or (is_plain and not estimator._facts.get("held_out")):
        return cases
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X .* feature names")  # just given
        data = estimator._boosted_rows(X, y, sample_weight)
    cases = cases if data.kept is None else cases.take(data.kept)
    return replace(cases, weights=as_shares(np.ones(len(cases)) if data.weights is None else data.weights))
