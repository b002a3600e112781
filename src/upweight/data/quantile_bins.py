"""Binning by quantiles: find edges on a sample, then look every cell up."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from upweight.compiled.jit import kernel
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data import bins
from upweight.data.bins import Table, cut_runs, midpoint
from upweight.data.matrix import Matrix, for_kernels
from upweight.data.search import count_below, round_down

_SAMPLE_PER_BIN = 128
_SMALLEST_SAMPLE = 32_768
_TILE = 256


class Edges(NamedTuple):
    """A value goes to its feature's first bin whose threshold is not below it."""

    n_bins: np.ndarray  # per feature
    thresholds: np.ndarray  # per feature: one for each bin, the last infinite, and one more for missing


def find_edges(X: Matrix, n_categories: np.ndarray, max_bins: int, team: Team) -> Edges:
    n_sampled = max(_SMALLEST_SAMPLE, _SAMPLE_PER_BIN * max_bins)
    if X.shape[0] > n_sampled:  # a fixed seed: the bins are a property of the data
        X = X[np.sort(np.random.default_rng(0).choice(X.shape[0], n_sampled, replace=False, shuffle=False))]
    n_rows, n_features = X.shape
    if sparse.issparse(X):
        columns = X.tocsc()
        starts = columns.indptr.astype(np.int64)
        values = columns.data[np.lexsort((columns.data, np.repeat(np.arange(n_features), np.diff(starts))))]
    else:
        by_column = np.array(X.T, order="C")
        team.map(np.ndarray.sort, np.array_split(by_column, min(n_features, 1 + X.size // 400_000)))
        starts, values = np.arange(n_features + 1) * n_rows, by_column.ravel()
    most_bins = np.where(n_categories >= 0, n_categories, np.minimum(np.diff(starts) + 1, max_bins))
    edges = Edges(np.empty(n_features, np.int64), np.empty((most_bins + 2).sum()))
    work = np.empty((2, n_rows + 1), np.int64)
    used = _cut_columns(values, starts, n_rows, n_categories, max_bins, edges, np.empty(n_rows + 1), work)
    return Edges(edges.n_bins, edges.thresholds[:used].copy())


def bin_by_edges(X: Matrix, n_categories: np.ndarray, edges: Edges, team: Team) -> Table:
    n_rows, n_features = X.shape
    columns = X.tocsc() if sparse.issparse(X) else None
    lengths = np.full(n_features, n_rows) if columns is None else np.diff(columns.indptr)
    features = bins.describe_features(n_categories, lengths)
    features["n_bins"], features["first_bin"] = edges.n_bins, bins.starts_of(edges.n_bins + 1)
    keys: np.ndarray = np.empty(int(lengths.sum()), bins.code_type(features))
    if columns is not None:
        _bin_stored(columns.data, features, edges.thresholds, keys, np.empty(n_rows, np.uint32), np.empty(16))
        index = bins.index_sparse(features, keys, columns.indices, X)
        return Table(features, keys, np.empty((0, 0), keys.dtype), index, None, edges.thresholds)
    codes = np.empty(X.shape, keys.dtype)
    copies, found = np.empty((team.size, _TILE + 16), X.dtype), np.empty((team.size, _TILE), np.uint32)
    _bin_rows(
        team.seat(3 * X.size),
        for_kernels(X),
        features,
        round_down(edges.thresholds, X.dtype),
        keys,
        codes,
        copies,
        found,
    )
    return Table(features, keys, codes, None, None, edges.thresholds)


@kernel
def _cut_columns(
    values: np.ndarray,
    starts: np.ndarray,
    n_rows: int,
    n_categories: np.ndarray,
    max_bins: int,
    edges: Edges,
    distinct: np.ndarray,
    work: np.ndarray,
) -> int:
    """Write the edges of sorted columns, whose zeros may be left out. Returns the thresholds written."""
    sizes, bin_ends, used = work[0], work[1], 0
    for j in range(n_categories.size):
        column, n_runs = values[starts[j] : starts[j + 1]], 0
        n_zeros = n_rows - column.size
        for k in range(column.size + 1):
            value = np.float64(column[k]) if k < column.size else np.nan
            if n_zeros and not value < 0:
                distinct[n_runs], sizes[n_runs], n_runs, n_zeros = 0.0, n_zeros, n_runs + 1, 0
            if np.isnan(value):
                break
            if n_runs == 0 or value != distinct[n_runs - 1]:
                distinct[n_runs], sizes[n_runs], n_runs = value, 0, n_runs + 1
            sizes[n_runs - 1] += 1
        is_category = n_categories[j] >= 0
        n_bins = max(1, n_categories[j] if is_category else cut_runs(sizes[:n_runs], max_bins, -1, bin_ends))
        for b in range(n_bins - 1):
            if is_category:
                edges.thresholds[used + b] = b + 0.5
            else:
                edges.thresholds[used + b] = midpoint(distinct[bin_ends[b] - 1], distinct[bin_ends[b]])
        edges.thresholds[used + n_bins - 1] = edges.thresholds[used + n_bins] = np.inf
        edges.n_bins[j] = n_bins
        used += n_bins + 1
    return used


@kernel
def _bin_rows(
    seat: int,
    X: Matrix,
    features: np.ndarray,
    thresholds: np.ndarray,
    keys: np.ndarray,
    codes: np.ndarray,
    copies: np.ndarray,
    results: np.ndarray,
) -> None:
    n_tasks, found = (len(X) + _TILE - 1) // _TILE, results[worker_of(seat)]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * _TILE
        tile, tile_codes = X[first : first + _TILE], codes[first : first + _TILE]
        values = copies[worker_of(seat), : len(tile)]
        for j in range(features.size):
            feature = features[j]
            for i in range(len(tile)):
                values[i] = tile[i, j]
            own = thresholds[feature.first_bin : feature.first_bin + feature.n_bins - 1]
            count_below(values, own, feature.n_bins, found, copies[worker_of(seat), _TILE:])
            column = keys[feature.keys_at + first :]
            for i in range(len(tile)):
                column[i] = found[i]
            for i in range(len(tile)):
                tile_codes[i, j] = found[i]
        task = next_task(seat, task, n_tasks)


@kernel
def _bin_stored(
    values: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    keys: np.ndarray,
    found: np.ndarray,
    spare: np.ndarray,
) -> None:
    for feature in features:
        own = thresholds[feature.first_bin : feature.first_bin + feature.n_bins]
        count_below(
            values[feature.cells_at : feature.cells_at + feature.length], own[:-1], own.size, found, spare
        )
        for k in range(feature.length):
            keys[feature.keys_at + k] = found[k]
        feature.zero_bin = 0
        while own[feature.zero_bin] < 0:
            feature.zero_bin += 1
