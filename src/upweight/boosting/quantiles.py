"""Exact weighted quantiles of groups of rows, from sums alone, so that they work over shards.

A double's bits, suitably flipped, sort as the number does. Each pass sums the weight under every value of
the next few bits, fixes those bits of the answer, and drops the rows that disagree with them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from upweight.compiled.intrinsics import float_bits
from upweight.compiled.jit import kernel, signed
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

_CANDIDATE = np.dtype([("key", "u8"), ("weight", "f8"), ("group", "u8")])
_SIGN = np.uint64(1 << 63)
_NOTE = "quantile candidates"
_ROUNDING = 1e-12  # weights such as 0.1 often reach a rank exactly, and their sum must not fall just short


def lower_quantiles(
    rows: Rows, values_of: Callable[[MemoryRows], Any], ranks: np.ndarray, *, by_leaf: bool = False
) -> np.ndarray:
    """For each group, the least value with a weight of at least `ranks[group]` at or below it.

    The groups are the leaves, over the rows in the bag; or there is one, of all rows.
    """
    n_groups, ranks = len(ranks), ranks * (1 - _ROUNDING)
    keys, below, shift = np.zeros(n_groups, np.uint64), np.zeros(n_groups), 64
    rows.each(_enlist, values_of, by_leaf)
    while shift:
        n_bits = min(shift, 12, max(4, 14 - n_groups.bit_length()))
        shift -= n_bits
        _fix_digits(rows.total(_weigh_digits, n_groups, shift, n_bits), ranks, below, keys)
        rows.each(_narrow, keys.copy(), shift)
    return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(float)


def _enlist(rows: MemoryRows, values_of: Callable[[MemoryRows], Any], by_leaf: bool) -> None:
    room = rows.notes[_NOTE][0] if _NOTE in rows.notes else np.empty(rows.n_rows, _CANDIDATE)
    sample = rows.sample
    listed = room[: len(sample.bag)] if by_leaf else room
    _list_rows(values_of(rows), sample.cover, by_leaf, sample.bag, sample.node_of, rows.leaf_of_node, listed)
    rows.notes[_NOTE] = room, listed


def _weigh_digits(rows: MemoryRows, n_groups: int, shift: int, n_bits: int) -> np.ndarray:
    weights = np.zeros((n_groups, 1 << n_bits))
    _add_digits(rows.notes[_NOTE][1], shift, weights)
    return weights


def _narrow(rows: MemoryRows, prefixes: np.ndarray, shift: int) -> None:
    room, listed = rows.notes[_NOTE]
    rows.notes[_NOTE] = room, listed[: _keep_matches(listed, prefixes, shift)]


@kernel
def _list_rows(
    values: np.ndarray,
    cover: np.ndarray,
    by_leaf: bool,
    bag: np.ndarray,
    node_of: np.ndarray,
    leaf_of_node: np.ndarray,
    listed: np.ndarray,
) -> None:
    for k in range(listed.size):
        row, candidate = np.uint64(bag[k] if by_leaf else k), listed[k]
        bits = float_bits(values[row])
        candidate.key = np.uint64(bits) ^ (np.uint64(bits >> 63) | _SIGN)
        candidate.weight = cover[row] if cover.size else 1.0
        candidate.group = leaf_of_node[np.uint64(node_of[row])] if by_leaf else 0


@kernel
def _add_digits(listed: np.ndarray, shift: int, weights: np.ndarray) -> None:
    mask = np.uint64(weights.shape[1] - 1)
    for k in range(listed.size):
        candidate = listed[k]
        weights[candidate.group, candidate.key >> np.uint64(shift) & mask] += candidate.weight


@kernel
def _fix_digits(weights: np.ndarray, ranks: np.ndarray, below: np.ndarray, prefixes: np.ndarray) -> None:
    """Append to each prefix the digit that reaches its rank: the last in use, if rounding lets none."""
    for group in range(len(weights)):
        chosen, reached = 0, below[group]
        for digit in range(weights.shape[1]):
            if weights[group, digit] > 0:
                chosen, below[group] = digit, reached
                reached += weights[group, digit]
                if reached >= ranks[group]:
                    break
        prefixes[group] = prefixes[group] * np.uint64(weights.shape[1]) + np.uint64(chosen)


@kernel
def _keep_matches(listed: np.ndarray, prefixes: np.ndarray, shift: int) -> int:
    n_kept = np.uint64(0)
    for k in range(listed.size):  # always store, and then perhaps advance: no branch to mispredict
        key, weight, group = listed[k].key, listed[k].weight, listed[k].group
        kept = listed[n_kept]
        kept.key, kept.weight, kept.group = key, weight, group
        n_kept += np.uint64(key >> np.uint64(shift) == prefixes[group])
    return signed(n_kept)
