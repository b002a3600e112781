"""The rows that the model found hardest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from upweight.explain.cases import Cases, checked_count
from upweight.explain.display import ArrayResult, Lines, Table
from upweight.explain.margins import margins_at
from upweight.explain.words import number


@dataclass(frozen=True, eq=False, repr=False)
class HardRows(ArrayResult):
    """Rows, hardest first. Each array has an entry for each of them."""

    rows: np.ndarray  # positions in X
    difficulty: np.ndarray
    rounds_wrong: np.ndarray | None  # the share of rounds after which the ensemble had it wrong
    labels: np.ndarray
    predictions: np.ndarray

    @property
    def _array(self) -> np.ndarray:
        return self.rows

    def tables(self) -> list[Table]:
        columns: dict[str, Any] = {"row": (self.rows, str)}
        if self.rounds_wrong is None:
            columns |= {"target": (self.labels, number), "predicted": (self.predictions, number)}
            columns["off by"] = self.difficulty, number
        else:
            columns |= {"label": (self.labels, str), "predicted": (self.predictions, str)}
            columns["rounds wrong"] = self.rounds_wrong, "{:.0%}".format
            columns["difficulty"] = self.difficulty, "{:.3f}".format
        rows = Lines(*columns.values())
        return [Table("Hard rows", list(columns), rows, ">" * len(columns), ["Rows are counted from 0."])]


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
