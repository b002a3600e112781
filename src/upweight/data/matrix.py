"""The encoded table as kernels see it: a float array, or a sparse matrix in compressed rows."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from upweight.compiled.jit import inner, signed

# A float32 or float64 array, contiguous by rows or by columns, or a canonical CSR array. NaN is missing.
Matrix = Any


class SparseRows(NamedTuple):
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def for_kernels(X: Matrix) -> np.ndarray | SparseRows:
    if not isinstance(X, np.ndarray):
        return SparseRows(X.indptr, X.indices, X.data)
    frozen = X.view()  # pandas gives read-only arrays, and Numba would compile for each kind
    frozen.setflags(write=False)
    return frozen


@inner
def first_at_least(rising: np.ndarray, low: int, high: int, wanted: float) -> int:
    """The first position in [low, high) whose item is at least `wanted`, or else high."""
    while low < high:
        middle = (low + high) >> 1
        if rising[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


def value_at(X: np.ndarray | SparseRows, row: int, column: int) -> float:
    """X[row, column] as a double, inside a kernel."""
    raise TypeError("value_at is for kernels only")


@overload(value_at, jit_options={"_nrt": False, "forceinline": True}, strict=False)
def _value_at(X: Any, row: Any, column: Any) -> Any:
    def dense(X: np.ndarray, row: int, column: int) -> float:
        return np.float64(X[np.uint64(row), np.uint64(column)])

    def compressed(X: SparseRows, row: int, column: int) -> float:
        stop = signed(X.starts[row + 1])
        at = first_at_least(X.columns, signed(X.starts[row]), stop, column)
        return np.float64(X.values[at]) if at < stop and X.columns[at] == column else 0.0

    return dense if isinstance(X, types.Array) else compressed
