"""AdaBoost round by round, as a textbook works it."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from upweight.compiled.team import Team
from upweight.explain.attributes import final_estimator
from upweight.explain.cases import Cases
from upweight.explain.display import Lines, Result, Table, plain
from upweight.explain.replay import Replay, Step, as_boosted
from upweight.explain.rules import rule_of_round
from upweight.explain.words import counted, number
from upweight.model.forest import LEAF, Forest
from upweight.model.walk import find_nodes

_ROWS_IN_A_LINE = 10
_ROWS_IN_A_DICT = 1000
_FIGURES = ("error", "alpha", "z", "train_error", "bound")


@dataclass(frozen=True, eq=False, repr=False)
class Round(Result):
    """One round. A figure that the algorithm does not have is NaN."""

    number: int  # from 1
    rule: str
    rows: np.ndarray  # the positions in X that the arrays describe
    weights: np.ndarray | None  # going in; they sum to 1
    predictions: np.ndarray  # the learner's own
    error: float
    alpha: float
    z: float
    weights_after: np.ndarray | None
    score: np.ndarray
    train_error: float
    bound: float

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))

    def tables(self) -> list[Table]:
        figures = [f"{name} {text}" for name in _FIGURES if (text := number(getattr(self, name), 6))]
        columns = {
            "row": self.rows,
            "weight": self.weights,
            "learner says": self.predictions,
            "weight after": self.weights_after,
            "score": self.score,
        }
        cells = {name: (values, _spaced) for name, values in columns.items() if values is not None}
        rows = Lines(*cells.values())
        return [
            Table(
                f"Round {self.number}: {self.rule}", list(cells), rows, ">" * len(cells), [", ".join(figures)]
            )
        ]


class Trace(Result, Sequence[Round]):
    """A sequence of `Round`s. Their arrays are replayed when asked for, so memory does not grow with rounds.

    `error`, `alpha`, `z`, `train_error`, `bound` and `rules` have an entry a round. `notes` says what could
    not be replayed.
    """

    def __init__(self, model: Any, replay: Replay) -> None:
        self._name, self._replay, self._cases = type(model).__name__, replay, replay.cases
        figures = [(*step.update[1:], self._cases.error(step.scores)) for step in replay.steps()]
        self.error, self.alpha, log_z, self.train_error = np.array(figures).T
        with np.errstate(over="ignore"):
            self.z = np.exp(log_z)
            self.bound = np.exp(log_z.cumsum()) if replay.has_bound else np.full(len(log_z), np.nan)
        self.rows = self._cases.positions
        estimator = final_estimator(model)
        is_sampled = getattr(estimator, "subsample", 1) != 1
        self.matches_fit = self._matches_history(getattr(estimator, "history_", {})) and (
            is_sampled or replay.rule is None or self._matches_first_tree()
        )
        self.notes = []
        if replay.rule is None:
            self.notes.append(
                f"Row weights are replayed for AdaBoost only, so none are shown for {self._name}."
            )
        elif not self.matches_fit:
            self.notes.append(
                "These are not the weights that the fit used, but those that its members give to these rows. "
                "Pass the same X, y and sample_weight as to fit."
            )
        elif is_sampled:
            self.notes.append(
                "Each learner saw only a random part of these rows; which part is not replayed."
            )

    def _matches_first_tree(self) -> bool:
        """Its leaves hold the starting weights, unless it was grown on a resample, as a regressor's is."""
        cases = self._cases
        if cases.is_regression or not isinstance(cases.ensemble.members, Forest):
            return True
        tree = cases.ensemble.members[0].tree
        is_leaf, covers = tree.nodes["feature"] == LEAF, tree.nodes["cover"]
        found = np.bincount(find_nodes(tree, cases.X, Team()), cases.weights, len(covers))
        return np.allclose(found[is_leaf], covers[is_leaf] / covers[0], rtol=1e-5, atol=1e-9)

    def _matches_history(self, history: dict[str, np.ndarray]) -> bool:
        """The fit recorded some of the same figures, and they depend on every row and weight."""
        name = "train_error" if np.isnan(self.error).all() else "error"
        return name not in history or np.allclose(getattr(self, name), history[name], rtol=1e-5, atol=1e-9)

    def __len__(self) -> int:
        return len(self.error)

    def __iter__(self) -> Iterator[Round]:
        return map(self._round, self._replay.steps())

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        wanted = chosen if isinstance(chosen, range) else range(chosen, chosen + 1)
        steps = itertools.islice(self._replay.steps(), max(wanted, default=-1) + 1)
        found = {step.number - 1: self._round(step) for step in steps if step.number - 1 in wanted}
        return [found[each] for each in chosen] if isinstance(chosen, range) else found[chosen]

    @property
    def weights(self) -> np.ndarray:
        """(rounds, rows): the weights going into each round."""
        if self._replay.rule is None:
            raise AttributeError(self.notes[0])
        return np.array([step.weights for step in self._replay.steps()])

    @cached_property
    def rules(self) -> list[str]:
        return [rule_of_round(self._cases, index, self._unit, self._gaps) for index in range(len(self))]

    @cached_property
    def _gaps(self) -> np.ndarray:
        X = self._cases.encoded[1]
        if sparse.issparse(X):
            return np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1]) > 0
        return np.isnan(X).any(axis=0)

    @property
    def _unit(self) -> float:
        """The textbook's score is half of ours."""
        return 1.0 if self._replay.rule is None or self._cases.is_regression else 0.5

    def _round(self, step: Step) -> Round:
        ensemble, index = self._cases.ensemble, step.number - 1
        return Round(
            number=step.number,
            rule=self.rules[index],
            rows=self.rows,
            weights=step.weights,
            predictions=ensemble.predictions(step.says),
            weights_after=step.update.weights,
            score=(step.scores[:, 0] if step.scores.shape[1] == 1 else step.scores) * self._unit,
            **{name: float(getattr(self, name)[index]) for name in _FIGURES},
        )

    def to_dict(self, arrays: bool | None = None) -> dict[str, Any]:
        """`arrays` adds each round's figures for each row; by default, for up to 1,000 rows."""
        if len(self.rows) <= _ROWS_IN_A_DICT if arrays is None else arrays:
            rounds = [each.to_dict() for each in self]
        else:
            lines = zip(itertools.count(1), self.rules, *(getattr(self, name) for name in _FIGURES))
            rounds = plain([dict(zip(("number", "rule", *_FIGURES), line, strict=True)) for line in lines])
        return {"model": self._name, "n_rows": len(self.rows), "notes": self.notes, "rounds": rounds}

    def tables(self) -> list[Table]:
        small = (
            list(self)
            if len(self.rows) <= _ROWS_IN_A_LINE and len(self._cases.ensemble.baseline) == 1
            else []
        )
        columns = {
            "round": [str(index + 1) for index in range(len(self))],
            "weights going in": [_spaced(each.weights) for each in small if each.weights is not None],
            "rule": self.rules,
            "error": _column(self.error),
            "alpha": _column(self.alpha),
            "Z": _column(self.z),
            "running score": [_spaced(each.score) for each in small],
            f"training {self._cases.error_name}": _column(self.train_error),
            "bound": _column(self.bound),
        }
        columns = {name: cells for name, cells in columns.items() if any(cells)}
        align = "".join(
            "<" if name in ("weights going in", "rule", "running score") else ">" for name in columns
        )
        title = f"{self._name}: {counted(len(self), 'round')} on {counted(len(self.rows), 'row')}"
        return [Table(title, list(columns), list(zip(*columns.values(), strict=True)), align, self.notes)]


def _column(values: np.ndarray) -> list[str]:
    return [f"{value:.6f}" if value == 0 or 1e-4 <= abs(value) < 1e6 else number(value) for value in values]


def _spaced(values: Any) -> str:
    cells = np.ravel(values)
    if cells.dtype.kind != "f":
        return " ".join(map(str, cells))
    return " ".join(
        number(round(value, 4) if abs(value) >= 1e-3 else value, 5 if abs(value) >= 1e-3 else 2)
        for value in cells
    )


def trace(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Trace:
    """Replay a fit round by round. Pass the `X`, `y` and `sample_weight` that `fit` was given.

    Alpha and the running score are the textbook's, and so half of `estimator_weights_` and of their sum.
    """
    cases = as_boosted(Cases.read(model, X, y, sample_weight), model, X, y, sample_weight)
    replay = Replay.of(model, cases.narrowed())  # a copy: the user's table may change later
    traced = Trace(model, replay)
    if replay.rule is not None and not traced.matches_fit:
        warnings.warn(traced.notes[0], stacklevel=2)
    return traced
