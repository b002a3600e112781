"""The user's table as it was given, for other libraries' learners, which encode it themselves."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from upweight.data.columns import CATEGORY, NUMBER, FrameColumn, without_dictionary
from upweight.data.lazy import refuse_dask
from upweight.data.schema import Schema
from upweight.data.source import refuse_empty


def open_user_table(X: Any) -> tuple[Schema, Any]:
    """The table's columns, and the table in a form whose rows can be taken. A list of texts is one column."""
    refuse_dask(X)
    names = None
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        names = tuple(frame.columns) if all(isinstance(name, str) for name in frame.columns) else None
        kinds = [
            NUMBER if column.dtype.is_nested() else FrameColumn(column).kind() or NUMBER
            for column in frame.iter_columns()
        ]
        if frame.implementation.is_pyarrow():
            X = frame.with_columns(*map(without_dictionary, frame.iter_columns())).to_native()
    else:
        if sparse.issparse(X):
            X = X if X.format in ("csr", "csc") else X.tocsr()
        elif not nw.dependencies.is_pandas_like_series(X):
            holds_text = isinstance(X, list | tuple) and any(isinstance(row, str) for row in X)
            array = np.asarray(X, object if holds_text else None)
            X = np.asarray(X, object) if array.dtype.kind in "US" else array
        kinds = [NUMBER] * (X.shape[1] if X.ndim > 1 else 1)
    refuse_empty(X.shape)
    return Schema(names, tuple(kinds), {j: () for j, kind in enumerate(kinds) if kind == CATEGORY}), X


def check_user_table(schema: Schema, X: Any, owner: str) -> Any:
    """As `open_user_table`, for a table that must have the training columns."""
    found, X = open_user_table(X)
    if found.names and schema.names and found.names != schema.names:
        schema.compare_names(found.names, owner)
    if len(X.shape) > 1:
        schema.compare_width(len(found.kinds), owner)
    return X


def take_rows(X: Any, rows: np.ndarray) -> Any:
    return X[rows] if isinstance(X, np.ndarray) or sparse.issparse(X) else _take(X, rows, axis=0)


def take_columns(X: Any, columns: np.ndarray | None) -> Any:
    return X if columns is None else _take(X, columns, axis=1)


def _take(X: Any, positions: np.ndarray, axis: int) -> Any:
    from sklearn.utils import _safe_indexing  # public, despite its name

    return _safe_indexing(X, positions, axis=axis)
