"""Labelled rows, ready for an estimator."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import is_text
from upweight.cli.reading.columns import NUMBER, Cells, Reading
from upweight.cli.target import as_array


@dataclass(frozen=True)
class Dataset:
    X: Any  # an Arrow table, or a sparse matrix
    y: np.ndarray
    weights: np.ndarray | None
    task: str
    summary: dict[str, Any] = field(default_factory=dict)  # what was read, as JSON values

    @classmethod
    def of(cls, X: Any, targets: Any, weights: np.ndarray | None, task: str, summary: dict[str, Any]) -> Self:
        """Without the rows that have a gap in `targets`, an Arrow column."""
        y = as_array(targets.drop_null())
        if targets.null_count:
            rows = np.flatnonzero(targets.is_valid())
            X, weights = _rows_of(X, rows), _rows_of(weights, rows)
        return cls(X, y, weights, task, summary)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, X=_rows_of(self.X, rows), y=self.y[rows], weights=_rows_of(self.weights, rows))


def _rows_of(values: Any, rows: np.ndarray) -> Any:
    if values is None:
        return None
    return values.take(rows) if isinstance(values, pa.Table) else values[rows]


def feature_table(columns: dict[str, Any]) -> Any:
    """With text typed as categories, so that codes such as 250.01 are not read as numbers."""
    return pa.table(
        {name: each.dictionary_encode() if is_text(each) else each for name, each in columns.items()}
    )


def row_weights(cells: Cells) -> np.ndarray:
    weights = cells.read(Reading(NUMBER))
    if (row := pc.index(pc.less(weights, 0).fill_null(True), True).as_py()) >= 0:
        raise ValueError(f"The weight, {cells.name!r}, is missing or negative in data row {row + 1:,}")
    return np.asarray(weights.to_numpy())
