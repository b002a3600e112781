"""Sorting inside kernels, where NumPy's is out of reach."""

import numpy as np

from upweight.compiled.intrinsics import bit_length, count_16_below
from upweight.compiled.jit import inner

SHORT = 40  # up to this length an insertion sort beats a call to NumPy
_COUNTED = 96
_LARGEST = np.iinfo(np.int64).max
DIGITS = 2048  # the least length of the `spare` and `counts` scratch


@inner
def insertion_sort(items: np.ndarray) -> None:
    for filled in range(1, items.size):
        item, at = items[filled], filled
        while at > 0 and items[at - 1] > item:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


@inner
def sort_pairs(pairs: np.ndarray, spare: np.ndarray, counts: np.ndarray, largest_key: int) -> None:
    """Sort int64 items (key << 32 | rising tag) by radix."""
    n = pairs.size
    if n <= _COUNTED:  # an item's place is the number of smaller ones: no branch to mispredict
        for k in range(n):
            spare[k] = pairs[k]
        for k in range(16):
            spare[n + k] = _LARGEST
        for k in range(n):
            place = 0
            for start in range(0, n, 16):
                place += count_16_below(spare, start, spare[k])
            pairs[np.uint64(place)] = spare[k]
        return
    spare = spare[:n]
    key_bits = max(1, bit_length(largest_key))
    widest = min(11, bit_length(n))
    n_passes = (key_bits + widest - 1) // widest
    digit_bits = (key_bits + n_passes - 1) // n_passes
    mask = (1 << digit_bits) - 1
    for done in range(n_passes):
        shift = 32 + done * digit_bits
        for digit in range(mask + 1):
            counts[digit] = 0
        for k in range(n):
            counts[pairs[k] >> shift & mask] += 1
        before = 0
        for digit in range(mask + 1):
            counts[digit], before = before, before + counts[digit]
        for k in range(n):
            digit = pairs[k] >> shift & mask
            spare[np.uint64(counts[digit])] = pairs[k]
            counts[digit] += 1
        pairs, spare = spare, pairs
    for k in range(n if n_passes & 1 else 0):
        spare[k] = pairs[k]
