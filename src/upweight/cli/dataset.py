"""Labelled rows, ready for an estimator."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import filled, is_text
from upweight.cli.reading.columns import NUMBER, Cells, Reading
from upweight.cli.reading.names import counted


@dataclass(frozen=True)
class Dataset:
    X: Any  # an Arrow table, or a sparse matrix
    y: np.ndarray
    weights: np.ndarray | None
    task: str
    summary: dict[str, Any] = field(default_factory=dict)  # what was read, as JSON values

    def take(self, rows: np.ndarray) -> Self:
        X = self.X.take(rows) if isinstance(self.X, pa.Table) else self.X[rows]
        return replace(
            self, X=X, y=self.y[rows], weights=None if self.weights is None else self.weights[rows]
        )


def with_categories(X: Any) -> Any:
    """The table with its text typed as categories, so that codes such as 250.01 are not read as numbers."""
    columns = [column.dictionary_encode() if is_text(column) else column for column in X.columns]
    return pa.table(columns, names=X.column_names)


def labelled_rows(target: str, values: Any, notes: list[str]) -> np.ndarray | None:
    """Which rows have a target; None if all do."""
    if not filled(values):
        raise ValueError(f"The target, {target!r}, is empty in every row")
    if not values.null_count:
        return None
    notes.append(f"Skipped {counted(values.null_count, 'row')} with a gap for {target!r}")
    return np.flatnonzero(values.is_valid())


def row_weights(cells: Cells) -> np.ndarray:
    weights = cells.read(Reading(NUMBER))
    if (row := pc.index(pc.less(weights, 0).fill_null(True), True).as_py()) >= 0:
        raise ValueError(f"The weight, {cells.name!r}, is missing or negative in data row {row + 1:,}")
    return np.asarray(weights.to_numpy())
