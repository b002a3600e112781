"""Reading one feature's keys for some rows, from a dense or a sparse table."""

import numpy as np

from upweight.compiled.jit import inlined, inner
from upweight.data.bins import SparseIndex
from upweight.data.matrix import first_at_least


@inlined
def gather_keys(
    keys: np.ndarray, sparse: SparseIndex | None, feature: np.record, rows: np.ndarray, found: np.ndarray
) -> None:
    """found[k] = the key of rows[k]. The rows must rise."""
    column = keys[feature.keys_at :]
    if sparse is None:
        for k in range(rows.size):
            found[k] = column[rows[k]]
        return
    stored = sparse.column_rows[feature.cells_at : feature.cells_at + feature.length]
    at = 0
    for k in range(rows.size):
        if at < stored.size and stored[at] < rows[k]:  # gallop, then bisect
            step = 1
            while at + step < stored.size and stored[at + step] < rows[k]:
                at, step = at + step, 2 * step
            at = first_at_least(stored, at + 1, min(at + step, stored.size), rows[k])
        found[k] = (
            column[at] if at < stored.size and stored[at] == rows[k] else feature.zero_bin << feature.shift
        )


@inner
def gather_stored(
    keys: np.ndarray,
    sparse: SparseIndex,
    feature: np.record,
    rows: np.ndarray,
    node_of: np.ndarray,
    index: int,
    listed: np.ndarray,
    found: np.ndarray,
) -> int:
    """List those rows of node `index` that a sparse column stores, with their keys. Returns how many."""
    n_found = 0
    if index and feature.length < 16 * rows.size:
        stored, column = sparse.column_rows[feature.cells_at :], keys[feature.keys_at :]
        for k in range(feature.length):
            if node_of[stored[k]] == index:
                listed[n_found], found[n_found] = stored[k], column[k]
                n_found += 1
        return n_found
    gather_keys(keys, sparse, feature, rows, found)
    for k in range(rows.size):
        if found[k] != feature.zero_bin << feature.shift:
            listed[n_found], found[n_found] = rows[k], found[k]
            n_found += 1
    return n_found


@inner
def mark_stored(sparse: SparseIndex, first_bins: np.ndarray, rows: np.ndarray, marks: np.ndarray) -> None:
    """Mark the features that any of the rows store; or all features, where finding out would not pay."""
    n_cells = 0
    for row in rows:
        n_cells += sparse.row_starts[row + 1] - sparse.row_starts[row]
        if n_cells > first_bins.size:
            break
    for j in range(first_bins.size):
        marks[j] = n_cells > first_bins.size
    for row in rows[: 0 if n_cells > first_bins.size else rows.size]:
        for position in sparse.row_bins[sparse.row_starts[row] : sparse.row_starts[row + 1]]:
            marks[first_at_least(first_bins, 0, first_bins.size, position + 1) - 1] = 1
