"""A fitted model as data. Its *scores* are a baseline plus what its members say; a link reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from upweight.compiled.team import Team
from upweight.data.matrix import Matrix
from upweight.data.schema import Schema
from upweight.data.user_table import check_user_table
from upweight.model.foreign import ForeignMembers, ForeignVoter
from upweight.model.forest import Forest
from upweight.model.narrowing import narrow
from upweight.model.predictor import Predictor
from upweight.model.walk import add_trees

# With two classes there is one score: the second class's less the first's.
VOTES = "votes"  # summed round weights; the decision function divides them by their total
LOG_ODDS = "log_odds"  # the decision function is the scores themselves
MULTILABEL = "multilabel"  # log-odds, each of its own label
SHARES = "shares"  # probabilities, as in a forest; with two classes, the second's less the first's
IDENTITY = "identity"  # regression
MEDIAN = "median"  # regression by the weighted median of the members, so not additive
CLASS_LINKS = (VOTES, LOG_ODDS, MULTILABEL, SHARES)
LINKS = (*CLASS_LINKS, IDENTITY, MEDIAN)

_SIGNS = np.array([-1.0, 1.0])


def count_outputs(n_classes: int) -> int:
    return n_classes if n_classes > 2 else 1


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities of the classes, from a score for each or from one log-odds."""
    if scores.shape[1] == 1:
        if len(scores) < 100:  # one call is quicker than five, but SciPy's exponential is not vectorised
            return expit(scores * _SIGNS)
        odds = np.empty((len(scores), 2))
        odds[:, 0], odds[:, 1] = scores[:, 0], -scores[:, 0]
        np.exp(np.minimum(odds, 709, out=odds), out=odds)
        return np.reciprocal(np.add(odds, 1, out=odds), out=odds)
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.divide(powers, powers.sum(axis=1, keepdims=True), out=powers)


@dataclass(frozen=True, eq=False)
class Ensemble:
    schema: Schema
    classes: np.ndarray | None
    members: Forest | ForeignMembers  # the same number for each round
    round_weights: np.ndarray
    baseline: np.ndarray
    link: str
    temperature: float | None = 1.0  # scores are divided by it before softmax; None is scikit-learn's rule

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without what is cached

    @property
    def n_rounds(self) -> int:
        return len(self.round_weights)

    @property
    def members_a_round(self) -> int:
        return len(self.members) // self.n_rounds

    @property
    def forest(self) -> Forest:
        """The members, for whatever works on trees alone."""
        if isinstance(self.members, ForeignMembers):
            learner = type(self.members[0].estimator).__name__
            raise TypeError(f"This needs a model of built-in trees, and this one's members are {learner}")
        return self.members

    def read(self, X: Any, owner: str = "the model") -> Matrix:
        """The user's table as the members take it: encoded for trees, and as given for other learners."""
        if isinstance(self.members, ForeignMembers):
            return check_user_table(self.schema, X, owner)
        return self.schema.encode(X, owner)

    def scores(self, X: Matrix, team: Team) -> np.ndarray:
        """(rows, outputs), for a table from `read`."""
        if self.link == MEDIAN:
            from upweight.model.median import weighted_median

            return weighted_median(self.members, self.round_weights, X, team)[:, None]
        scores = self._start(X)
        if isinstance(self.members, Forest):
            self._predictor.add(X, scores, team)
        else:
            self._add(0, len(self.members), X, scores, team)
        return scores

    def staged_scores(self, X: Matrix) -> Iterator[np.ndarray]:
        """The scores after each round, in one array that the next step overwrites."""
        if self.link == MEDIAN:
            from upweight.model.median import staged_medians

            yield from (each[:, None] for each in staged_medians(self.members, self.round_weights, X))
            return
        scores, step, team = self._start(X), self.members_a_round, Team()
        is_sparse = isinstance(self.members, Forest) and not isinstance(X, np.ndarray)
        model, X = narrow(self, X) if is_sparse else (self, X)  # else each round would read every stored cell
        for first in range(0, len(self.members), step):
            model._add(first, first + step, X, scores, team)
            yield scores

    def round_outputs(self, X: Matrix) -> Iterator[np.ndarray]:
        """What each round alone says, as (rows, outputs): its votes, or a median's plain predictions."""
        step, team = self.members_a_round, Team()
        for first in range(0, len(self.members), step):
            outputs = np.zeros((X.shape[0], len(self.baseline)))
            self._add(first, first + step, X, outputs, team)
            yield outputs

    def decision_line(self, n_rounds: int | None = None) -> tuple[float, float]:
        """The slope and intercept that turn scores into the decision function."""
        if self.link != VOTES:
            return 1.0, 0.0
        total, n_classes = self._running_weight[(n_rounds or self.n_rounds) - 1], len(self.baseline)
        return (
            (2 / total, 0.0)
            if n_classes == 1
            else (n_classes / (n_classes - 1) / total, -1 / (n_classes - 1))
        )

    def decision(self, scores: np.ndarray, n_rounds: int | None = None) -> np.ndarray:
        slope, intercept = self.decision_line(n_rounds)
        return (scores[:, 0] if scores.shape[1] == 1 else scores) * slope + intercept

    def sharpness(self, n_rounds: int | None = None) -> float:
        """What the scores are multiplied by before softmax."""
        if self.temperature is not None:
            return 1 / self.temperature
        return self.decision_line(n_rounds)[0] / max(1, len(self.baseline) - 1) if self.link == VOTES else 1.0

    def probabilities(self, scores: np.ndarray, n_rounds: int | None = None) -> np.ndarray:
        if self.link == MULTILABEL:
            return softmax(scores.reshape(-1, 1) * self.sharpness())[:, 1].reshape(scores.shape)
        if self.classes is not None and len(self.classes) == 1:
            return np.ones_like(scores)
        if self.link == SHARES:
            return np.clip(np.hstack([1 - scores, 1 + scores]) / 2 if scores.shape[1] == 1 else scores, 0, 1)
        return softmax(scores * self.sharpness(n_rounds))

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return scores[:, 0].copy()
        if self.link == MULTILABEL:
            return (scores > 0).astype(int)
        return self.classes.take(
            scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1), mode="clip"
        )

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.forest, self.schema.n_categories, len(self.baseline))

    @cached_property
    def _running_weight(self) -> np.ndarray:
        return self.round_weights.cumsum()

    def _add(self, first: int, stop: int, X: Matrix, scores: np.ndarray, team: Team) -> None:
        if isinstance(self.members, ForeignMembers):
            for voter in self.members[first:stop]:
                voter.add_to(scores, X)
        else:
            add_trees(self.members, first, stop, X, scores, team)

    def _start(self, X: Matrix) -> np.ndarray:
        scores = np.empty((X.shape[0], len(self.baseline)))
        scores[:] = self.baseline
        return scores


def gather_members(members: Sequence[Any]) -> Forest | ForeignMembers:
    """Voting trees as a Forest, or foreign voters as ForeignMembers."""
    return ForeignMembers(members) if isinstance(members[0], ForeignVoter) else Forest.of(members)


def ensemble_of(model: Any) -> Ensemble:
    """The fitted data inside any of our estimators."""
    from sklearn.utils.validation import check_is_fitted  # slow, and `upweight predict` does without

    if not hasattr(type(model), "_ensemble"):
        raise TypeError(
            f"Expected a fitted upweight model, not {type(model).__module__}.{type(model).__name__}. "
            "Pass a Pipeline's last step, a search's best_estimator_, or from_sklearn(model)"
        )
    check_is_fitted(model)
    ensemble: Ensemble = model._ensemble
    return ensemble
