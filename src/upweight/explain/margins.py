"""How surely each row is classed, and which rows the model found hardest."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from upweight.explain.cases import Cases
from upweight.explain.display import Result, Table, plain
from upweight.explain.words import counted, number
from upweight.model.ensemble import SHARES, VOTES

_QUANTILES = {"lowest": 0, "5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "highest": 1}


@dataclass(frozen=True, eq=False, repr=False)
class Margins(Result):
    """For each row, from -1 to 1: the support for its own class, less that for the best other class."""

    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))

    def tables(self) -> list[Table]:
        cells = [f"{value:+.3f}" for value in np.quantile(self.values, list(_QUANTILES.values()))]
        note = f"{np.mean(self.values < 0):.1%} are below 0, and so classed wrongly."
        return [
            Table(
                f"Margins of {counted(len(self), 'row')}", list(_QUANTILES), [cells], ">" * len(cells), [note]
            )
        ]


@dataclass(frozen=True, eq=False, repr=False)
class HardRows(Result):
    """Rows, hardest first. Each array has an entry for each of them."""

    rows: np.ndarray  # positions in X
    difficulty: np.ndarray
    rounds_wrong: np.ndarray | None  # the share of rounds after which the ensemble had it wrong
    labels: np.ndarray
    predictions: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.rows, dtype, copy=copy)

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))

    def tables(self) -> list[Table]:
        columns: dict[str, Any] = {"row": map(str, self.rows)}
        if self.rounds_wrong is None:
            columns |= {"target": map(number, self.labels), "predicted": map(number, self.predictions)}
            columns["off by"] = map(number, self.difficulty)
        else:
            columns |= {"label": map(str, self.labels), "predicted": map(str, self.predictions)}
            columns["rounds wrong"] = map("{:.0%}".format, self.rounds_wrong)
            columns["difficulty"] = map("{:.3f}".format, self.difficulty)
        rows = list(zip(*columns.values(), strict=True))
        return [Table("Hard rows", list(columns), rows, ">" * len(columns), ["Rows are counted from 0."])]


def margins_at(cases: Cases, scores: np.ndarray, n_rounds: int | None = None) -> np.ndarray:
    """Support is the share of the votes where there are votes, and otherwise the probability."""
    ensemble = cases.ensemble
    if ensemble.link in (VOTES, SHARES):
        support = scores / (ensemble.round_weights[:n_rounds].sum() if ensemble.link == VOTES else 1)
    else:
        support = ensemble.probabilities(scores, n_rounds)
        if cases.y.ndim > 1:
            return ((2 * support - 1) * (2 * cases.y - 1)).min(axis=1)  # the row's worst label
        if scores.shape[1] == 1:
            support = 2 * support[:, -1:] - 1
    if scores.shape[1] == 1:
        return np.clip(support[:, 0] * (2 * cases.y - 1), -1, 1)
    own = (np.arange(len(cases)), cases.y)
    for_own = support[own]
    support[own] = -np.inf
    return np.clip(for_own - support.max(axis=1), -1, 1)


def read_classified(model: Any, X: Any, y: Any, what: str) -> Cases:
    cases = Cases.read(model, X, y)
    if cases.is_regression:
        raise TypeError(f"{what} is for classifiers, and {type(model).__name__} is a regressor")
    return cases


def margins(model: Any, X: Any, y: Any) -> Margins:
    """Each row's margin: positive if it is classed rightly, and nearer 1 the wider the majority."""
    cases = read_classified(model, X, y, "margins")
    return Margins(margins_at(cases, cases.scores))


def hardest(cases: Cases, top: int | None) -> HardRows:
    ensemble, struggle, n_wrong = cases.ensemble, np.zeros(len(cases)), np.zeros(len(cases))
    if cases.is_regression:
        struggle = cases.misses(cases.scores)
    else:
        for n_rounds, scores in enumerate(cases.staged(), 1):
            struggle += (1 - margins_at(cases, scores, n_rounds)) / (2 * ensemble.n_rounds)
            n_wrong += cases.misses(scores) > 0
    order = np.argsort(-struggle, kind="stable")[:top]
    rounds_wrong = None if cases.is_regression else n_wrong[order] / ensemble.n_rounds
    predictions = ensemble.predictions(cases.scores[order])
    return HardRows(
        cases.positions[order], struggle[order], rounds_wrong, cases.answers()[order], predictions
    )


def hard_rows(model: Any, X: Any, y: Any, *, top: int | None = None) -> HardRows:
    """The rows that boosting fought longest over, hardest first: the first places to look for wrong labels.

    A row's difficulty is (1 - margin) / 2, averaged over the rounds, so a row that the model only learns by
    heart at the end still ranks high. For a regressor it is the absolute error. `top` keeps so many rows.
    """
    return hardest(Cases.read(model, X, y), None if top is None else checked_count(top, "top"))


def checked_count(value: Any, name: str) -> int:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}")
    return int(value)
