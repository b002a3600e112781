"""Copying a block of rows into columns, which vector instructions can then compare."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from upweight.data.matrix import SparseRows

BLOCK = 256  # rows; a multiple of 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a vector load that straddles two costs double."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:n_bytes].view(dtype).reshape(shape)


def number_used(features: np.ndarray, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct features, and each feature's position among them, or -1."""
    used, positions = np.unique(features).astype(np.int64), np.full(n_features, -1)
    positions[used] = np.arange(len(used))
    return used, positions


def load_block(
    X: np.ndarray | SparseRows,
    first: int,
    n_rows: int,
    used: np.ndarray,
    positions: np.ndarray,
    block: np.ndarray,
) -> None:
    """block[p, k] = X[first + k, used[p]], inside a kernel."""
    raise TypeError("load_block is for kernels only")


@overload(load_block, jit_options={"_nrt": False}, strict=False)
def _load_block(X: Any, first: Any, n_rows: Any, used: Any, positions: Any, block: Any) -> Any:
    def by_columns(X: Any, first: int, n_rows: int, used: Any, positions: Any, block: Any) -> None:
        for p in range(used.size):
            column, copy = X[first:, used[p]], block[p]
            for k in range(n_rows):
                copy[k] = column[k]

    def compressed(X: Any, first: int, n_rows: int, used: Any, positions: Any, block: Any) -> None:
        for p in range(used.size):
            for k in range(n_rows):
                block[p, k] = 0
        for k in range(n_rows):
            for at in range(X.starts[first + k], X.starts[first + k + 1]):
                if positions[X.columns[at]] >= 0:
                    block[positions[X.columns[at]], k] = X.values[at]

    return by_columns if isinstance(X, types.Array) else compressed
