"""Reading one feature's keys for some rows, from a dense or a sparse table."""

import numpy as np

from upweight.compiled.jit import inlined, inner, signed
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
def sort_into_buckets(
    sparse: SparseIndex, rows: np.ndarray, bucket_at: np.ndarray, listed: np.ndarray, buckets: np.ndarray
) -> int:
    """Group the rows' stored cells by feature, and list those features. Returns how many, or -1 if the
    cells might not fit. A bucket is its length and then key << 32 | row for each; `bucket_at` points past
    the length, and stays 0 for other features."""
    n_listed, room, starts = 0, buckets.size, sparse.row_starts
    for row in rows:
        room -= 2 * (starts[row + 1] - starts[row])
        if room < 0:
            return -1
    for row in rows:
        for j in sparse.row_features[starts[row] : starts[row + 1]]:
            listed[n_listed] = j
            n_listed += bucket_at[j] == 0
            bucket_at[j] += 1
    if 16 * n_listed > bucket_at.size:  # so many are quicker to visit in order
        n_listed = 0
        for j in range(bucket_at.size):
            listed[n_listed] = j
            n_listed += bucket_at[j] > 0
    filled = 0
    for j in listed[:n_listed]:
        buckets[filled] = bucket_at[j]
        bucket_at[j] = filled = filled + 1 + bucket_at[j]
    for k in range(rows.size - 1, -1, -1):  # each bucket fills from its end
        for at in range(starts[rows[k]], starts[rows[k] + 1]):
            j = sparse.row_features[at]
            bucket_at[j] -= 1
            buckets[bucket_at[j]] = signed(sparse.row_keys[at]) << 32 | rows[k]
    return n_listed


@inlined
def open_bucket(buckets: np.ndarray, at: int, listed: np.ndarray, found: np.ndarray) -> int:
    """As `gather_stored`."""
    for k in range(buckets[at - 1]):
        listed[k], found[k] = buckets[at + k] & 0xFFFFFFFF, buckets[at + k] >> 32
    return buckets[at - 1]
