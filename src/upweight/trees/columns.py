"""Reading one feature's keys for some rows, from a dense or a sparse table."""

import numpy as np

from upweight.compiled.jit import inner
from upweight.data.bins import SparseIndex
from upweight.data.matrix import first_at_least


@inner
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
