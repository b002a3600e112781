"""Binning for exact splits: sort each column once, and remember the order inside every bin.

A cell is packed with its position into one int64, which NumPy sorts with SIMD. The same memory then becomes
the column's sorted rows and its keys, so the whole table costs 8 bytes a cell, plus its codes.
"""

from typing import Any

import numpy as np
from scipy import sparse

from upweight.compiled.intrinsics import bit_length, claim, float_bits, prefetch
from upweight.compiled.jit import compact, inlined, inner, kernel, signed
from upweight.compiled.sorting import DIGITS, SHORT, insertion_sort, sort_pairs
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data import bins
from upweight.data.bins import NEW_VALUE, Table, cut_runs
from upweight.data.matrix import Matrix, for_kernels

_TILE = 256  # rows transposed at a time
_AHEAD = 48  # rows between a prefetch and its use
_MISSING = np.iinfo(np.int64).max


def bin_exactly(X: Matrix, n_categories: np.ndarray, max_bins: int, team: Team) -> Table:
    """`max_bins` sets only the speed of the search, never its result."""
    n_rows, n_features = X.shape
    columns = X.tocsc() if sparse.issparse(X) else None
    lengths = np.full(n_features, n_rows) if columns is None else np.diff(columns.indptr)
    features = bins.describe_features(n_categories, lengths)
    features["keys_at"] = 2 * features["cells_at"] + features["length"]
    room = np.minimum(features["length"], max_bins) + 3
    features["first_span"] = bins.starts_of(room)

    cells = np.empty(int(lengths.sum()), np.int64)
    lossy = np.zeros(n_features, np.bool_)
    if columns is None:
        values: Any = for_kernels(X)
        stored_rows = None
        _pack(team.seat(cells.size), values, cells, lossy)
        blocks = np.array_split(cells.reshape(n_features, n_rows), min(n_features, 1 + cells.size // 200_000))
    else:
        values, stored_rows = columns.data.reshape(-1, 1), columns.indices
        _pack_stored(columns.data, features, cells, lossy)
        blocks = [cells[slice(*columns.indptr[j : j + 2])] for j in np.flatnonzero(lengths > SHORT)]
    (team if columns is None else Team()).map(
        np.ndarray.sort, blocks
    )  # stored columns are too short to share

    keys = cells.view(np.uint32)
    spans = np.zeros((room.sum(), 2), np.uint32)
    scratch = np.empty((team.size, 3, max(int(lengths.max()) + 3, DIGITS)), np.int64)
    run_sizes = np.empty((team.size, scratch.shape[2]), np.uint32)
    seat = team.seat(4 * cells.size)
    _rank(
        seat, values, stored_rows, n_rows, max_bins, features, lossy, cells, keys, spans, scratch, run_sizes
    )
    del scratch, run_sizes  # before the codes take their memory
    features["first_bin"] = bins.starts_of(features["n_bins"] + 1)

    if stored_rows is not None:
        index = bins.index_sparse(features, keys, stored_rows, X)
        return Table(features, keys, np.empty((0, 0), np.uint16), index, spans, None)
    codes = np.empty(X.shape, np.uint16)
    _codes_from_keys(team.seat(cells.size), features, keys, codes)
    return Table(features, keys, codes, None, spans, None)


@inlined
def _sortable(value: float) -> int:
    """An integer that sorts like the value, with NaN last. A float32's low 29 bits stay zero."""
    bits = float_bits(value)
    ordered = bits if bits >= 0 else -(bits & _MISSING)
    return _MISSING if np.isnan(value) else ordered


@inner
def _pack_column(values: np.ndarray, first: int, length: int, cells: np.ndarray) -> bool:
    """Put each cell's position in the low bits of its value. Returns whether that cost any precision."""
    low_bits, lost = (1 << bit_length(length)) - 1, 0
    for k in range(values.size):
        ordered = _sortable(np.float64(values[k]))
        lost |= 0 if ordered == _MISSING else ordered & low_bits
        cells[k] = ordered & ~low_bits | first + k
    return lost != 0


@kernel
def _pack(seat: int, X: np.ndarray, cells: np.ndarray, lossy: np.ndarray) -> None:
    n_rows, n_features = X.shape
    n_tasks = (n_rows + _TILE - 1) // _TILE
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * _TILE
        for j in range(n_features):
            if _pack_column(X[first : first + _TILE, j], first, n_rows, cells[j * n_rows + first :]):
                lossy[j] |= True
        task = next_task(seat, task, n_tasks)


@kernel
def _pack_stored(values: np.ndarray, features: np.ndarray, cells: np.ndarray, lossy: np.ndarray) -> None:
    for j, feature in enumerate(features):
        start, stop = feature.cells_at, feature.cells_at + feature.length
        lossy[j] = _pack_column(values[start:stop], 0, feature.length, cells[start:stop])
        if feature.length <= SHORT:
            insertion_sort(cells[start:stop])


@inner
def _unpack(values: np.ndarray, lossy: bool, cells: np.ndarray, order: np.ndarray, work: np.ndarray) -> int:
    """Turn sorted cells into positions marked NEW_VALUE, in place. Returns how many are not missing."""
    low_bits = (1 << bit_length(cells.size)) - 1
    n_present = cells.size
    while n_present and cells[n_present - 1] | low_bits == _MISSING:
        n_present -= 1
    previous = 0
    for k in range(n_present):
        cell = cells[k]
        order[k] = cell & low_bits | (NEW_VALUE if cell | low_bits != previous else 0)
        previous = cell | low_bits
    for k in range(n_present, cells.size):
        order[k] = cells[k] & low_bits
    start = 0
    while lossy and start < n_present:  # values that differ only in the bits that were lost look tied
        stop = start + 1
        while stop < n_present and order[stop] < NEW_VALUE:
            stop += 1
        if stop - start > 1:
            _break_ties(values, low_bits, order[start:stop], work)
        start = stop
    return n_present


@inner
@compact
def _break_ties(values: np.ndarray, low_bits: int, order: np.ndarray, work: np.ndarray) -> None:
    pairs, all_equal = work[0, : order.size], True
    for k in range(order.size):
        position = order[k] & ~NEW_VALUE
        pairs[k] = (_sortable(np.float64(values[position])) & low_bits) << 32 | position
        all_equal &= pairs[k] >> 32 == pairs[0] >> 32
    if not all_equal:
        sort_pairs(pairs, work[1], work[2], low_bits)
        for k in range(order.size):
            is_new = k == 0 or pairs[k] >> 32 != pairs[k - 1] >> 32
            order[k] = pairs[k] & low_bits | (NEW_VALUE if is_new else 0)


@inner
@compact
def _measure_runs(order: np.ndarray, n_zeros: int, n_negative: int, sizes: np.ndarray) -> tuple[int, int]:
    """Write the size of each run of equal values. Returns their number, and which is the zeros', or -1.

    The zeros that a sparse column leaves out make a run of size 0.
    """
    run, zero_run, size = -1, -1, 0
    for k in range(order.size + 1):
        if n_zeros and k == n_negative:
            run = zero_run = run + 1
            sizes[run] = 0
        if k < order.size:
            is_new = order[k] >> 31
            run, size = run + is_new, 1 if is_new else size + 1
            sizes[np.uint64(run)] = size
    return run + 1, zero_run


@inner
@compact
def _plan_bins(
    feature: np.record, sizes: np.ndarray, zero_run: int, max_bins: int, spans: np.ndarray, ends: np.ndarray
) -> None:
    """Describe the feature's bins, and write where each ends in the sorted column."""
    feature.n_bins = cut_runs(sizes, max_bins, zero_run, ends)
    first_run = start = 0
    for b in range(feature.n_bins):
        n_runs, stop = ends[b] - first_run, start
        for size in sizes[first_run : ends[b]]:
            stop += size
        feature.shift = max(feature.shift, bit_length(n_runs - 1))
        if first_run == zero_run:
            feature.zero_bin = b
        if n_runs > 1:
            spans[b, 0], spans[b, 1] = start, stop
        first_run, start, ends[b] = ends[b], stop, stop


@inner
@compact
def _assign_keys(feature: np.record, order: np.ndarray, ends: np.ndarray, keys: np.ndarray) -> None:
    start, last = 0, order.size - 1
    for b in range(feature.n_bins):
        key = (b << feature.shift) - 1
        for k in range(start, ends[b]):
            claim(keys, order[np.uint64(min(k + _AHEAD, last))] & ~NEW_VALUE)
            key += order[np.uint64(k)] >> 31
            keys[np.uint64(order[np.uint64(k)] & ~NEW_VALUE)] = key
        start = ends[b]
    for position in order[start:]:
        keys[position] = feature.n_bins << feature.shift


@kernel
def _rank(
    seat: int,
    X: np.ndarray,
    stored_rows: np.ndarray | None,
    n_rows: int,
    max_bins: int,
    features: np.ndarray,
    lossy: np.ndarray,
    cells: np.ndarray,
    halves: np.ndarray,
    spans: np.ndarray,
    scratch: np.ndarray,
    run_sizes: np.ndarray,
) -> None:
    """Replace each sorted column by its order and its keys. `halves` is `cells`, seen as uint32."""
    work = scratch[worker_of(seat)]
    j = first_task(seat, features.size, this_call())
    while j < features.size:
        feature = features[j]
        start, length = feature.cells_at, feature.length
        values = X[:, j] if stored_rows is None else X[start : start + length, 0]
        order, keys = halves[2 * start : feature.keys_at], halves[feature.keys_at : feature.keys_at + length]
        if feature.n_categories >= 0:
            feature.n_bins = feature.n_categories
            for k in range(length):
                keys[k] = feature.n_categories if np.isnan(values[k]) else signed(values[k])
        else:
            column, n_negative = cells[start : start + length], 0
            for k in range(length if length < n_rows else 0):
                n_negative += column[k] < 0
            n_present = _unpack(values, lossy[j], column, order, work)
            own_spans = spans[feature.first_span :]
            n_bins = min(max_bins, max(8, signed(max_bins * np.sqrt(length / n_rows))))  # fewer if sparse
            sizes = keys if length == n_rows else run_sizes[worker_of(seat)]  # fresh memory is dear
            n_runs, zero_run = _measure_runs(order[:n_present], n_rows - length, n_negative, sizes)
            _plan_bins(feature, sizes[:n_runs], zero_run, n_bins, own_spans, work[0])
            _assign_keys(feature, order, work[0], keys)
            if stored_rows is not None:
                for k in range(length):
                    order[k] = order[k] & NEW_VALUE | stored_rows[start + (order[k] & ~NEW_VALUE)]
        j = next_task(seat, j, features.size)


@kernel
def _codes_from_keys(seat: int, features: np.ndarray, keys: np.ndarray, codes: np.ndarray) -> None:
    n_tasks = (len(codes) + _TILE - 1) // _TILE
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        tile = codes[task * _TILE : (task + 1) * _TILE]
        for j in range(features.size):
            column, shift = keys[features[j].keys_at + task * _TILE :], features[j].shift
            for i in range(_TILE, 2 * _TILE, 16):  # too many columns for the processor to follow alone
                prefetch(column, i)
            for i in range(len(tile)):
                tile[i, j] = column[i] >> shift
        task = next_task(seat, task, n_tasks)
