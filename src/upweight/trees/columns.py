"""Reading one feature's keys for some rows, from a dense or a sparse table."""

import numpy as np

from upweight.compiled.jit import inlined, inner
from upweight.data.bins import SparseIndex
from upweight.data.matrix import first_at_least
from upweight.trees.growth import Sample, lies_in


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
    sample: Sample,
    index: int,
    listed: np.ndarray,
    found: np.ndarray,
) -> int:
    """List those rows of node `index` that a sparse column stores, with their keys. Returns how many."""
    n_found = 0
    if feature.length < 16 * rows.size:
        stored, column = sparse.column_rows[feature.cells_at :], keys[feature.keys_at :]
        for k in range(feature.length):
            if lies_in(sample, index, stored[k]):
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
def mark_stored(
    sparse: SparseIndex, rows: np.ndarray, most_cells: int, is_stored: np.ndarray, listed: np.ndarray
) -> int:
    """Mark and list the features that any of the rows store. Returns how many, or -1 if the rows hold more
    than `most_cells`, so that finding out would not pay."""
    n_listed, starts = 0, sparse.row_starts
    for row in rows:
        most_cells -= starts[row + 1] - starts[row]
        if most_cells < 0:
            return -1
    for row in rows:
        for j in sparse.row_features[starts[row] : starts[row + 1]]:
            if not is_stored[j]:
                is_stored[j], listed[n_listed] = 1, j
                n_listed += 1
    return n_listed
