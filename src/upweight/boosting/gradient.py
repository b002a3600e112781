"""Gradient boosting (Friedman 2001), and its stochastic form (Friedman 2002), in which each round sees a bag.

the tree is fitted to the negative gradient, by squared error
each leaf then takes the step that suits the loss itself (losses.py)
"""

import numpy as np

from upweight.boosting.newton import Stagewise, measure, slopes_of, total_loss
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


class Gradient(Stagewise):
    def mean_loss(self, other: Rows) -> float:
        """The latest round's loss on other rows, at their own scores."""
        other.each(measure, self.loss)
        return float(other.total(total_loss) / other.total(MemoryRows.user_weight))

    def _open_round(self) -> None:
        super()._open_round()
        self._rows.each(_note_out_of_bag)

    def _close_round(self) -> str | None:
        reason = super()._close_round()
        self._rows.each(_note_out_of_bag)
        return reason


def out_of_bag_losses(rows: Rows) -> np.ndarray:
    """(rounds, 2): the mean loss, before and after, of the rows that a round left out. NaN if none."""
    losses, weights = rows.total(_out_of_bag).T
    return (losses / np.where(weights > 0, weights, np.nan)).reshape(-1, 2)


def _note_out_of_bag(rows: MemoryRows) -> None:
    sums = (0.0, 0.0)
    if len(rows.sample.bag) < rows.n_rows:
        weights = rows.sample.weights.copy()
        weights[rows.sample.bag] = 0
        sums = np.einsum("i,i", weights, slopes_of(rows).losses), weights.sum()
    rows.notes.setdefault("out of bag", []).append(sums)


def _out_of_bag(rows: MemoryRows) -> np.ndarray:
    return np.array(rows.notes["out of bag"])
