"""How surely each row is classed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from upweight.explain.cases import Cases, read_classified
from upweight.explain.display import ArrayResult, Table
from upweight.explain.words import counted
from upweight.model.ensemble import SHARES, VOTES

_QUANTILES = {"lowest": 0, "5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "highest": 1}


@dataclass(frozen=True, eq=False, repr=False)
class Margins(ArrayResult):
    """For each row, from -1 to 1: the support for its own class, less that for the best other class."""

    values: np.ndarray

    @property
    def _array(self) -> np.ndarray:
        return self.values

    def tables(self) -> list[Table]:
        cells = [f"{value:+.3f}" for value in np.quantile(self.values, list(_QUANTILES.values()))]
        note = f"{np.mean(self.values < 0):.1%} are below 0, and so classed wrongly."
        return [
            Table(
                f"Margins of {counted(len(self), 'row')}", list(_QUANTILES), [cells], ">" * len(cells), [note]
            )
        ]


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


def margins(model: Any, X: Any, y: Any) -> Margins:
    """Each row's margin: positive if it is classed rightly, and nearer 1 the wider the majority."""
    cases = read_classified(model, X, y, "margins")
    return Margins(margins_at(cases, cases.scores))
