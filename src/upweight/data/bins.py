"""The binned table that trees are grown on, and the rule that cuts a column into bins.

Every cell has an integer *key* that sorts like its value, and lies in bin `key >> shift`. With quantile bins
the shift is 0. With exact splits the low bits rank the distinct values inside the bin. A feature's last bin,
number `n_bins`, holds its missing values. A category's key is its code.
"""

from typing import NamedTuple

import numpy as np

from upweight.compiled.jit import compact, inlined, inner, kernel
from upweight.data.matrix import Matrix

FEATURE = np.dtype(
    [
        ("n_bins", "i8"),  # not counting the bin for missing values
        ("first_bin", "i8"),  # where its bins start in a histogram
        ("shift", "i8"),
        ("n_categories", "i8"),  # -1 for a number
        ("zero_bin", "i8"),  # the bin of the zeros that a sparse column leaves out; -1 if dense
        ("length", "i8"),  # cells stored
        ("cells_at", "i8"),  # cells stored by earlier features
        ("keys_at", "i8"),  # where its keys start in Table.keys
        ("first_span", "i8"),
    ]
)
NEW_VALUE = 1 << 31  # marks, in a sorted column, each row whose value differs from the one before


class SparseIndex(NamedTuple):
    column_rows: np.ndarray  # the row of each stored cell, column by column
    row_starts: np.ndarray
    row_features: np.ndarray  # the feature of each stored cell, row by row
    row_keys: np.ndarray  # its key
    row_bins: np.ndarray  # and its position in a histogram


class Table(NamedTuple):
    features: np.ndarray  # FEATURE records
    keys: np.ndarray  # column by column. With exact splits each column's sorted rows precede its keys.
    codes: np.ndarray  # bins, row by row; empty if sparse
    sparse: SparseIndex | None
    spans: np.ndarray | None  # exact: each bin's stretch of its sorted column; empty if it has one value
    edges: np.ndarray | None  # quantile bins: the threshold above each bin


def describe_features(n_categories: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    features = np.zeros(len(n_categories), FEATURE)
    features["n_categories"], features["length"], features["zero_bin"] = n_categories, lengths, -1
    features["cells_at"] = features["keys_at"] = starts_of(features["length"])
    return features


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def count_bins(features: np.ndarray) -> int:
    """The length of a histogram over all features."""
    return int(features["first_bin"][-1] + features["n_bins"][-1] + 1)


def code_type(features: np.ndarray) -> type:
    return np.uint8 if features["n_bins"].max() <= 255 else np.uint16


@inlined
def midpoint(below: float, above: float) -> float:
    """A threshold with below <= threshold < above. It is infinite where `above` is missing."""
    if np.isnan(above):
        return np.inf
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below


@inner
@compact
def cut_runs(sizes: np.ndarray, max_bins: int, alone: int, bin_ends: np.ndarray) -> int:
    """Group runs of equal values into bins of near-equal size; write the run that follows each bin.

    Run number `alone`, if any, gets a bin to itself, which can add two bins. Returns the number of bins.
    """
    n_runs, n_rows = sizes.size, 0
    for run in range(n_runs):
        n_rows += sizes[run]
    cap, remaining = n_rows // max_bins + 1, 0  # a huge run counts as one bin, and starves no others
    for run in range(n_runs):
        remaining += min(sizes[run], cap)
    n_bins = filled = 0
    for run in range(n_runs):
        filled += min(sizes[run], cap)
        bins_left = max_bins - n_bins
        must_close = run == n_runs - 1 or run == alone or run + 1 == alone
        if must_close or (
            bins_left > 1
            and (filled * bins_left >= remaining or n_runs - run <= bins_left or sizes[run + 1] >= cap > 1)
        ):
            bin_ends[n_bins] = run + 1
            n_bins, remaining, filled = n_bins + 1, remaining - filled, 0
    return n_bins


@kernel
def _index_rows(features: np.ndarray, keys: np.ndarray, index: SparseIndex, cursors: np.ndarray) -> None:
    for feature in features:
        for k in range(feature.length):
            row, key = index.column_rows[feature.cells_at + k], keys[feature.keys_at + k]
            index.row_keys[cursors[row]] = key
            index.row_bins[cursors[row]] = feature.first_bin + (key >> feature.shift)
            cursors[row] += 1


def index_sparse(features: np.ndarray, keys: np.ndarray, rows: np.ndarray, X: Matrix) -> SparseIndex:
    """`rows` are those of X's stored cells, column by column."""
    row_starts, row_features = X.indptr.astype(np.int64), X.indices.astype(np.uint32)
    index = SparseIndex(
        rows.astype(np.uint32), row_starts, row_features, *np.empty((2, len(rows)), np.uint32)
    )
    _index_rows(features, keys, index, row_starts.copy())
    return index
