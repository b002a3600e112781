"""The user's table, opened: its shape, names and columns, whatever library holds it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from upweight.data import limits
from upweight.data.columns import ArrayColumn, Column, FrameColumn
from upweight.data.frame_types import suits_numpy
from upweight.data.lazy import refuse_dask


class Source(NamedTuple):
    shape: tuple[int, int]
    names: tuple[str, ...] | None
    numbers: Any  # the whole table as an array or sparse matrix, if it is plainly numeric
    column: Callable[[int], Column]


def refuse_empty(shape: tuple[int, ...]) -> None:
    if not shape or 0 in shape[:2]:
        what = "feature" if shape and shape[0] else "sample"
        raise ValueError(f"Found array with 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")


def open_source(X: Any) -> Source:
    refuse_dask(X)
    if isinstance(X, np.ndarray) or not (sparse.issparse(X) or nw.dependencies.is_into_dataframe(X)):
        source = _open_array(X)
    elif sparse.issparse(X):
        _check_flat(X)
        source = Source(X.shape, None, X, lambda j: ArrayColumn(X[:, [j]].toarray().ravel()))
    else:
        source = _open_frame(X)
    if source.shape[0] > limits.MOST_ROWS or source.shape[1] > limits.MOST_FEATURES:
        raise ValueError(
            f"X has shape {source.shape}; "
            f"the limits are {limits.MOST_ROWS:,} rows and {limits.MOST_FEATURES:,} columns"
        )
    return source


def _open_array(X: Any) -> Source:
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a LazyFrame: call its collect() first")
    array = np.asarray(X)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, object)  # NumPy would turn the numbers beside some text into text
    if isinstance(X, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(X), np.nan if array.dtype.kind in "biuf" else None, array)  # type: ignore[arg-type]
    _check_flat(array)
    numbers = array if array.dtype.kind in "biuf" else None
    return Source(array.shape, None, numbers, lambda j: ArrayColumn(array[:, j]))


def _open_frame(X: Any) -> Source:
    frame = nw.from_native(X, eager_only=True)
    columns, numbers = frame.columns, None
    # Numbered columns beside named ones get names too, or a change of order would pass unseen.
    names = tuple(map(str, columns)) if any(isinstance(name, str) for name in columns) else None
    if frame.implementation.is_pandas_like():
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(X.dtypes.tolist())):
            numbers = X.to_numpy()
    elif columns and all(map(suits_numpy, frame.schema.values())):
        numbers = frame.to_numpy()
    return Source(frame.shape, names, numbers, lambda j: FrameColumn(frame.get_column(columns[j])))


def _check_flat(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(
            f"X must be a 2D table of rows and columns, but has shape {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
